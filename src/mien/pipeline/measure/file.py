"""Feed a file's frames to the measurers, with decoding ahead on another thread."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from mien.pipeline.measure.measurer import Measurer
from mien.pipeline.settings import Settings
from mien.pipeline.threads import ahead, in_batches
from mien.signal import Signal
from mien.video import Frame, Video

# Decoding runs ahead by up to 90 MB of frames.
_AHEAD_PX, _MOST_AHEAD = 60_000_000, 400
# Each step takes a batch of frames in turn, which keeps its code in the processor's caches. That
# saves a fifth of the time. A batch has up to 25 MB.
_BATCH_PX, _LARGEST_BATCH = 15_000_000, 32
# Up to this size one thread decodes faster than faces are tracked, and more only cost CPU time.
_OUTRUNS_FACES_PX = 500_000


@contextmanager
def measuring(
    video: Video,
    draft: Path,
    settings: Settings,
    signals: Sequence[Signal],
    threads: int,
    *,
    is_chunk: bool = False,
) -> Iterator[tuple[Measurer, Iterator[Frame]]]:
    """The measurer, and each frame once it is measured. The records are whole after the block."""
    threaded, pixels = threads > 1, video.width * video.height
    reads_ahead = any(signal.reads_ahead for signal in signals)
    batch_size = min(_BATCH_PX // pixels + 1, _LARGEST_BATCH)
    lead = min(_AHEAD_PX // pixels + 1, _MOST_AHEAD)
    sampled_frames = (
        chain(video.glimpses(), [None]) if any(s.samples_ahead for s in signals) else ()
    )
    # Faces are judged by the quantiser, which only a single thread reads the same in every run.
    is_single = reads_ahead and (pixels <= _OUTRUNS_FACES_PX or video.has_quantisers)
    frames = video.frames(1 if is_single else threads)
    whole = None if is_chunk else video
    # Decoding begins while the measurers are still being imported. Sampled frames and the rest
    # share a converter, and so a thread.
    with (
        ahead(chain(sampled_frames, frames), lead * threaded, batch_size) as decoded,
        Measurer(
            draft,
            settings,
            video.fps,
            signals=signals,
            video=whole,
            threaded=threaded,
            batch_size=batch_size,
        ) as measurer,
    ):
        if sampled_frames:
            measurer.look_ahead(iter(decoded.__next__, None))

        def measured() -> Iterator[Frame]:
            for frame, coming in in_batches(filter(None, decoded), batch_size):
                measurer.update(frame, coming)
                yield frame

        yield measurer, measured()
