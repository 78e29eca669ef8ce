"""How soon `mien live` reports a blink, and whether it keeps up: `python -m benchmarks.live`.

A talking head is served on loopback in real time. The delay runs from the moment that a blink's
last frame is sent to the moment that its line is read. Run it on a quiet machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import SHARED
from benchmarks.live_servers import Camera
from mien.video import Video

FPS = 30
CLIP = SHARED / "faces/videos/s02e.mp4"


def watch(kind, height, seconds):
    size = height * 16 // 9, height
    frames = islice(Video(CLIP).frames(), round((seconds + 1) * FPS))
    camera = Camera(kind, (cv2.resize(frame.to_bgr(), size) for frame in frames), FPS)
    with camera, tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "mien", "live", camera.url, "-o", out]
        command += ["--end", str(seconds), "--give-up", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as live:
            lines = [(json.loads(line), time.monotonic()) for line in live.stdout]
        run = json.loads(next(Path(out).glob("*/run.json")).read_bytes())
    delays_s = [
        read_at - camera.sent_at[round(line["offset_s"] * FPS)]
        for line, read_at in lines
        if line["action"] == "blink"
    ]
    return delays_s, round(seconds * FPS) - run["frames"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=28, help="at most 28")
    parser.add_argument("--heights", type=int, nargs="+", default=[720, 1080])
    parser.add_argument("--kinds", nargs="+", choices=["rtsp", "http"], default=["rtsp", "http"])
    arguments = parser.parse_args()
    watch("rtsp", 360, 3)  # so that everything is compiled
    print("| stream | height | blinks | median delay, s | longest, s | frames dropped |")
    print("|---" * 6 + "|")
    for kind in arguments.kinds:
        for height in arguments.heights:
            delays_s, dropped = watch(kind, height, arguments.seconds)
            print(
                f"| {kind} | {height} | {len(delays_s)} | {np.median(delays_s):.2f} "
                f"| {max(delays_s):.2f} | {dropped} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
