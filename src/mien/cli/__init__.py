"""The `mien` command. Each command imports what it needs when it runs, to keep `--help` quick."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from mien import __version__
from mien.cli import agree, code, demo, export, learn, live, models, render, review, table
from mien.cli.messages import StderrHandler, fail
from mien.errors import MienError

COMMANDS: dict[str, Callable[..., None]] = {
    "code": code.code,
    "demo": demo.demo,
    "live": live.live,
    "review": review.review,
    "render": render.render,
    "export": export.export,
    "agree": agree.agree,
    "table": table.table,
    "train": learn.train,
    "evaluate": learn.evaluate,
    "models": models.models,
}


def _options(
    version: Annotated[bool, typer.Option("--version", help="Show Mien's version.")] = False,
) -> None:
    """Code human behaviour from video: people, movement, head pose and facial actions."""
    if version:
        print(f"mien {__version__}")
        raise typer.Exit


def make_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback(invoke_without_command=True)(_options)
    for name, command in COMMANDS.items():
        app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit. What the user can put right is one line on standard error."""
    log, handler = logging.getLogger("mien"), StderrHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        make_app()(arguments, prog_name="mien")
    except (MienError, OSError) as error:
        fail(error)
        sys.exit(1)
    finally:
        log.removeHandler(handler)


def console() -> None:
    """`main` in a process of its own, where settings of the whole process are Mien's to choose."""
    # OpenBLAS's idle threads would spin on the cores that decode.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        main()
    finally:
        # Spare the exit a search for garbage among all that Numba imported.
        gc.freeze()
