from dataclasses import replace

import numpy as np
import pytest

from echoapp.mr.measuring import wall
from echoapp.mr.measuring.corrections import Place
from echoapp.mr.measuring.function import Ends, function
from echoapp.mr.measuring.withholding import Withheld
from tests.mr import toy_heart as toy


@pytest.fixture(scope="module")
def cycle():
    return [toy.delineation(phase) for phase in range(toy.PHASES)]


def test_each_ventricle_has_its_own_ends(cycle):
    ventricles = function(cycle).ventricles
    assert [(one.ed_phase, one.es_phase) for one in ventricles.values()] == [(0, toy.LV_ES), (0, toy.RV_ES)]
    assert [one.ef_percent for one in ventricles.values()] == pytest.approx([51, 51])
    assert function(cycle, {"rv": Ends(es=3)}).ventricles["rv"].es_phase == 3


def test_a_correction_does_not_move_an_end(cycle):
    place, corrected = Place(0, 7, "lv"), list(cycle)
    corrected[toy.LV_ES] = replace(cycle[toy.LV_ES], drawn={place: toy.scaled(cycle[toy.LV_ES].outline(place), 1.6)})
    lv = function(corrected).ventricles["lv"]
    assert lv.es_phase == toy.LV_ES
    assert lv.esv_ml > cycle[toy.LV_ES + 1].volumes.ml["lv"]


def test_too_few_or_missing_phases_give_no_ejection_fraction(cycle):
    few, missing = function(cycle[::3]), function(cycle, phases_missing=True)
    assert (few.ventricles["lv"].ef_percent, few.ventricles["lv"].reason) == (None, Withheld.FEW_PHASES)
    for one in (*missing.ventricles.values(), *missing.slice_summed.values()):
        assert (one.esv_ml, one.ef_percent, one.reason) == (None, None, Withheld.PHASES_MISSING)
    assert missing.ventricles["lv"].edv_ml == cycle[0].volumes.ml["lv"]
    assert missing.wall_thickening_percent is None


def test_a_stack_that_lacks_a_little_keeps_its_ejection_fraction_but_no_millilitres():
    little, much = (
        function([toy.delineation(phase, toy.slices(start, 12)) for phase in (0, toy.LV_ES)]) for start in (4, 6)
    )
    lv = little.ventricles["lv"]
    assert (lv.edv_ml, lv.stroke_ml, little.lv_mass_g, lv.reason) == (None, None, None, Withheld.PARTLY_COVERED)
    assert lv.ef_percent == pytest.approx(51, abs=5)
    assert (much.ventricles["lv"].ef_percent, much.ventricles["lv"].reason) == (None, Withheld.NOT_COVERED)


def test_wall_thickness_and_thickening(cycle):
    whole = function(cycle)
    assert whole.ed_wall_mm[:6] == pytest.approx([8] * 6, abs=0.5)
    assert whole.wall_thickening_percent[:6] == pytest.approx([100 * 3 / 8] * 6, abs=5)


def test_the_wall_segments_face_the_right_ways(cycle):
    found = cycle[0]
    np.testing.assert_allclose(np.array(wall.axes(found)) @ toy.TURN, np.diag([1, -1, -1]), atol=0.05)
    shape, lateral = found.fit.shape_mm.copy(), toy.TURN[:, 0]
    outer = shape[found.anatomy.parts["epicardium"]]
    outer[outer @ lateral > 10] += 5 * lateral
    thicker = replace(found, fit=replace(found.fit, shape_mm=shape))
    gain = dict(zip(wall.SEGMENTS, np.subtract(*map(wall.thickness_mm, (thicker, found))), strict=True))
    assert min(gain["mid inferolateral"], gain["mid anterolateral"]) > 3 > 1 > gain["mid inferoseptal"]


def test_no_bullseye_without_a_patient_orientation(cycle):
    bare = replace(toy.stacks()[0], affine=np.diag([2.0, 2, 9, 0])[:3])
    blind = toy.delineation(views=(bare, *toy.stacks()))
    assert wall.thickness_mm(blind) is None
    assert "orientation" in wall.why_missing(blind)


def test_a_mirrored_hearts_anterior_wall_is_still_anterior(cycle):
    mirror, found = np.array([-1, 1, 1]), cycle[0]
    stacks = tuple(replace(stack, affine=stack.affine * mirror[:, None]) for stack in found.stacks)
    mirrored = replace(found, stacks=stacks, fit=replace(found.fit, shape_mm=found.fit.shape_mm * mirror))
    np.testing.assert_allclose(wall.axes(mirrored), np.array(wall.axes(found)) * mirror, atol=0.01)


@pytest.mark.parametrize(("drawn", "reason"), [("ra", Withheld.LEAPS), ("lv", None)])
def test_a_leap_is_lifted_only_by_drawing_that_ventricle(cycle, drawn, reason):
    long, place = [phase for phase in cycle for _ in range(2)], Place(0, 7, drawn)
    es = long[2 * toy.LV_ES]
    shape, lv = es.fit.shape_mm.copy(), es.anatomy.parts["lv"]
    shape[lv] = 0.7 * shape[lv] + 0.3 * shape[lv].mean(axis=0)
    es = replace(es, fit=replace(es.fit, shape_mm=shape))
    long[2 * toy.LV_ES] = replace(es, drawn={place: es.outline(place)})
    assert function(long).ventricles["lv"].reason is reason
