"""Whole processes against their peers, interleaved: `python -m benchmarks.speed [CASE...]`.

The first run encodes the inputs and installs the face peer in an environment of its own. Both are
kept in the temporary folder. Run it on a quiet machine, with Mien's libraries compiled to bytecode,
as pip leaves them.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from benchmarks import SHARED
from mien.files import replacing
from mien.video import Video

WORK = Path(tempfile.gettempdir()) / "mien-speed"
PEERS = Path(__file__).parent / "peers"
FRAMES = 3600
SIZES = {360: (640, 1_000_000), 1080: (1920, 5_000_000)}
HEAD, ROOM = "clips/talking_head.mp4", "clips/room_one_by_one.mp4"


class Case(NamedTuple):
    """`height` is None to leave a video as it is. `tiles` copies of it stand on each side."""

    only: str | None
    peer: str
    source: str
    height: int | None
    tiles: int = 1


CASES = {
    "face 360p": Case("face", "facemesh", HEAD, 360),
    "face 1080p": Case("face", "facemesh", HEAD, 1080),
    "four faces 360p": Case("face", "facemesh", HEAD, 360, 2),
    "four faces 1080p": Case("face", "facemesh", HEAD, 1080, 2),
    "face, another video": Case("face", "facemesh", "faces/videos/s03a.mp4", 360),
    "scene 360p": Case("scene", "mog2", ROOM, 360),
    "scene 1080p": Case("scene", "mog2", ROOM, 1080),
    "scene, a crowd": Case("scene", "mog2", "tracks/pets09_s2l1/video.mp4", None),
    "scene, small": Case("scene", "mog2", "scenes/office/video.mp4", None),
    "whole job, face 1080p": Case(None, "decode", HEAD, 1080),
    "whole job, room 1080p": Case(None, "decode", ROOM, 1080),
}


def input_of(case):
    source = SHARED / case.source
    if case.height is None:
        return source
    path = WORK / f"{source.stem}-{case.height}-{case.tiles}.mp4"
    if not path.exists():
        width, bit_rate = SIZES[case.height]
        video = Video(source)
        looped = itertools.chain.from_iterable(video.frames() for _ in itertools.count())
        with replacing(path) as draft, av.open(draft, "w") as container:
            stream = container.add_stream("libx264", round(video.fps), {"preset": "medium"})
            stream.width, stream.height, stream.bit_rate = width, case.height, bit_rate
            size = (width // case.tiles, case.height // case.tiles)
            for frame in itertools.islice(looped, FRAMES):
                tile = cv2.resize(frame.to_bgr(), size, interpolation=cv2.INTER_CUBIC)
                picture = np.tile(tile, (case.tiles, case.tiles, 1))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            container.mux(stream.encode())
    return path


def peer_command(case, path):
    python = sys.executable
    if case.peer == "facemesh":
        home = WORK / "facemesh"
        python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        if not (home / "installed").exists():
            venv.create(home, with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "-q", "mediapipe==0.10.21"], check=True)
            (home / "installed").touch()
    return [python, PEERS / f"{case.peer}.py", path, str(case.tiles**2)]


def mien_command(path, only=None):
    shutil.rmtree(WORK / "out", ignore_errors=True)
    half = ["--only", only] if only else []
    return [sys.executable, "-m", "mien", "code", path, "-o", WORK / "out", *half]


def timed(command, **environment):
    """Seconds on the clock, and of CPU."""
    before, began = os.times(), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    wall_s, after = time.perf_counter() - began, os.times()
    return wall_s, sum(after[2:4]) - sum(before[2:4])


def compare(name, case, repeats):
    path = input_of(case)
    decode = peer_command(case._replace(peer="decode"), path)
    timed(mien_command(SHARED / "clips/grid/bbaf2n.mpg", case.only))
    runs = []
    for _ in range(repeats):
        own, peer = timed(mien_command(path, case.only)), timed(peer_command(case, path))
        runs.append((own, peer, peer if case.peer == "decode" else timed(decode)))
    (wall, cpu), (peer_wall, peer_cpu), (decode_wall, _) = np.median(runs, axis=0)
    print(
        f"| {name} | {case.peer} | {wall:.1f} | {peer_wall:.1f} | **{peer_wall / wall:.2f}×** "
        f"| {peer_wall / decode_wall:.1f}× | {cpu:.1f} | {peer_cpu:.1f} |",
        flush=True,
    )


def start_up(repeats):
    clip = SHARED / "clips/grid/bbaf2n.mpg"
    with tempfile.TemporaryDirectory() as empty:
        caches = {"NUMBA_CACHE_DIR": empty, "MIEN_MODELS": empty}
        first_s = timed(mien_command(clip), **caches)[0]
        again_s = statistics.median(timed(mien_command(clip), **caches)[0] for _ in range(repeats))
    help_s = statistics.median(timed([sys.executable, "-m", "mien", "--help"])[0] for _ in range(9))
    print("\n| start-up | seconds |\n|---|---|")
    print(f"| first run ever on a 3 s clip, with fetching and compiling | {first_s:.1f} |")
    print(f"| a later run on it, into an empty folder | {again_s:.2f} |")
    print(f"| `mien --help` | {help_s:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"some of: {', '.join(CASES)}, start-up")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    chosen = arguments.cases or [*CASES, "start-up"]
    print("| case | peer | Mien, s | peer, s | speed | ceiling | Mien, CPU s | peer, CPU s |")
    print("|---" * 8 + "|")
    for name in chosen:
        if name == "start-up":
            start_up(arguments.repeats)
        else:
            compare(name, CASES[name], arguments.repeats)


if __name__ == "__main__":
    main()
