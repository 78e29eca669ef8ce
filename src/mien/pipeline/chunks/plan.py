"""Where a recording's chunks begin."""

from collections.abc import Iterable

from mien.pipeline.settings import Settings
from mien.signal import Signal
from mien.video import Video

# A shorter chunk would spend too much of its time on starting, and on the overlap with the next.
SHORTEST_S, FEWEST_FRAMES = 50.0, 1200
# Counts are powers of two, which the usual numbers of cores share evenly.
MOST_CHUNKS = 16


def chunk_starts_s(video: Video, settings: Settings, signals: Iterable[Signal]) -> list[float]:
    """In order. A recording that has to be measured in one go has only its own start."""
    start_s, span_s, count = video.start_s or 0.0, video.span_s or 0.0, 1
    # Masks and regions show one scene model, with all that it has learnt.
    is_divisible = video.can_skip and not (settings.masks or settings.regions)
    if is_divisible and all(signal.join for signal in signals):
        shortest_s = max(SHORTEST_S, FEWEST_FRAMES / video.fps)
        while count < MOST_CHUNKS and span_s >= 2 * count * shortest_s:
            count *= 2
    return [start_s + span_s * number / count for number in range(count)]
