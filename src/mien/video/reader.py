"""Frames and their times, from a file."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from mien.video.frame import Frame


class Video:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with av.open(str(self.path)) as container:
            stream = container.streams.video[0]
            self.width, self.height = stream.width, stream.height
            self.fps = float(stream.guessed_rate or 25)
            self.duration_s = container.duration / av.time_base if container.duration else None

    def frames(self) -> Iterator[Frame]:
        with av.open(str(self.path)) as container:
            origin = None
            for index, picture in enumerate(container.decode(video=0)):
                origin = picture.time if origin is None else origin
                y, u, v = (
                    np.ascontiguousarray(
                        np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[
                            :, : plane.width
                        ]
                    )
                    for plane in picture.reformat(format="yuv420p").planes
                )
                yield Frame(index, picture.time - origin, y, u, v)

    def glimpses(self, count: int) -> Iterator[Frame]:
        """Up to `count` frames spread over the video, in order, for a first look."""
        step = max(1, round((self.duration_s or 0) * self.fps / count))
        return (frame for frame in self.frames() if frame.index % step == 0)
