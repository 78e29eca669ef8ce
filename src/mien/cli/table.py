"""`mien table`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

if TYPE_CHECKING:
    from mien.study.study import Study


def table(out: Annotated[Path, Argument(help="A folder of results.")]) -> None:
    """Bring a study's table and index page up to date with its sheet and edits."""
    from mien.study.study import write_study

    describe(write_study(out), out)


def describe(study: "Study", out: Path) -> None:
    from mien.study.register import INDEX, TABLE

    print(f"{out / TABLE}: {len(study.rows)} rows")
    print(f"{out / INDEX}: {len(study.needs_a_look)} of {len(study.recordings)} to look at")
