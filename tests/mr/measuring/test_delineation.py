from dataclasses import replace

import numpy as np
import pytest

from echoapp.geometry import surface
from echoapp.geometry.contour import nearest_on_segments
from echoapp.geometry.masks import winding
from echoapp.mr.fitting.basal_slice import beyond_base
from echoapp.mr.measuring.corrections import Place
from echoapp.mr.measuring.papillary import Papillary
from echoapp.mr.measuring.valves import Valve
from echoapp.mr.measuring.withholding import Withheld
from tests.mr import toy_heart as toy

NOTHING = np.zeros((0, 2, 2))


def test_volumes_are_those_of_the_surfaces():
    found, half_ellipsoid_ml = toy.delineation(), 2 / 3 * np.pi * 26 * 26 * 85 / 1000
    assert found.volumes.ml["lv"] == pytest.approx(half_ellipsoid_ml, rel=0.03)
    assert found.slice_volumes.ml["lv"] == pytest.approx(half_ellipsoid_ml, rel=0.03)


def test_a_drawn_outline_adds_its_area_times_the_gap_and_moves_no_other():
    found, place = toy.delineation(), Place(0, 7, "lv")
    before = found.outline(place)
    corrected = replace(found, drawn={place: (drawn := toy.scaled(before, 1.2))})
    added_ml = (1.2**2 - 1) * abs(np.linalg.det(before).sum()) / 2 * 1.5**2 * 10 / 1000
    assert corrected.volumes.ml["lv"] - found.volumes.ml["lv"] == pytest.approx(added_ml, rel=0.05)
    np.testing.assert_array_equal(corrected.labels(0, toy.LABELS)[7] == 3, winding(drawn, (80, 96)) != 0)
    np.testing.assert_array_equal(corrected.outline(Place(0, 6, "lv")), found.outline(Place(0, 6, "lv")))
    bent = surface.outline(corrected.shape_mm[found.anatomy.parts["lv"]], found.anatomy.faces["lv"], found.stacks[0], 7)
    assert np.linalg.norm(nearest_on_segments(bent, drawn[:, 0])[0] - drawn[:, 0], axis=1).max() < 0.6


@pytest.mark.parametrize("papillary", Papillary)
@pytest.mark.parametrize("name", ["lv", "rv", "epicardium"])
def test_enlarging_an_outline_never_lowers_its_volume(name, papillary):
    rng, found = np.random.default_rng(0), toy.delineation(papillary=papillary)
    for _ in range(25):
        place = Place(1, 0, name) if rng.random() < 0.3 else Place(0, int(rng.integers(2, 10)), name)
        factor = rng.choice([0.7, 0.9, 1.02, 1.15])
        before, found = found, replace(found, drawn={**found.drawn, place: toy.scaled(found.outline(place), factor)})
        for volumes in ("volumes", "slice_volumes"):
            change = getattr(found, volumes).ml[name] - getattr(before, volumes).ml[name]
            assert change * (factor - 1) >= -1e-9


def test_one_bulge_drawn_in_both_views_counts_once():
    found = toy.delineation()
    across = {(place := Place(0, plane, "lv")): toy.scaled(found.outline(place), 1.1) for plane in range(2, 10)}
    along = {Place(1, 0, "lv"): toy.scaled(found.outline(Place(1, 0, "lv")), np.array([1.1, 1]))}
    gains = [
        replace(found, drawn=drawn).volumes.ml["lv"] / found.volumes.ml["lv"] for drawn in (across, across | along)
    ]
    assert gains == pytest.approx([1.21, 1.21], abs=0.03)


def test_deleting_a_slice_takes_its_volume_and_a_long_axis_outline_none():
    found = toy.delineation()
    basal, along = (replace(found, drawn={place: NOTHING}) for place in (Place(0, 9, "lv"), Place(1, 0, "lv")))
    assert found.volumes.ml["lv"] - basal.volumes.ml["lv"] == pytest.approx(np.pi * 26**2 * 10 / 1000, rel=0.05)
    assert along.volumes.ml["lv"] == found.volumes.ml["lv"]


@pytest.mark.parametrize("valve", Valve)
@pytest.mark.parametrize("by_mm", [-9, 9])
def test_a_valve_takes_ventricle_and_atrium_with_it(valve, by_mm):
    found, four = toy.delineation(), toy.stacks()[1]
    line = found.valves[valve].line_px(four, 0)
    assert (four.to_mm(np.column_stack([line, (0, 0)])) @ toy.TURN)[:, 2] == pytest.approx([0, 0], abs=1)
    assert found.valves[valve].line_px(found.stacks[0], 9) is None
    line += (0, by_mm / 1.5)
    moved = replace(found, moved_valves={valve: found.valves[valve].through(line, four, 0)})
    np.testing.assert_allclose(moved.valves[valve].line_px(four, 0), line, atol=0.3)
    heights = {name: part @ toy.TURN[:, 2] for name, part in found.anatomy.split(moved.proposed_mm).items()}
    assert np.quantile(heights[valve.ventricle], 0.75) == pytest.approx(by_mm, abs=1)
    assert np.quantile(heights[valve.atrium], 0.25) == pytest.approx(by_mm, abs=1)
    changes = {name: moved.volumes.ml[name] - found.volumes.ml[name] for name in ("lv", "rv", "la", "ra")}
    assert changes.pop(valve.ventricle) == pytest.approx(2.1 * by_mm, rel=0.2)
    assert changes.pop(valve.atrium) * by_mm < 0
    assert set(changes.values()) == {0}
    further = Place(0, 7, valve.ventricle)
    np.testing.assert_allclose(moved.outline(further), found.outline(further), atol=0.05)


def test_papillary_muscles_go_from_the_cavity_to_the_mass():
    cavity, mass = (toy.delineation(papillary=papillary) for papillary in Papillary)
    muscle_ml = np.pi * toy.PAPILLARY_RADIUS_MM**2 * 40 / 1000
    for volumes in ("volumes", "slice_volumes"):
        before, after = getattr(cavity, volumes), getattr(mass, volumes)
        assert before.ml["lv"] - after.ml["lv"] == pytest.approx(muscle_ml, rel=0.1)
        assert after.lv_mass_g - before.lv_mass_g == pytest.approx(1.05 * muscle_ml, rel=0.1)
    flat = [replace(stack, pixels=np.ones_like(stack.pixels)) for stack in toy.stacks()]
    assert toy.delineation(views=flat, papillary=Papillary.MASS).volumes.withheld == {"lv": Withheld.NO_CONTRAST}


def test_a_stack_that_stops_short_gives_no_volume_and_one_that_may_says_so():
    whole, to_the_valves, short = (toy.delineation(views=toy.slices(0, stop)) for stop in (12, 10, 8))
    assert whole.volumes.ml["lv"] == to_the_valves.volumes.ml["lv"] == whole.slice_volumes.ml["lv"] > 100
    assert (whole.may_go_on_unseen("lv"), to_the_valves.may_go_on_unseen("lv")) == (False, True)
    assert short.volumes.withheld["lv"] is short.volumes.withheld["rv"] is Withheld.NOT_COVERED


@pytest.mark.parametrize("way", [1, -1])
def test_a_slice_that_only_grazes_the_valve_counts_for_nothing_until_it_is_drawn(way):
    (short,), level = toy.slices(0, 12), toy.delineation(views=toy.slices(0, 12))
    corner = short.to_mm(np.array([0, 0, 0 if way == 1 else 11]))
    stack = replace(short, affine=np.column_stack([short.affine[:, :3] * (1, 1, way), corner]))
    shape = level.fit.shape_mm @ toy.TURN
    shape[:, 2] += 3 + 0.2 * shape[:, 0].clip(-30, 30)
    fit, place = replace(level.fit, shape_mm=shape @ toy.TURN.T), Place(0, 10 if way == 1 else 1, "lv")
    sliver = replace(level, fit=fit, stacks=(stack,))
    found = replace(sliver, fit=replace(fit, beyond_base=beyond_base(level.anatomy, fit.shape_mm, stack)))
    assert len(sliver.outline(place)) > len(found.outline(place)) == 0
    assert not np.isin(found.labels(0, toy.LABELS)[place.plane], [2, 3]).any()
    assert found.volumes.ml["lv"] < sliver.volumes.ml["lv"]
    assert replace(found, drawn={place: sliver.outline(place)}).volumes.ml["lv"] == sliver.volumes.ml["lv"]


def test_an_unrecognised_ventricle_needs_half_of_its_slices_drawn():
    found = toy.delineation()
    found = replace(found, fit=replace(found.fit, agreement={**found.fit.agreement, "rv": 0.4}))
    drawn = [(place := Place(0, plane, "rv"), found.outline(place)) for plane in range(4, 9)]
    assert replace(found, drawn=dict(drawn[:1])).volumes.withheld == {"rv": Withheld.NOT_RECOGNISED}
    assert replace(found, drawn=dict(drawn)).volumes.ml["rv"] == pytest.approx(toy.delineation().volumes.ml["rv"])


def test_a_valve_leaves_the_basal_slice_of_the_other_side_alone():
    found = toy.delineation()
    found = replace(found, chosen=(0,), fit=replace(found.fit, beyond_base={"lv": [9], "epicardium": [9]}))
    placed = {valve: replace(found, moved_valves={valve: found.valves[valve]}).in_slices_ml["lv"] for valve in Valve}
    assert placed[Valve.TRICUSPID] == found.in_slices_ml["lv"] < placed[Valve.MITRAL] - 10


def test_a_fitted_cavity_yields_to_a_drawn_epicardium():
    found, place = toy.delineation(), Place(0, 7, "epicardium")
    corrected = replace(found, drawn={place: (drawn := found.outline(place) + np.array([9, 0]))})
    np.testing.assert_array_equal(corrected.labels(0, toy.LABELS)[7] >= 2, winding(drawn, (80, 96)) != 0)
    lost_ml = found.in_slices_ml["lv"] - corrected.in_slices_ml["lv"]
    assert found.volumes.ml["lv"] - corrected.volumes.ml["lv"] == pytest.approx(lost_ml, abs=0.1) != 0
