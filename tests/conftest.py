import os
from pathlib import Path

import pytest
from hypothesis import settings

from mien import cli, models

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of labelled videos beside the checkout."""
    if not SHARED.is_dir():
        stop = pytest.fail if os.environ.get("MIEN_REQUIRE_ALL_TESTS") else pytest.skip
        stop("needs the labelled videos in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def sample():
    """A real talking head: 120 frames, whose wide pixels show at 193×144."""
    return models.fetch("sample")


@pytest.fixture(scope="session")
def portrait():
    """A real smiling face, in a 512×512 PNG."""
    return models.fetch("portrait")


@pytest.fixture
def run_mien(capsys):
    """Run the command in this process: `status, out, err = run_mien("code", path, "-o", out)`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            cli.main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run
