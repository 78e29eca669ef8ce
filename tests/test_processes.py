import os
from contextlib import closing

import pytest

from mien.errors import MienError
from mien.processes import Worker, WorkerCrashError
from mien.video import Video


def test_a_worker_outlives_an_error_and_is_replaced_after_a_crash(tmp_path):
    with closing(Worker()) as worker:
        first = worker.call(os.getpid)
        with pytest.raises(MienError, match="does not exist"):
            worker.call(Video, tmp_path / "missing.mp4")
        assert worker.call(os.getpid) == first != os.getpid()
        with pytest.raises(WorkerCrashError):
            worker.call(os._exit, 1)
        assert worker.call(os.getpid) != first
