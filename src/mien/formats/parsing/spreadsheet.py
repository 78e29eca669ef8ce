"""Tables as people type them and spreadsheets save them: events, and the study sheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from mien.errors import MienError
from mien.formats.parsing.text_files import read_text
from mien.formats.parsing.times import UNITS_S
from mien.results.storage.csvfile import from_text

SEPARATORS = ",;\t|"
SUFFIXES = (".csv", ".tsv", ".txt")
HEADER_WITHIN_ROWS = 200
MOST_ROWS, MOST_COLUMNS = 500_000, 1000
_CLOCK_LAYOUT = re.compile(r"\b(?:h+:)?m+:s+(?:[.,]\w+)?\b|\bss\.msec\b", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    title: str
    """As typed."""
    name: str
    """The title's words in lower case, without a unit."""
    unit_s: float = 1.0


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    """One for each column."""


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    columns: list[Column]
    fields: dict[str, int]
    """The place of each column that the caller asked for and the table has."""
    rows: list[Row]
    above: list[list[str]]
    """The rows above the header."""

    def cell(self, row: Row, field: str) -> str:
        return row.cells[self.fields[field]] if field in self.fields else ""

    def where(self, row: Row, place: int | None = None) -> str:
        column = "" if place is None else f", column {self.columns[place].title!r}"
        return f"{self.path}, line {row.line}{column}"


def words(text: str) -> str:
    """What is left of a name without its letter case and punctuation."""
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text))
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def read_table(path: Path, titles: Mapping[str, Sequence[str]], needed: Sequence[str]) -> Table:
    """Read the table under the first row that names all the `needed` fields.

    `titles` gives the names under which each field is known, the likeliest first. The separator
    is the one with which that row names most of them.
    """
    text = read_text(path)
    if not text.strip():
        raise MienError(f"{path} is empty")
    separator, header = _find_header(text, titles, needed)
    if header is None:
        wanted = " and ".join(f"{field} (or {', '.join(titles[field][1:3])})" for field in needed)
        raise MienError(f"{path} has no header row that names the columns {wanted}")
    rows = _rows(text, separator, lambda line, cause: f"{path}, line {line}: {cause}")
    above = [row.cells for row in islice(rows, header + 1)]
    names = above.pop()
    width = max(place for place, title in enumerate(names, 1) if title)
    if width > MOST_COLUMNS:
        raise MienError(f"{path} has more than {MOST_COLUMNS:,} columns, which is the limit")
    columns = [_column(title) for title in names[:width]]
    table = Table(path, separator, columns, _fields(columns, titles), [], above)
    for place in table.fields.values():
        if sum(column.title.lower() == names[place].lower() for column in columns) > 1:
            raise MienError(f"{path} has two columns named {names[place]!r}. Rename one")
    for row in rows:
        if any(row.cells[len(names) :]):
            raise MienError(
                f"{table.where(row)} has more cells than the header. "
                f"Put quotes around a value that holds {separator!r}"
            )
        cells = (row.cells + [""] * width)[:width]
        if any(cells) and cells != names[:width] and not cells[0].startswith("```"):
            table.rows.append(Row(row.line, cells))
        if len(table.rows) > MOST_ROWS:
            raise MienError(f"{path} has more than {MOST_ROWS:,} rows, which is the limit")
    return _without_units_and_totals(table, needed)


def has_header(path: Path, titles: Mapping[str, Sequence[str]], needed: Sequence[str]) -> bool:
    return _find_header(read_text(path), titles, needed)[1] is not None


def first_rows(path: Path) -> Iterator[tuple[str, Row]]:
    """The rows in which a header may stand, as each separator splits them."""
    text = read_text(path)
    for separator in SEPARATORS:
        for row in islice(_rows(text, separator), HEADER_WITHIN_ROWS):
            yield separator, row


def has_titles(path: Path, *names: str) -> bool:
    """Whether one of the first rows has columns with all of these `Column.name`s."""
    rows = (row for _, row in first_rows(path) if len(row.cells) >= len(names))
    return any({_column(title).name for title in row.cells} >= set(names) for row in rows)


def all_rows(path: Path, separator: str) -> list[Row]:
    """The rows of a table that has no header."""
    rows = _rows(read_text(path), separator, lambda line, cause: f"{path}, line {line}: {cause}")
    found = list(islice(rows, MOST_ROWS + 1))
    if len(found) > MOST_ROWS:
        raise MienError(f"{path} has more than {MOST_ROWS:,} rows, which is the limit")
    return found


def _find_header(
    text: str, titles: Mapping[str, Sequence[str]], needed: Sequence[str]
) -> tuple[str, int | None]:
    best: tuple[str, int | None] = (",", None)
    most = (0, 0)
    for separator in SEPARATORS:
        for index, row in enumerate(islice(_rows(text, separator), HEADER_WITHIN_ROWS)):
            fields = _fields([_column(title) for title in row.cells], titles)
            # "File, results.csv" among an export's details names one field; the header names more.
            if fields.keys() >= set(needed) and (len(fields), len(row.cells)) > most:
                best, most = (separator, index), (len(fields), len(row.cells))
                if len(fields) > len(needed):
                    break
    return best


def _rows(
    text: str, separator: str, describe: Callable[[int, str], str] | None = None
) -> Iterator[Row]:
    """The rows that hold something. Bad quoting is an error if there is a way to `describe` it."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=bool(describe)
    )
    line = 1
    try:
        for raw in reader:
            cells = [_clean(cell) for cell in raw]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if describe:
            raise MienError(describe(line, f"a quotation mark is out of place ({error})")) from None


def _clean(cell: str) -> str:
    return from_text(unicodedata.normalize("NFC", cell).strip(" \t\n\0\xa0\u200b\u3000"))


def _column(title: str) -> Column:
    *first, last = words(_CLOCK_LAYOUT.sub("", title)).split() or [""]
    if first and last in UNITS_S:
        return Column(title, " ".join(first).removesuffix(" in"), UNITS_S[last])
    return Column(title, " ".join([*first, last]))


def _fields(columns: list[Column], titles: Mapping[str, Sequence[str]]) -> dict[str, int]:
    places = {column.name: place for place, column in reversed(list(enumerate(columns)))}
    found = {
        field: [places[name] for name in names if name in places] for field, names in titles.items()
    }
    return {field: places[0] for field, places in found.items() if places}


def is_total(row: Row) -> bool:
    return words(next(filter(None, row.cells))) in ("total", "totals", "sum")


def _without_units_and_totals(table: Table, needed: Sequence[str]) -> Table:
    """Take the units from a row of them below the header, and leave out a last row of totals."""
    rows, columns = table.rows, table.columns
    if rows and _is_units(table, rows[0], needed):
        columns = [
            replace(column, unit_s=UNITS_S.get(words(cell), column.unit_s))
            for column, cell in zip(columns, rows[0].cells, strict=True)
        ]
        rows = rows[1:]
    if rows and is_total(rows[-1]):
        rows = rows[:-1]
    return replace(table, columns=columns, rows=rows)


def _is_units(table: Table, row: Row, needed: Sequence[str]) -> bool:
    """A row that fills each needed field is data, though its key be `s` or its person `Min`."""
    units = [words(cell) for cell in row.cells]
    has_units = any(unit in UNITS_S for unit in units) or not any(units)  # or only dashes
    is_data = all(units[table.fields[field]] not in ("", *UNITS_S) for field in needed)
    return has_units and not is_data and not re.search(r"\d|\.\w", str(row.cells))
