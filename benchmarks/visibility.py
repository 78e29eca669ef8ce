"""What Mien refuses to measure, and whether what it does measure is right.

    python -m benchmarks.visibility [photographs] [sweep]

`photographs` scores the shipped model on the test photographs of ../shared/units. `sweep` degrades
the labelled blink clips step by step. There each person is judged by a model fitted without them,
though the blink detector has learned from them.
"""

import itertools
import sys
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from mien.actions import Model
from mien.actions.detectors.blinks import too_slow
from mien.face import REASONS, find_faces
from mien.face.face import COVERED
from mien.face.visibility.features import PartPictures
from mien.face.visibility.judgement import Cover
from mien.face.visibility.model import VisibilityModel
from mien.face.visibility.quality import Quality
from mien.head import LOW_FRAME_RATE
from mien.video import Frame
from training import visibility
from training.visibility_clips import Run, near
from training.visibility_stills import labelled_pictures

REGIONS = "eyes", "brows", "mouth"
FOLDS = 3


def refusals(step: int = 1) -> pd.DataFrame:
    """The labels of the test photographs, and whether each region was refused or had no face."""
    rows = []
    for row, image in itertools.islice(labelled_pictures("test"), 0, None, step):
        faces = find_faces(Frame.from_bgr(image))
        why = {
            region: getattr(faces[0].reasons, region) if faces else "no_face" for region in REGIONS
        }
        rows.append({**row, **{f"{region}_reason": reason for region, reason in why.items()}})
    table = pd.DataFrame(rows)
    return table.assign(**{region: table[f"{region}_reason"].notna() for region in REGIONS})


def photographs() -> None:
    table = refusals()
    for region in REGIONS:
        hidden, clear = (table[table[f"{region}_hidden"] == label] for label in (1, 0))
        by_race = clear.groupby("race")[region].mean()
        print(
            f"{region}: {hidden[region].mean():.1%} of {len(hidden)} hidden are refused, and",
            f"{clear[region].mean():.1%} of {len(clear)} clear",
            clear[f"{region}_reason"].value_counts().to_dict(),
            "\n  by race:",
            ", ".join(f"{race} {share:.1%}" for race, share in by_race.items()),
        )


def judged(run: Run, model: VisibilityModel) -> Run:
    """With the reasons that the tracker would have given under this model."""
    records, code = run.records.copy(), (None, *REASONS).index
    for track in np.unique(records["track"]) if len(records) else ():
        rows, cover, quality = (
            np.flatnonzero(records["track"] == track),
            Cover(),
            Quality(model.to_losses),
        )
        times_s = records["time_s"][rows]
        for row, time_s, elapsed_s in zip(rows, times_s, np.diff(times_s, prepend=0), strict=True):
            pictures = PartPictures(run.pattern[row], run.levels[row])
            covered = cover.update(model.cover_log_odds(run.layers[row], pictures), elapsed_s)
            if quality.is_due(time_s):
                quality.update(
                    run.measures[row],
                    float(np.fmax.reduce(records["opening"][row], initial=0)),
                    time_s,
                )
            pairs = zip(covered, quality.reasons, strict=True)
            left, right, *brows, mouth = (code(COVERED if hid else poor) for hid, poor in pairs)
            for region, own in zip(REGIONS, ((right, left), max(brows), mouth), strict=True):
                column = records[f"{region}_reason"]
                column[row] = np.where(column[row], column[row], own)
    return run._replace(records=records)


def counts_of(run: Run, blinks: Model) -> Counter:
    counts = Counter(frames=run.frame_count, kbit_s=run.kbit_s, runs=1)
    if len(run.records):
        reasons, apexes_s = run.records["eyes_reason"], run.apexes_s(blinks)
        refused = reasons.all(axis=1)
        seen = ~refused & ~too_slow(np.ascontiguousarray(run.records["time_s"]))
        away_s = abs(run.blinks_s[:, None] - run.records["time_s"])
        in_view = seen[away_s.argmin(axis=1)] & near(run.blinks_s, run.records["time_s"])
        counts.update(
            seen=seen.sum(),
            brows=np.sum(run.records["brows_reason"] == 0),
            mouth=np.sum(run.records["mouth_reason"] == 0),
            blinks=in_view.sum(),
            found=near(run.blinks_s[in_view], apexes_s).sum(),
            false=(~near(apexes_s, np.concatenate([run.blinks_s, run.unsure_s]))).sum(),
        )
        counts.update(REASONS[code - 1] for code in reasons[refused].min(axis=1))
        counts[LOW_FRAME_RATE] = (~seen & ~refused).sum()
    return counts


def sweep_table(stills: visibility.Stills, runs: list[Run], blinks: Model) -> pd.DataFrame:
    people = sorted({run.person for run in runs})
    before, after = defaultdict(Counter), defaultdict(Counter)
    for fold in range(FOLDS):
        left_out = people[fold::FOLDS]
        model = visibility.fit(stills, [run for run in runs if run.person not in left_out], blinks)
        for run in runs:
            if run.person in left_out:
                before[run.step].update(counts_of(run, blinks))
                after[run.step].update(counts_of(judged(run, model), blinks))
    rows = {
        str(step): {
            "kbit/s": round(own["kbit_s"] / own["runs"]),
            "recall if never refused": before[step]["found"] / (before[step]["blinks"] or np.nan),
            "observable": own["seen"] / own["frames"],
            "blinks": own["blinks"],
            "recall": own["found"] / own["blinks"] if own["blinks"] else np.nan,
            "false": own["false"],
            "usual reason": max(["", *REASONS, LOW_FRAME_RATE], key=own.__getitem__),
            **{region: own[region] / own["frames"] for region in REGIONS[1:]},
        }
        for step, own in after.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").round(2)


def sweep() -> None:
    print(sweep_table(visibility.stills(), visibility.all_runs(), Model.load()).to_string())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (photographs, sweep)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
