"""`render` at a usual length and at ten times that: `python -m benchmarks.render`.

The input is `../shared/clips/talking_head.mp4`, looped. The floor is decoding it and encoding it
again with nothing drawn.
"""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import mien
from benchmarks import SHARED
from mien.report.render import render
from mien.video import Mp4Writer, Video

FRAME_COUNTS = (150, 1500)


def transcode(source, path, count):
    video = Video(source)
    looped = itertools.chain.from_iterable(video.frames() for _ in itertools.count())
    with Mp4Writer(path, video.width, video.height, video.fps) as writer:
        for index, frame in enumerate(itertools.islice(looped, count)):
            writer.write(frame, index / video.fps)
    return path


def main():
    print("| view | frames | ms a frame | CPU ms a frame |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for count in FRAME_COUNTS:
            video = transcode(SHARED / "clips/talking_head.mp4", scratch / f"{count}.mp4", count)
            result = mien.code(video, scratch)
            jobs = {"floor": partial(transcode, video, scratch / "floor.mp4", count)}
            jobs |= {
                view: partial(render, result, view=view) for view in ("overlay", "scene", "face")
            }
            for view, job in jobs.items():
                wall_s, cpu_s = time.perf_counter(), time.process_time()
                job()
                wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
                print(
                    f"| {view} | {count} | {1e3 * wall_s / count:.1f} | {1e3 * cpu_s / count:.1f} |"
                )


if __name__ == "__main__":
    main()
