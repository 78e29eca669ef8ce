"""Whole processes against their peers, interleaved: `python -m benchmarks.speed [CASE...]`.

The first run encodes the inputs and installs MediaPipe in an environment of its own. Both are
kept in the temporary folder. Run it on a quiet machine.
"""

import argparse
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

import numpy as np

from benchmarks import SHARED
from benchmarks.inputs import WORK, looped

PEERS = Path(__file__).parent / "peers"
HEAD, ROOM = "clips/talking_head.mp4", "clips/room_one_by_one.mp4"
# Talkers with sound and jump cuts. No tuning for speed was done on these.
OTHERS = [f"units/talk/v{number:02}.mp4" for number in (4, 11, 18, 25, 32)]
ONE_PERSON = "Mien, one person"


class Case(NamedTuple):
    """`height` is None to leave a video as it is. `tiles` copies of it stand on each side."""

    only: str | None
    peer: str
    sources: list[str]
    height: int | None
    tiles: int = 1


CASES = {
    "all 360p": Case(None, "holistic", [HEAD, *OTHERS], 360),
    "all 1080p": Case(None, "decode", [HEAD, ROOM, *OTHERS], 1080),
    "face 360p": Case("face", "facemesh", [HEAD, *OTHERS], 360),
    "face 1080p": Case("face", "facemesh", [HEAD, *OTHERS], 1080),
    "four faces 360p": Case("face", "facemesh", [HEAD, *OTHERS], 360, 2),
    "body 360p": Case("body", "pose", [HEAD, ROOM, *OTHERS], 360),
    "four bodies 360p": Case("body", ONE_PERSON, [HEAD, *OTHERS], 360, 2),
    "foreground 360p": Case("foreground", "mog2", [ROOM, *OTHERS], 360),
    "foreground 1080p": Case("foreground", "mog2", [ROOM, *OTHERS], 1080),
    "foreground, short": Case(
        "foreground", "mog2", ["tracks/pets09_s2l1/video.mp4", "scenes/office/video.mp4"], None
    ),
}


def peer_command(case, source, path, seconds):
    if case.peer == ONE_PERSON:
        return mien_command(looped(source, case.height, seconds), case.only)
    if (PEERS / f"{case.peer}.py").exists():
        return [sys.executable, PEERS / f"{case.peer}.py", path]
    home = WORK / "mediapipe"
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (home / "installed").exists():
        venv.create(home, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "mediapipe==0.10.21"], check=True)
        (home / "installed").touch()
    return [python, PEERS / "mediapipe_solution.py", path, case.peer, str(case.tiles**2)]


def mien_command(path, only=None):
    shutil.rmtree(WORK / "out", ignore_errors=True)
    signals = ["--only", only] if only else []
    return [sys.executable, "-m", "mien", "code", path, "-o", WORK / "out", *signals]


def timed(command, **environment):
    """Seconds on the clock, and of CPU."""
    # An installed package has its bytecode, so a checkout may write its own.
    environment["PYTHONDONTWRITEBYTECODE"] = ""
    before, began = os.times(), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    wall_s, after = time.perf_counter() - began, os.times()
    return wall_s, sum(after[2:4]) - sum(before[2:4])


def compare(name, case, options):
    timed(mien_command(SHARED / "clips/grid/bbaf2n.mpg", case.only))
    speeds = []
    for source in case.sources[: options.clips]:
        path = SHARED / source
        if case.height:
            path = looped(source, case.height, options.seconds, case.tiles, case.tiles)
        runs = [
            (
                timed(mien_command(path, case.only)),
                timed(peer_command(case, source, path, options.seconds)),
            )
            for _ in range(options.repeats)
        ]
        (wall, cpu), (peer_wall, peer_cpu) = np.median(runs, axis=0)
        speeds.append(peer_wall / wall)
        print(
            f"| {name} | {source} | {case.peer} | {wall:.1f} | {peer_wall:.1f} "
            f"| {speeds[-1]:.2f}× | {cpu:.1f} | {peer_cpu:.1f} |",
            flush=True,
        )
    print(
        f"| **{name}** | median, worst | | | | {np.median(speeds):.2f}×, {min(speeds):.2f}× | | |"
    )


def cores(options):
    """The gain from a second core, and the serial share that Amdahl's law gives for it."""
    path, seconds, tables = looped(OTHERS[0], 360, options.seconds), [], []
    for allowed in ("0", "0,1"):
        runs = (
            timed(["taskset", "-c", allowed, *mien_command(path)]) for _ in range(options.repeats)
        )
        seconds.append(statistics.median(wall for wall, _ in runs))
        files = (file for kind in ("csv", "parquet") for file in WORK.glob(f"out/*/*.{kind}"))
        tables.append({file.name: file.read_bytes() for file in files})
    gain = seconds[0] / seconds[1]
    print(f"\nOne core {seconds[0]:.1f} s, two {seconds[1]:.1f} s: {gain:.2f}×, ", end="")
    print(f"a serial share of {2 / gain - 1:.2f}.")
    same = sum(content == tables[1][name] for name, content in tables[0].items())
    print(f"{same} of {len(tables[0])} tables are the same to the byte.")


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
    parser.add_argument("cases", nargs="*", help=f"some of: {', '.join(CASES)}, cores, start-up")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=120, help="the length of looped inputs")
    parser.add_argument("--clips", type=int, help="time only the first few clips of each case")
    options = parser.parse_args()
    print("| case | clip | peer | Mien, s | peer, s | speed | Mien, CPU s | peer, CPU s |")
    print("|---" * 8 + "|")
    for name in options.cases or [*CASES, "cores", "start-up"]:
        if name == "start-up":
            start_up(options.repeats)
        elif name == "cores":
            cores(options)
        else:
            compare(name, CASES[name], options)


if __name__ == "__main__":
    main()
