"""Speech against none, and who speaks.

    python -m benchmarks.speech RESULTS

Voice activity is scored on ../shared/speech. Conversations are put together from the sound and
the tracked lips of ../shared/units/talk, which are coded into RESULTS unless they already are.
"""

import csv
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import av
import numpy as np

from benchmarks import SHARED
from benchmarks.talkers import HELD_OUT, Talker, talkers
from mien.models.cache import fetch
from mien.results.series import runs
from mien.speech.lip_evidence import Lips
from mien.speech.listening import (
    SHORTEST_PAUSE_S,
    VOICE_THRESHOLDS,
    Acoustics,
    Listener,
    bridged,
    voiced,
)
from mien.speech.sound import Block, blocks_of
from mien.speech.speakers import find_speakers
from mien.speech.voice_activity import STEP, STEP_S

STEPS, GROUPS = 460, 30
CROSSTALK = 0.25


def meetings() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each meeting, the probability of a voice and whether its transcribers heard one."""
    with (SHARED / "speech/turns.csv").open(encoding="utf-8") as file:
        turns = list(csv.DictReader(file))
    for path in sorted(SHARED.glob("speech/*.flac")):
        with av.open(path) as sound:
            blocks = blocks_of((piece.time, piece) for piece in sound.decode(audio=0))
            records = Listener(blocks, fetch("voice_activity")).acoustics().records
        times_s, truth = (records["step"] + 0.5) * STEP_S, np.zeros(len(records), bool)
        for turn in (turn for turn in turns if turn["file"] == path.stem):
            truth |= (times_s >= float(turn["start_s"])) & (times_s < float(turn["end_s"]))
        yield records["voice"], truth


def voice_scores() -> dict[str, float]:
    files = list(meetings())

    def counts(thresholds: tuple[float, float], pause_s: float) -> np.ndarray:
        found = [(bridged(voiced(p, thresholds), pause_s), truth) for p, truth in files]
        return np.array([[2 * (a & b).sum(), a.sum() + b.sum()] for a, b in found])

    thresholds = product((0.03, 0.05, 0.1, 0.15, 0.25), (0.15, 0.3, 0.5))
    tried = [counts(*settings) for settings in product(thresholds, (0.3, 0.5, 0.8))]
    left_out = [
        max(tried, key=lambda own: np.divide(*(own.sum(axis=0) - own[n])))[n]
        for n in range(len(files))
    ]
    return {
        "F1, settings chosen on the other files": np.divide(*np.sum(left_out, axis=0)),
        "F1, as shipped": np.divide(*counts(VOICE_THRESHOLDS, SHORTEST_PAUSE_S).sum(axis=0)),
    }


def silent_lips(talker: Talker) -> np.ndarray:
    """The lips of the talker's longest silence, played to and fro. Without one of 1 s, still."""
    seen = np.isfinite(talker.shape_mm[:, 0])
    start, stop = max(runs((talker.voice < 0.05) & seen), key=np.ptp, default=(0, 0))
    if (stop - start) * STEP_S < 1:
        noise_mm = np.random.default_rng(0).normal(0, 0.15, (STEPS, talker.shape_mm.shape[1]))
        return np.nanmedian(talker.shape_mm, axis=0) + noise_mm
    still = talker.shape_mm[start + 5 : stop - 5]
    return np.resize(np.vstack([still, still[::-1]]), (STEPS, still.shape[1]))


def conversation(
    group: list[Talker], turns: np.ndarray, *, all_move: bool, channels: bool = False
) -> tuple[Acoustics, dict[str, Lips]]:
    """Sound and lips, where (people, steps) `turns` says whose sound is heard."""
    sounds = np.array([t.samples[: STEPS * STEP] * 0.05 / t.samples.std() for t in group])
    sounds *= np.repeat(turns, STEP, axis=1)
    mixed = sounds.sum(axis=0, keepdims=True)
    samples = (1 - CROSSTALK) * sounds + CROSSTALK * mixed if channels else mixed
    lips = {}
    for talker, own in zip(group, turns, strict=True):
        shape_mm, silent = talker.shape_mm[:STEPS], silent_lips(talker)
        lips[talker.name] = Lips(0, np.where(own[:, None] | all_move, shape_mm, silent))
    return Listener([Block(0, samples)], fetch("voice_activity")).acoustics(), lips


def conversations(
    clips: list[Talker], size: int, overlap_s: float = 0, turn_count: int = 4
) -> Iterator[tuple[list[Talker], np.ndarray]]:
    """Groups who take turns, and who speaks in each step. Four turns last 2.5 to 5 s each."""
    random, overlap = np.random.default_rng(size), round(overlap_s / STEP_S)
    for _ in range(GROUPS):
        edges = np.linspace(0, STEPS, turn_count + 1).astype(int)
        edges[1:-1] += random.integers(-20, 21, turn_count - 1) * 4 // turn_count
        turns = np.zeros((size, STEPS), bool)
        for turn in range(turn_count):
            turns[turn % size, edges[turn] : edges[turn + 1] + overlap] = True
        yield [clips[n] for n in random.choice(len(clips), size, replace=False)], turns


def attribution(
    clips: list[Talker], size: int, *, off_screen: bool = False, turn_count: int = 4, **how: bool
) -> dict:
    """Shares of the voiced time. With `off_screen`, those of the first talker, who is not seen."""
    counts = np.zeros(5)
    for group, turns in conversations(clips, size, turn_count=turn_count):
        acoustics, lips = conversation(group, turns, **how)
        if off_screen:
            del lips[group[0].name]
        speakers, nobody = find_speakers(acoustics, lips)
        found = np.array([speakers[t.name].speaking if t.name in lips else nobody for t in group])
        voice = voiced(acoustics.records["voice"]) & (turns[0] | (not off_screen))
        right = (found == turns).all(axis=0)
        doubted = np.any([own.doubtful for own in speakers.values()], axis=0)
        kinds = right, (found & ~turns).any(0), nobody, doubted, voice
        counts += [(own & voice).sum() for own in kinds]
    names = "right", "to another", "to nobody", "someone unclear"
    return dict(zip(names, counts[:-1] / counts[-1], strict=True))


def alone(clips: list[Talker]) -> dict:
    """Each talker by themselves. What is neither theirs nor `unobservable` is coded as silence."""
    counts = np.zeros(3)
    for talker in clips:
        acoustics, lips = conversation([talker], np.ones((1, STEPS), bool), all_move=True)
        own = find_speakers(acoustics, lips)[0][talker.name]
        voice = voiced(acoustics.records["voice"])
        unknown = ~own.speaking & (own.doubtful | ~own.observable)
        counts += (own.speaking & voice).sum(), (unknown & voice).sum(), voice.sum()
    return {"right": counts[0] / counts[2], "unobservable": counts[1] / counts[2]}


def unheard_lips(clips: list[Talker], moving: np.ndarray) -> dict:
    """Each talker is off screen throughout, and the next one's lips move in the `moving` steps."""
    counts = np.zeros(2)
    for talker, seen in zip(clips, [*clips[1:], clips[0]], strict=True):
        acoustics, _ = conversation([talker], np.ones((1, STEPS), bool), all_move=True)
        shape_mm = np.where(moving[:, None], seen.shape_mm[:STEPS], silent_lips(seen))
        _, nobody = find_speakers(acoustics, {seen.name: Lips(0, shape_mm)})
        voice = voiced(acoustics.records["voice"]) & moving
        counts += (nobody & voice).sum(), voice.sum()
    return {"right": counts[0] / counts[1]}


def overlaps(clips: list[Talker], overlap_s: float, **how: bool) -> dict:
    """Where each turn runs on into the next. What is neither found nor `unclear` is missed."""
    counts = np.zeros(4)
    for group, turns in conversations(clips, 2, overlap_s):
        speakers, _ = find_speakers(*conversation(group, turns, all_move=False, **how))
        found = np.all([own.speaking for own in speakers.values()], axis=0)
        possible = np.all([own.speaking | own.doubtful for own in speakers.values()], axis=0)
        truth = turns.all(axis=0) & np.all([bridged(voiced(t.voice))[:STEPS] for t in group], 0)
        counts += np.sum([found & truth, possible & ~found & truth, found, truth], axis=1)
    both, unclear, found_count, true_count = counts
    return {
        "recall": both / true_count,
        "unclear": unclear / true_count,
        "precision": both / max(found_count, 1),
    }


def speaker_scores(clips: list[Talker]) -> Iterator[tuple[str, dict]]:
    for size, all_move in product((2, 4), (False, True)):
        others = "all lips move" if all_move else "the others silent"
        yield f"{size} people, {others}", attribution(clips, size, all_move=all_move)
    yield "2 people, turns of 1.2 s", attribution(clips, 2, all_move=False, turn_count=12)
    yield "one person alone", alone(clips)
    yield (
        "2 people, all lips move, a channel each",
        attribution(clips, 2, all_move=True, channels=True),
    )
    yield "off screen, the other silent", attribution(clips, 2, off_screen=True, all_move=False)
    yield "off screen, the other's lips move", attribution(clips, 2, off_screen=True, all_move=True)
    thirds = np.arange(STEPS) * 3 // STEPS
    yield "only off screen, lips move throughout", unheard_lips(clips, thirds >= 0)
    yield "only off screen, while lips move for 5 s", unheard_lips(clips, thirds == 1)
    yield "overlaps of 1 s, a channel each", overlaps(clips, 1, channels=True)
    for overlap_s in (1, 4):
        yield f"overlaps of {overlap_s} s, one channel", overlaps(clips, overlap_s)


def show(name: str, scores: dict) -> None:
    print(f"{name}:", ", ".join(f"{key} {value:.3f}" for key, value in scores.items()))


if __name__ == "__main__":
    show("voice activity", voice_scores())
    for name, scores in speaker_scores(talkers(HELD_OUT, Path(sys.argv[1]))):
        show(name, scores)
