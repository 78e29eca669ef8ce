from hypothesis import given
from hypothesis import strategies as st

from mien.results import Coding, Span, spans

intervals = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=8)


def seconds(own):
    return {t for start, end in own for t in range(int(start), int(end))}


@given(intervals, intervals)
def test_the_algebra_agrees_with_sets_of_seconds(a, b):
    assert seconds(spans.union(a + b)) == seconds(a) | seconds(b)
    assert seconds(spans.intersect(a, b)) == seconds(a) & seconds(b)
    assert seconds(spans.subtract(a, b)) == seconds(a) - seconds(b)
    assert spans.total_s(a) == len(seconds(a))


@given(intervals, st.integers(0, 30))
def test_an_interval_holds_its_start_and_not_its_end(a, time_s):
    assert (spans.holding(spans.union(a), time_s) is not None) == (time_s in seconds(a))


@given(intervals, intervals, intervals)
def test_covering_gives_each_second_one_reason(seen, turned, lost):
    own = [Span("1", "blink", *i) for i in [*seen, (0, 1)]]
    own += [Span("1", "blink", *i, "turned") for i in turned]
    tiled = Coding(spans=own).covering((0, 30), [Span(None, "", *i, "damaged") for i in lost]).spans
    assert [span.start_s for span in tiled] == [0, *(span.end_s for span in tiled[:-1])]
    reasons = {t: span.reason for span in tiled for t in seconds([(span.start_s, span.end_s)])}
    expected = dict.fromkeys(range(30), "not_in_view") | dict.fromkeys(seconds(turned), "turned")
    expected |= dict.fromkeys(seconds(seen) | {0}) | dict.fromkeys(seconds(lost), "damaged")
    assert reasons == expected
