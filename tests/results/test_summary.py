import pytest

from mien.results import reasons
from mien.results.summary import summarise
from synthetic.made_results import Sitter, blink, make_result


def row(result, person, action):
    rows = result.summary.to_pylist()
    return next(r for r in rows if (r["person"], r["action"]) == (person, action))


def test_rates_are_for_observable_time(tmp_path):
    result = make_result(tmp_path)
    assert row(result, "1", "blink") == pytest.approx(
        {
            "person": "1",
            "action": "blink",
            "count": 3,
            "observable_s": 9,
            "rate_per_min": 20,
            "mean_duration_s": 0.2,
            "total_duration_s": 0.6,
            "count_unobservable": 0,
        }
    )
    assert row(result, "2", "blink")["rate_per_min"] == pytest.approx(7.5)
    assert row(result, "2", "brow_raise")["count"] == 0


def test_what_was_never_observable_is_null(tmp_path):
    result = make_result(tmp_path, sitters=[Sitter("1", 99, hidden=(0, 10))], events=[])
    found = row(result, "1", "blink")
    assert (found["count"], found["rate_per_min"], found["total_duration_s"]) == (None, None, None)


def test_intervals_never_span_a_gap(tmp_path):
    events = make_result(tmp_path).events.to_pylist()
    own = [e["interval_s"] for e in events if (e["person"], e["action"]) == ("1", "blink")]
    assert own == [None, 2, None]


def test_lost_time_is_not_observable_and_makes_the_result_partial(tmp_path):
    result = make_result(tmp_path, sitters=[Sitter("1", 99)], events=[], lost=[(2, 5)])
    assert not result.complete
    assert row(result, "1", "blink")["observable_s"] == pytest.approx(7)
    gaps = {(r["start_s"], r["end_s"], r["reason"]) for r in result.unobservable.to_pylist()}
    assert gaps == {(2, 5, "damaged")}


def test_episodes_share_out_events_and_time(tmp_path):
    result = make_result(tmp_path, events=[blink("1", 1), blink("1", 4.92), blink("1", 8)])
    early, late = (
        {(r.person, r.action): r for r in summarise(result.coding, result.timeline, [window])}
        for window in [(0, 5), (5, 10)]
    )
    assert (early["1", "blink"].events, late["1", "blink"].events) == (1, 2)
    assert (early["1", "blink"].observable_s, late["1", "blink"].observable_s) == (5, 4)
    assert early["2", "present"].total_duration_s == pytest.approx(3)


def test_an_own_action_named_like_speech_counts_in_one_episode(tmp_path):
    events = [blink("1", 4, 1.6, action=action) for action in ("speech_gesture", "speaking")]
    result = make_result(tmp_path, events=events)
    counts = {
        action: [
            r.events or 0
            for window in [(0, 5), (5, 10)]
            for r in summarise(result.coding, result.timeline, [window])
            if r.action == action
        ]
        for action in ("speech_gesture", "speaking")
    }
    assert counts == {"speech_gesture": [1, 0], "speaking": [1, 1]}


def test_a_loss_is_called_whole_only_if_it_is(tmp_path):
    for hidden, words in (((0, 9.8), "for about 95% of the time"), ((0, 10), "at all")):
        result = make_result(tmp_path, sitters=[Sitter("1", 160, hidden=hidden)], events=[])
        assert words in reasons.losses(result.coding)[0]
