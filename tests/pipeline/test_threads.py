import threading
from functools import partial

import pytest

from mien.pipeline.threads import Behind, ahead, in_batches


@pytest.mark.parametrize("count", [0, 1, 4, 101])
@pytest.mark.parametrize("threaded", [False, True])
def test_items_and_calls_keep_their_order(count, threaded):
    behind, done = Behind(8, threaded=threaded), []
    with ahead(iter(range(count)), 12, 8) as items:
        for item in items:
            behind.run(partial(done.append, item))
    behind.finish()
    assert done == list(range(count))


def test_errors_cross_threads():
    failing = (1 / n for n in range(9, -1, -1))
    with pytest.raises(ZeroDivisionError), ahead(failing, 12) as items:
        list(items)
    behind = Behind(8, threaded=True)
    with pytest.raises(ZeroDivisionError):
        for n in range(9):
            behind.run(partial(divmod, 1, n))
        behind.finish()


def test_reading_ahead_is_bounded_and_stops_with_its_reader():
    made, before = [], threading.active_count()
    with ahead((made.append(n) for n in range(10_000)), 12) as items:
        next(items)
    assert len(made) < 50
    assert threading.active_count() <= before


def test_each_item_comes_with_the_rest_of_its_batch():
    expected = [(0, [1, 2]), (1, [2]), (2, []), (3, [4]), (4, [])]
    assert list(in_batches(iter(range(5)), 3)) == expected
