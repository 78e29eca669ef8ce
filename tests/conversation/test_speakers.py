"""Whose a voice is: the parts against known truth, and the whole on unseen talkers."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import speech
from benchmarks.talkers import HELD_OUT, talkers
from mien import models
from mien.speech import lip_sync, timbre
from mien.speech.lip_evidence import Lips
from mien.speech.listening import Listener, voiced
from mien.speech.sound import Block
from mien.speech.speaker_path import _viterbi
from mien.speech.speakers import find_speakers
from mien.speech.voice_activity import STEP


@pytest.fixture(scope="module")
def clips(shared, tmp_path_factory):
    return talkers(HELD_OUT[1:5], tmp_path_factory.mktemp("talkers"))


@pytest.mark.parametrize("seed", range(5))
def test_the_path_is_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    scores, costs = random.normal(0, 2, (6, 3)), random.uniform(0, 3, 6)

    def total(path):
        path = np.array(path)
        changes = np.diff(path, prepend=path[0]) != 0
        entries = np.diff((path == 0).astype(int), prepend=0) == 1
        return scores[range(6), path].sum() - costs[changes].sum() - 1.5 * entries.sum()

    best = max(map(total, product(range(3), repeat=6)))
    assert total(_viterbi(scores, costs, 1.5)) == pytest.approx(best)


def test_a_long_sound_in_pieces_gives_what_it_would_whole(monkeypatch):
    power = np.random.default_rng(0).gamma(1, size=(1500, lip_sync.BANDS)).astype(np.float32)
    whole = lip_sync.sound_components(power)
    monkeypatch.setattr(lip_sync, "_PIECE", 400)
    np.testing.assert_allclose(lip_sync.sound_components(power), whole, atol=1e-3)


def test_a_voice_that_returns_is_known_by_its_timbre():
    random = np.random.default_rng(0)
    who = np.repeat([0, 1, 0, 1], 200)
    spectra = random.normal(size=(800, 24)) + random.normal(0, 0.4, (2, 24))[who]
    change = timbre.voice_change(spectra)
    assert abs(change[100:300].argmax() - 100) <= 5
    segments, timbres = timbre.segmented(np.arange(800), spectra, change)
    assert len(timbres) < 800 / 10
    first, second = (
        timbre.log_likelihoods(segments, timbres, np.arange(800) // 200 == turn) for turn in (0, 1)
    )
    assert ((second > first) == who)[400:].mean() > 0.9


def test_voices_go_to_their_speakers_though_all_lips_move(clips, monkeypatch):
    monkeypatch.setattr(speech, "GROUPS", 6)
    assert speech.attribution(clips, 2, all_move=False)["right"] > 0.93
    assert speech.attribution(clips, 4, all_move=True)["right"] > 0.72
    assert speech.attribution(clips, 2, all_move=False, turn_count=12)["right"] > 0.75


def test_a_voice_from_off_screen_is_not_given_to_lips_that_move(clips, monkeypatch):
    monkeypatch.setattr(speech, "GROUPS", 6)
    assert speech.attribution(clips, 2, off_screen=True, all_move=True)["right"] > 0.8
    assert speech.unheard_lips(clips, np.ones(speech.STEPS, bool))["right"] > 0.7


def test_a_channel_stays_with_someone_who_comes_back_as_another_person(clips):
    turns = np.arange(speech.STEPS) * 4 // speech.STEPS % 2 == [[0], [1]]
    acoustics, lips = speech.conversation(clips[:2], turns, all_move=False, channels=True)
    shape_mm, half = lips.pop(clips[0].name).shape_mm, speech.STEPS // 2
    lips |= {"early": Lips(0, shape_mm[:half]), "late": Lips(half, shape_mm[half:])}
    speakers, _ = find_speakers(acoustics, lips)
    assert [own.channel for own in speakers.values()] == [1, 0, 0]


def test_speech_over_anothers_is_mostly_not_coded_as_silence(clips, monkeypatch):
    monkeypatch.setattr(speech, "GROUPS", 6)
    found = speech.overlaps(clips, 4)
    assert found["recall"] + found["unclear"] > 0.55
    found = speech.overlaps(clips, 1)
    assert found["recall"] + found["unclear"] > 0.75


@settings(max_examples=25, deadline=None)
@given(steps=st.integers(1, 120), first=st.integers(0, 119), seen=st.integers(0, 120))
def test_each_voiced_step_has_a_speaker_or_none_however_little_there_is(clips, steps, first, seen):
    talker, first = clips[0], first % steps
    block = Block(0, talker.samples[None, 50 * STEP : (50 + steps) * STEP])
    acoustics = Listener([block], models.fetch("voice_activity")).acoustics()
    shape_mm = talker.shape_mm[50 + first : 50 + steps].copy()
    shape_mm[seen:] = np.nan
    speakers, nobody = find_speakers(acoustics, {"1": Lips(first, shape_mm)})
    speaking = np.pad(speakers["1"].speaking, (first, 0))
    assert (speaking ^ nobody)[voiced(acoustics.records["voice"])].all()
