"""`mien export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mien.cli import reading


class Format(StrEnum):
    elan = "elan"
    boris = "boris"
    textgrid = "textgrid"
    openface = "openface"
    mot = "mot"
    rmea = "rmea"
    tables = "tables"


def export(
    source: Annotated[
        Path, Argument(help="A result, a folder of results, a study sheet, or a file of events.")
    ],
    to: Annotated[Format, Option("--to", case_sensitive=False, help="`tables` is for publishing.")],
    out: Annotated[
        Path, Option("--out", "-o", help="A file, or a folder for a study and for tables.")
    ],
    results: Annotated[
        Path | None,
        Option(help="The folder that a study sheet was coded into.  [default: mien-results]"),
    ] = None,
    order: Annotated[
        str | None, Option(metavar="PERSON,...", help="Export these persons, in this order.")
    ] = None,
    rate: Annotated[
        int | None, Option(help="rMEA's rows a second.  [default: the video's]")
    ] = None,
    codes: reading.MapOption = None,
    persons: reading.PersonOption = None,
    coded: reading.CodedOption = None,
    observation: reading.ObservationOption = None,
) -> None:
    """Write results in another tool's format, or as tables that are safe to publish."""
    from mien.study import exporting

    written = exporting.export(
        source,
        to.value,
        out,
        results=results,
        order=[name.strip() for name in order.split(",")] if order else None,
        rate=rate,
        **vars(reading.reading_from(codes, persons, coded, observation)),
    )
    print(written[0] if len(written) == 1 else f"{out}: {len(written)} files")
