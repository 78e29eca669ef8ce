"""`mien train` and `mien evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mien.cli import reading
from mien.cli.agree import show_rows
from mien.errors import MienError

Sources = Annotated[list[Path], Argument(help="Study sheets, videos or results.")]
Events = Annotated[
    list[Path] | None,
    Option(
        "--events",
        metavar="FILE",
        help="Coded events, once for each video or result.  [default: a result's reviewed spans]",
    ),
]
Participants = Annotated[
    list[str] | None,
    Option("--participant", metavar="NAME", help="Who it shows, once for each video or result."),
]
Actions = Annotated[
    list[str] | None,
    Option("--action", metavar="NAME", help="Learn this action.  [default: all that can be]"),
]
Regions = Annotated[
    list[str] | None,
    Option(
        "--region",
        metavar="ACTION=REGION",
        help="Where a new action shows: brows, eyes, cheeks, mouth, lower_face or face.",
    ),
]
OneSided = Annotated[
    list[str] | None,
    Option("--one-sided", metavar="ACTION", help="An action of one side, such as a left wink."),
]
Kernel = Annotated[bool, Option("--kernel", help="Use the paper's nonlinear SVM.")]
Results = Annotated[
    Path, Option("--results", metavar="OUT", help="Where the videos' results are, or will go.")
]


def train(
    sources: Sources,
    out: Annotated[Path, Option("--out", "-o", help="The model file.")] = Path("mien-model.npz"),
    events: Events = None,
    participants: Participants = None,
    actions: Actions = None,
    regions: Regions = None,
    one_sided: OneSided = None,
    kernel: Kernel = False,
    results: Results = Path("mien-results"),
    codes: reading.MapOption = None,
    persons: reading.PersonOption = None,
    coded: reading.CodedOption = None,
    observation: reading.ObservationOption = None,
) -> None:
    """Learn facial actions from your own coded events, for `mien code --model`."""
    from mien.study import learning

    if out.exists():
        raise MienError(f"{out} exists, and results may depend on it. Choose another name with -o")
    options = _options(events, participants, actions, regions, one_sided)
    how = reading.reading_from(codes, persons, coded, observation)
    learning.train(sources, **options, kernel=kernel, results=results, reading=how).save(out)
    print(out)


def evaluate(
    sources: Sources,
    out: Annotated[Path | None, Option("--out", "-o", help="Also write a new CSV file.")] = None,
    events: Events = None,
    participants: Participants = None,
    actions: Actions = None,
    regions: Regions = None,
    one_sided: OneSided = None,
    kernel: Kernel = False,
    results: Results = Path("mien-results"),
    codes: reading.MapOption = None,
    persons: reading.PersonOption = None,
    coded: reading.CodedOption = None,
    observation: reading.ObservationOption = None,
) -> None:
    """Score what `mien train` would learn, on each person in turn, left out of training."""
    from mien.formats.guard import Guard
    from mien.results.csvfile import write_csv
    from mien.study import learning

    if out is not None and out.suffix.lower() != ".csv":
        raise MienError(f"{out} must end in .csv")
    options = _options(events, participants, actions, regions, one_sided)
    how = reading.reading_from(codes, persons, coded, observation)
    training = learning.Training(**options, kernel=kernel, results=results, reading=how)
    rows = learning.evaluation_rows(sources, training)
    show_rows(rows)
    if out is not None:
        with Guard(results if results.is_dir() else None).writing(out) as draft:
            write_csv(draft, list(rows[0]), (row.values() for row in rows))


def _options(
    events: list[Path] | None,
    participants: list[str] | None,
    actions: list[str] | None,
    regions: list[str] | None,
    one_sided: list[str] | None,
) -> dict[str, Any]:
    return {
        "events": events or (),
        "participants": participants or (),
        "actions": actions or (),
        "regions": reading.pairs("--region", regions),
        "one_sided": one_sided or (),
    }
