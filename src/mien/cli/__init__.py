"""The `mien` command. Each command imports what it needs when it runs, to keep `--help` quick."""

import gc
import logging
import os
import sys

import click

from mien import __version__
from mien.cli import agree, code, demo, export, learn, live, models, render, review, sample, table
from mien.cli.messages import StderrHandler, fail
from mien.errors import MienError
from mien.processes import collect_garbage_rarely

_INTERRUPTED = 130  # the status that shells give to Ctrl-C


@click.group(
    commands=[
        *(code.code, demo.demo, live.live, review.review, render.render, export.export),
        *(agree.agree, sample.sample, table.table, learn.train, learn.evaluate, models.models),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="mien %(version)s")
def mien() -> None:
    """Code human behaviour from video: people, movement, faces, gaze and speech."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit. What the user can put right is one line on standard error."""
    log, handler = logging.getLogger("mien"), StderrHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        sys.exit(mien(arguments, "mien", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except (MienError, OSError) as error:
        fail(error)
        sys.exit(1)
    finally:
        log.removeHandler(handler)


def console() -> None:
    """`main` in a process of its own, where settings of the whole process are Mien's to choose."""
    # OpenBLAS's idle threads would spin on the cores that decode.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    collect_garbage_rarely()
    try:
        main()
    finally:
        gc.freeze()  # which spares the exit a search for garbage
