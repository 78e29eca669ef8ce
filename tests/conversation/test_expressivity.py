"""Expressivity, from margins that are known."""

import numpy as np
import pytest

from mien.actions import Model
from mien.actions.detectors.baseline import Rest
from mien.actions.expressivity import NOT_EXPRESSIONS, expressivity
from mien.actions.trace import trace_of


def smiling(fps=25):
    """Of 40 s, the face smiles as in a typical example from 10 s to 20 s."""
    model = Model.load(None).chosen(["smile", "brow_lower", "blink"])
    trace = np.zeros(40 * fps, trace_of([], model).dtype)
    trace["time_s"], trace["change"] = np.arange(len(trace)) / fps, -3
    smile = model.sustained["smile"]
    column = model.classifiers.index(smile.classifier)
    trace["change"][10 * fps : 20 * fps, column] += smile.typical
    return trace, model, column


def rests(model, change, named=False):
    return dict.fromkeys(model.sustained, Rest(change, 0.0, np.zeros(2), named=named))


@pytest.mark.parametrize(("fps", "found_rest"), [(30, -3), (15, -3), (30, -5), (30, 1)])
def test_it_depends_on_neither_the_frame_rate_nor_the_rest_that_was_found(fps, found_rest):
    trace, model, _ = smiling(fps)
    values = expressivity(trace, model, rests(model, found_rest))["expressivity"]
    assert (values[15 * fps], values.mean()) == pytest.approx((1 / 2, 1 / 8), rel=0.01)


def test_a_named_rest_is_used_and_a_covered_mouth_gives_no_value():
    trace, model, column = smiling()
    trace["reason"][:25, column] = 1
    named = rests(model, -3, named=True)
    named["smile"] = named["smile"]._replace(change=-3 - model.sustained["smile"].typical)
    values = expressivity(trace, model, named)["expressivity"]
    assert np.isnan(values[:25]).all()
    assert values[[100, 375]] == pytest.approx([0.5, 1], rel=0.01)


@pytest.mark.parametrize(("fps", "found_rest"), [(30, -3), (15, -3), (30, -5)])
def test_sides_differ_by_their_movement_and_not_by_a_lasting_difference(fps, found_rest):
    trace, model, column = smiling(fps)
    # The left side moves by 1.25 and the right by 0.75.
    trace["asymmetry"][:, column] = 0.7 + (trace["change"][:, column] + 3) / 2
    found = expressivity(trace, model, rests(model, found_rest))
    assert found["side_difference"].sum() / found["side_sum"].sum() == pytest.approx(0.25, rel=0.01)


def test_a_model_without_expressions_has_no_such_column():
    model = Model.load(None).chosen(NOT_EXPRESSIONS[:1])
    assert expressivity(trace_of([], model), model, {}) == {}
