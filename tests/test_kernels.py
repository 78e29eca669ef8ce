import logging
import subprocess
import sys

import numba

from mien import kernels


def test_compiling_is_announced_once(caplog):
    kernels._announce.cache_clear()
    with caplog.at_level(logging.INFO, "mien"), kernels.announcing_compilation():
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert [message.split()[0] for message in caplog.messages] == ["Compiling"]


def test_a_cached_kernel_follows_an_edit_to_one_that_it_calls_and_spares_the_compiler(tmp_path):
    (tmp_path / "outer.py").write_text(
        "import sys\nimport inner\nfrom mien.kernels import kernel\n"
        "@kernel\ndef twice():\n    return 2 * inner.value()\n"
        "print(twice(), 'numba.np.linalg' in sys.modules)\n"
    )

    def run(value):
        (tmp_path / "inner.py").write_text(
            f"from mien.kernels import subkernel\n@subkernel\ndef value():\n    return {value}\n"
        )
        command = [sys.executable, "-B", tmp_path / "outer.py"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert [run(1), run(1), run(2)] == [["2", "True"], ["2", "False"], ["4", "True"]]
