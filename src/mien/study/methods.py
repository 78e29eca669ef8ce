"""A methods paragraph for a study, from what was actually run and reviewed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields

from mien.measures.columns import SYNCHRONIES
from mien.measures.recording import RATE_HZ
from mien.phrases import listed
from mien.pipeline.settings import Settings
from mien.study.batch.recording_summary import Recording, RecordingSummary

# The copies of the two papers that Mien implements name no year or venue, so none is given.
_REFERENCES = {
    "face": [
        "Braathen, B., Bartlett, M. S., Littlewort, G., Smith, E., & Movellan, J. R. An "
        "approach to automatic recognition of spontaneous facial actions. Institute for Neural "
        "Computation, University of California, San Diego.",
        "Grishchenko, I., Ablavatski, A., Kartynnik, Y., Raveendran, K., & Grundmann, M. (2020). "
        "Attention Mesh: High-fidelity face mesh prediction in real-time. arXiv:2006.10962.",
    ],
    "body": [
        "Bazarevsky, V., Grishchenko, I., Raveendran, K., Zhu, T., Zhang, F., & Grundmann, M. "
        "(2020). BlazePose: On-device real-time body pose tracking. arXiv:2006.10204."
    ],
    "foreground": [
        "Dickinson, P., & Hunter, A. Scene modelling using an adaptive mixture of Gaussians in "
        "colour and space. Department of Computing and Informatics, University of Lincoln."
    ],
    "speech": [
        "Silero Team (2024). Silero VAD: Pre-trained enterprise-grade voice activity detector "
        "(VAD), number detector and language classifier. https://github.com/snakers4/silero-vad"
    ],
    "synchrony": [
        "Kleinbub, J. R., & Ramseyer, F. T. (2021). rMEA: An R package to assess nonverbal "
        "synchronization in motion energy analysis time-series. Psychotherapy Research, 31(6), "
        "817-830. https://doi.org/10.1080/10503307.2020.1844334"
    ],
}
_SENTENCES = {
    "face": "Faces were tracked with a 3D landmark network (Grishchenko et al., 2020), and facial "
    "actions were coded from Gabor features of the frontal view (Braathen et al.).",
    "foreground": "Foreground was separated with a spatial and colour mixture model "
    "(Dickinson & Hunter).",
    "body": "Bodies were located with a keypoint network (Bazarevsky et al., 2020). Motion energy "
    "is the area of a body that changed within 0.1 s, in squared body widths.",
    "head_gestures": "Nods and shakes were found in the head's 3D rotation.",
    "speech": "Voice activity (Silero Team, 2024) was given to a person by how their lips agreed "
    "with the sound, by the likeness of their voice within the recording, and by channel where "
    "each had one. No words were recognised.",
}
# Other sentences tell of these.
_UNTOLD = ("version", "only", "synchrony_window_s", "synchrony_lag_s")


def methods_text(recordings: Sequence[Recording]) -> str:
    """Plain text: a paragraph, and its references. It names no participant, coder or file."""
    coded = [r.summary for r in recordings if not r.summary.failure]
    if not coded:
        return "No recording has been coded.\n"
    used = {name for summary in coded for name in summary.signals}
    if "speaking" not in _observed_actions(coded):
        used.discard("speech")
    if any(summary.series for summary in coded):
        used.add("synchrony")
    sentences = [
        *_scope(recordings, coded),
        *(sentence for name, sentence in _SENTENCES.items() if name in used),
        *_measured(coded),
        *(_synchrony(coded) if "synchrony" in used else ()),
        *_review(coded),
    ]
    references = sorted(line for name in used for line in _REFERENCES.get(name, ()))
    return (
        "\n\n".join([" ".join(sentences), *["References"] * bool(references), *references]) + "\n"
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _scope(recordings: Sequence[Recording], coded: list[RecordingSummary]) -> Iterator[str]:
    participants = {name for summary in coded for name in summary.seating.persons}
    whose = f" of {_counted(len(participants), 'participant')}" if participants else ""
    minutes = sum(summary.length_s or 0 for summary in coded) / 60
    versions = listed(sorted({summary.settings["version"] for summary in coded}))
    changed = Counter(text for summary in coded for text in _changed_settings(summary))
    told = [
        text if count == len(coded) else f"{text} (in {_counted(count, 'recording')})"
        for text, count in changed.items()
    ]
    yield (
        f"We coded {_counted(len(coded), 'recording')}{whose} ({minutes:.1f} min) with Mien "
        f"{versions}, using its default settings{f' except {listed(told)}' if told else ''}."
    )
    if failed := len(recordings) - len(coded):
        yield f"A further {_counted(failed, 'recording')} could not be coded."
    if unfound := sum(bool(summary.seating.problems) for summary in coded):
        yield f"In {_counted(unfound, 'recording')} a participant could not be identified."
    if rested := sum(recording.entry.rest_s is not None for recording in recordings):
        yield f"In {_counted(rested, 'recording')} the resting face came from a chosen span."
    if cut := sum(bool(recording.entry.excluded) for recording in recordings):
        yield f"Spans were excluded from {_counted(cut, 'recording')}."


def _changed_settings(summary: RecordingSummary) -> Iterator[str]:
    defaults = {field.name: field.default for field in fields(Settings)}
    for name, value in summary.settings.items():
        if name in defaults and name not in _UNTOLD and value and value != defaults[name]:
            yield "a model of our own" if name == "model" else f"{name} = {value}"


def _observed_actions(coded: list[RecordingSummary]) -> set[str]:
    rows = (row for own in coded for row in own.counts)
    return {action.partition(":")[0] for _, _, action, _, seen_s, *_ in rows if seen_s}


def _measured(coded: list[RecordingSummary]) -> Iterator[str]:
    """Only what has a value somewhere."""
    actions = _observed_actions(coded)
    measures = [
        name for own in coded for _, _, name, value, *_ in own.measures if value is not None
    ]
    measures += [
        name for own in coded for _, _, _, name, value, *_ in own.pairs if value is not None
    ]
    if actions:
        yield f"The coded events were {listed(sorted(actions))}."
    if plain := [name for name in dict.fromkeys(measures) if "_rate_" not in name]:
        yield f"The measures were {listed(plain)}."
    if any("_rate_" in name for name in measures):
        yield "Rates were also computed separately for speaking and listening time."
    yield "Rates and measures refer only to the time in which they could be observed."


def _synchrony(coded: list[RecordingSummary]) -> Iterator[str]:
    stored = [pair for summary in coded for pair in summary.series]

    def seconds(place: int) -> str:
        least, most = (f(pair.windows[place] for pair in stored) / RATE_HZ for f in (min, max))
        return f"{most:g} s" if least == most else f"{least:g} to {most:g} s"

    series = listed([SYNCHRONIES[name][1] for name in dict.fromkeys(p.measure for p in stored)])
    yield (
        f"Synchrony of {series} was the mean absolute Fisher z of windowed, lagged "
        f"cross-correlations (Kleinbub & Ramseyer, 2021) at {RATE_HZ} Hz, with windows of "
        f"{seconds(0)}, steps of {seconds(2)} and lags of up to {seconds(1)}."
    )
    yield "Its chance level came from shuffling segments of one partner's series."


def _review(coded: list[RecordingSummary]) -> Iterator[str]:
    if doubled := sum(bool(summary.other_coders) for summary in coded):
        yield f"A further coding of {_counted(doubled, 'recording')} is not in the tables."
    edited = [summary for summary in coded if summary.edits]
    if not edited:
        yield "No automatic code was corrected."
        return
    coders = {name for summary in edited for name in summary.coders}
    edits = _counted(sum(summary.edits for summary in edited), "edit")
    by = f" by {_counted(len(coders), 'coder')}" if coders else ""
    yield f"The tables follow {edits}{by}, in {len(edited)} of the recordings."
    shares = []
    for action in sorted({action for summary in edited for action in summary.reviewed_s}):
        each = (summary.reviewed_s.get(action, (0, 0)) for summary in coded)
        checked_s, seen_s = map(sum, zip(*each, strict=True))
        if checked_s:
            shares.append(f"{checked_s / seen_s:.0%} for {action}")
    if shares:
        yield f"The share of observable time that was reviewed was {listed(shares)}."
    else:
        yield "No span was marked as fully reviewed."
