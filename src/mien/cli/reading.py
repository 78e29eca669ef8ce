"""The options that say how to read a user's coded events, for `train`, `agree` and `export`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from mien.errors import MienError

if TYPE_CHECKING:
    from mien.formats import Reading

MapOption = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="CODE=ACTION",
        help="Take a code, a tier or TIER/CODE for an action. With no action, leave it out.",
    ),
]
PersonOption = Annotated[
    list[str] | None,
    Option(
        "--person",
        metavar="NAME=PERSON",
        help="Take a subject or a tier for one of Mien's persons. With no person, leave it out.",
    ),
]
CodedOption = Annotated[
    list[str] | None,
    Option("--coded", metavar="START-END", help="A span that the coder watched, or `all`."),
]
ObservationOption = Annotated[
    str | None,
    Option("--observation", metavar="NAME", help="The recording, in a file that holds several."),
]


def reading_from(
    codes: list[str] | None,
    persons: list[str] | None,
    coded: list[str] | None,
    observation: str | None,
) -> "Reading":
    from mien.formats import Reading
    from mien.formats.times import read_spans

    spans = [span for text in coded or [] for span in read_spans(text)]
    return Reading(pairs("--map", codes), pairs("--person", persons), spans or None, observation)


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    for text in given or []:
        if "=" not in text:
            raise MienError(f"{option} {text} needs an =, as in {option} {text}=NAME")
    return dict(text.rpartition("=")[::2] for text in given or [])
