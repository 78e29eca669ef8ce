"""Peak memory and steadiness on a short and a long recording: `python -m benchmarks.memory`.

Each recording is one clip, encoded once and repeated. Each run is the whole job in a process of its
own. It needs Linux or macOS, and about 3 GB of temporary space for an hour at 1080p.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks import SHARED

FPS = 30
CLIPS = {"face": "clips/talking_head.mp4", "room": "clips/room_one_by_one.mp4"}
LONGEST_CLIP_FRAMES = 720


def encode(source, path, height):
    size = height * 16 // 9, height
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream("libx264", FPS, {"preset": "veryfast"})
        (stream.width, stream.height), stream.bit_rate = size, 5_000_000 * height // 1080
        for picture in islice(old.decode(video=0), LONGEST_CLIP_FRAMES):
            image = cv2.resize(picture.to_ndarray(format="bgr24"), size)
            new.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        new.mux(stream.encode())


def repeat(clip, path, minutes):
    with av.open(path, "w") as new:
        for turn in count():
            with av.open(clip) as old:
                stream = old.streams.video[0]
                shift = turn * stream.duration
                if shift * stream.time_base >= 60 * minutes:
                    return
                copy = new.streams[0] if turn else new.add_stream_from_template(stream)
                for packet in old.demux(stream):
                    if packet.size:
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = copy
                        new.mux(packet)


def run(path, out):
    """Frames, peak MB, frames a CPU second in each tenth, and CPU seconds after the last frame."""
    import mien

    marks = []

    def mark(done, _):
        if done % FPS == 1:
            marks.append((done, time.process_time()))

    frames = mien.code(path, out, progress=mark).run["frames"]
    after_s = time.process_time() - marks[-1][1]
    done, cpu_s = np.array(marks[1:])[np.linspace(0, len(marks) - 2, 11).astype(int)].T
    unit = 1 if sys.platform == "darwin" else 1024
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return frames, peak_mb, np.diff(done) / np.diff(cpu_s), after_s


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[6, 60])
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--clips", nargs="+", choices=CLIPS, default=["face"])
    arguments = parser.parse_args()
    print("| clip | minutes | frames | peak MB | first tenth | last tenth | stage two, s |")
    print("|---" * 7 + "|")
    for name in arguments.clips:
        with tempfile.TemporaryDirectory() as scratch:
            clip, video = Path(scratch, "clip.mp4"), Path(scratch, "video.mp4")
            # A child's peak starts at its parent's, so the parent stays small.
            apart(encode, SHARED / CLIPS[name], clip, arguments.height)
            apart(run, clip, Path(scratch, "compiled"))  # compiling takes memory of its own
            for minutes in arguments.minutes:
                repeat(clip, video, minutes)
                frames, peak_mb, rates, after_s = apart(run, video, Path(scratch, f"{minutes}"))
                print(
                    f"| {name} | {minutes:g} | {frames} | {peak_mb:.0f} | {rates[0]:.0f} "
                    f"| {rates[-1]:.0f} | {after_s:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
