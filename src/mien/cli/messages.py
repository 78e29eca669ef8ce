"""What the command says on standard error."""

import logging
import sys


class StderrHandler(logging.Handler):
    """Looks `sys.stderr` up for each line, since a progress bar takes it over while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def fail(error: Exception | str) -> None:
    """Say what went wrong, with no traceback."""
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    print(f"error: {error}", file=sys.stderr)
