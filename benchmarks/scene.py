"""Foreground F on ../shared/scenes: `python -m benchmarks.scene [--stages] [SCENE...]`.

Scores `SceneModel.apply` and `mien code --masks`. With --stages it scores `apply` as the paper
prints the method, and with each stage switched off.
"""

import argparse
import tempfile
import time
from dataclasses import fields
from pathlib import Path

import av
import cv2
import numpy as np

import mien
from benchmarks import SHARED, scorer
from mien.scene import SceneModel, Stages
from mien.video import read_masks

# Each scene, with the F of cleaned MOG2 and of SuBSENSE from ../shared/scenes/README.md.
PEERS = {
    "office": (0.352, 0.954),
    "pedestrians": (0.881, 0.954),
    "highway": (0.808, 0.943),
    "traffic": (0.630, 0.796),
    "canoe": (0.875, 0.789),
    "campus": (0.394, 0.459),
    "caviar1": (0.652, 0.916),
    "candela": (0.471, 0.539),
    "humanbody2": (0.657, 0.837),
    "board": (0.443, 0.579),
    "cavignal": (0.456, 0.401),
}


def images_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


def video_of(scene):
    return SHARED / "scenes" / scene / "video.mp4"


def truth_of(scene):
    return list(read_masks(SHARED / "scenes" / scene / "truth.mkv"))


def f_measure(masks, truths):
    return scorer("scenes").f_measure(masks, truths)


def score_apply(images, truths, stages=None):
    """F, and the CPU seconds that `apply` took."""
    model = SceneModel(stages=stages)
    start = time.process_time()
    masks = [model.apply(image) for image in images]
    seconds = time.process_time() - start
    return f_measure(masks, truths), seconds


def score_code(scene, truths):
    with tempfile.TemporaryDirectory() as out:
        mien.code(video_of(scene), out, only="scene", masks=True)
        return f_measure(read_masks(Path(out) / "video" / "masks.mkv"), truths)


def print_row(name, *values):
    cells = (f"{value:.3f}" if isinstance(value, float) else value for value in values)
    print("|", " | ".join([name, *cells]), "|", flush=True)


def print_scores(scenes):
    print_row("scene", "MOG2, cleaned", "SuBSENSE", "`SceneModel.apply`", "`mien code --masks`")
    print_row(*["---"] * 5)
    rows = []
    for scene in scenes:
        truths = truth_of(scene)
        causal, _ = score_apply(images_of(video_of(scene)), truths)
        rows.append((*PEERS[scene], causal, score_code(scene, truths)))
        print_row(scene, *rows[-1])
    print_row("**mean**", *np.mean(rows, axis=0))


def print_stages(scenes):
    variants = {"all stages": Stages(), "as printed": Stages(reference=False)}
    for field in fields(Stages):
        if field.name != "reference":
            variants[f"no `{field.name}`"] = Stages(**{field.name: False})
    results, frames = [], 0
    for scene in scenes:
        images, truths = images_of(video_of(scene)), truth_of(scene)
        score_apply(images[:50], truths[:50])  # loads the kernels
        results.append([score_apply(images, truths, stages) for stages in variants.values()])
        frames += len(images)
    scores, seconds = np.transpose(results)
    print_row("variant", "mean F", "greatest loss", "ms a frame")
    print_row(*["---"] * 4)
    for name, own, spent in zip(variants, scores, seconds, strict=True):
        worst = np.argmax(scores[0] - own)
        loss = scores[0, worst] - own[worst]
        where = f"{loss:.2f} on {scenes[worst]}" if loss else ""
        print_row(name, own.mean(), where, f"{1000 * spent.sum() / frames:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(PEERS))
    parser.add_argument("--stages", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    (print_stages if arguments.stages else print_scores)(arguments.scenes)


if __name__ == "__main__":
    main()
