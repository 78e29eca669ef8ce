import logging

import numba

from mien import kernels


def test_compiling_is_announced_once(caplog):
    kernels._announce.cache_clear()
    with caplog.at_level(logging.INFO, "mien"), kernels.announcing_compilation():
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert [message.split()[0] for message in caplog.messages] == ["Compiling"]
