"""Commands that measure the figures in the docs: `python -m benchmarks.NAME`."""

import importlib.util
from pathlib import Path
from types import ModuleType

SHARED = Path(__file__).resolve().parents[2] / "shared"


def scorer(name: str) -> ModuleType:
    """The scorer that comes with the labelled set in `SHARED / name`."""
    spec = importlib.util.spec_from_file_location(f"score_{name}", SHARED / name / "score.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
