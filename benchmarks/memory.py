"""Peak memory and steadiness on a short and a long recording: `python -m benchmarks.memory`.

Each recording is one clip, encoded once and repeated. Each run is the whole job in a process of its
own. Memory is that of it and its workers together, with shared pages counted once. It needs Linux,
and about 3 GB of temporary space for an hour at 1080p.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

from benchmarks.inputs import looped

CLIPS = {
    "face": "clips/talking_head.mp4",
    "pair": "cases/tiles_two.mp4",
    "room": "clips/room_one_by_one.mp4",
}


def run(path, out):
    """Frames, frames a second in each tenth, and the seconds before and after the frames."""
    began_s, marks = time.perf_counter(), []
    import mien

    result = mien.code(
        path, out, progress=lambda done, _: marks.append((done, time.perf_counter()))
    )
    done, at_s = np.array(marks).T
    tenths = np.linspace(done[0], done[-1], 11)
    rates = np.diff(tenths) / np.diff(np.interp(tenths, done, at_s))
    return result.run["frames"], rates, at_s[0] - began_s + time.perf_counter() - at_s[-1]


def watched(*arguments):
    """What `run` returns in a process of its own, its seconds, and each second's MB."""
    began_s, used_mb = time.perf_counter(), []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        running = pool.submit(run, *arguments)
        while wait([running], 1).not_done:
            with suppress(psutil.Error):
                processes = psutil.Process().children(recursive=True)
                used_mb.append(sum(each.memory_full_info().pss for each in processes) / 1e6)
        return *running.result(), time.perf_counter() - began_s, used_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[6, 60])
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--clips", nargs="+", choices=CLIPS, default=["pair"])
    parser.add_argument("--out", type=Path, help="keep the results in this folder")
    arguments = parser.parse_args()
    print("| clip | minutes | frames | s | serial s | peak MB, by third | frames/s, by tenth |")
    print("|---" * 7 + "|")
    for name in arguments.clips:
        with tempfile.TemporaryDirectory() as scratch:
            # Compiling takes memory of its own.
            watched(looped(CLIPS[name], arguments.height, 15), Path(scratch, "compiled"))
            for minutes in arguments.minutes:
                video = looped(CLIPS[name], arguments.height, 60 * minutes)
                frames, rates, serial_s, all_s, used_mb = watched(video, arguments.out or scratch)
                peaks_mb = [round(third.max()) for third in np.array_split(used_mb, 3)]
                print(
                    f"| {name} | {minutes:g} | {frames} | {all_s:.0f} | {serial_s:.1f} "
                    f"| {peaks_mb} | {rates.round().astype(int).tolist()} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
