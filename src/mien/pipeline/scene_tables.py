"""Stage two of the scene half: people, their regions and zones."""

from collections.abc import Sequence
from pathlib import Path

from mien.pipeline.face_store import FaceTrail
from mien.pipeline.settings import Settings
from mien.results import Coding, Timeline


def write_people(
    draft: Path, store: Path, faces: Sequence[FaceTrail], timeline: Timeline, settings: Settings
) -> tuple[Coding, list[str]]:
    """Returns the scene's events and spans, and the person that each of `faces` belongs to."""
    return Coding(), [str(number + 1) for number in range(len(faces))]
