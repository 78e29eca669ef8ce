"""`mien agree`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mien.cli import reading
from mien.errors import MienError


def agree(
    a: Annotated[Path, Argument(help="A result, a file of events, or a study sheet.")],
    b: Annotated[
        Path | None,
        Argument(help="Another, or the sheet's output folder. Without it: A's reviewed spans."),
    ] = None,
    tolerance: Annotated[
        float, Option(metavar="SECONDS", help="Events match if they overlap or lie this near.")
    ] = 0.2,
    by_onset: Annotated[
        bool, Option("--by-onset", help="Events match only if their onsets lie that near.")
    ] = False,
    action: Annotated[
        list[str] | None, Option(help="Compare this action.  [default: all that both have]")
    ] = None,
    by_person: Annotated[bool, Option("--by-person", help="A row for each person.")] = False,
    out: Annotated[Path | None, Option("--out", "-o", help="Also write a new CSV file.")] = None,
    codes: reading.MapOption = None,
    persons: reading.PersonOption = None,
    coded: reading.CodedOption = None,
    observation: reading.ObservationOption = None,
) -> None:
    """Measure agreement between two codings: matched events, kappa and onset error."""
    from mien.formats.agreement import Matching
    from mien.formats.guard import Guard
    from mien.results.csvfile import write_csv
    from mien.study.agreement import agreement_rows

    if out is not None and out.suffix.lower() != ".csv":
        raise MienError(f"{out} must end in .csv")
    how = reading.reading_from(codes, persons, coded, observation)
    rows = agreement_rows(a, b, how, Matching(tolerance, by_onset), action or (), by_person)
    show_rows(rows)
    if out is not None:
        home = next((path for path in (a, b) if path is not None and path.is_dir()), None)
        with Guard(home).writing(out) as draft:
            write_csv(draft, list(rows[0]), (row.values() for row in rows))


def show_rows(rows: list[dict[str, Any]]) -> None:
    """An interval stands beside its value."""
    names = [name for name in rows[0] if not name.endswith(("_low", "_high"))]
    lines = [names, *([_cell(row, name) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(width) if name in ("person", "action") else cell.rjust(width)
            for name, cell, width in zip(names, line, widths, strict=True)
        )
        print("  ".join(cells))


def _cell(row: dict[str, Any], name: str) -> str:
    value, low, high = row[name], row.get(f"{name}_low"), row.get(f"{name}_high")
    if not isinstance(value, float):
        return "-" if value is None else str(value)
    if name == "compared_s":
        return f"{value:.1f}"
    return f"{value:.3f}" + ("" if low is None else f" [{low:.3f}, {high:.3f}]")
