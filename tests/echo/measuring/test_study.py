import numpy as np
import pytest

from echoapp.clinical.quantities import Measure, Method
from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.echo.measuring.measurements import measure
from echoapp.echo.measuring.study import biplane, bulls_eye, study_figures


@pytest.fixture
def summary(heart):
    return lambda **options: measure(*heart(**options)).summary


def test_biplane_comes_first_with_the_longer_axis_and_all_that_follows_from_it(summary):
    four = summary(outer=True, heart_rate_bpm=60.0)
    two = summary(view=View.A2C, radius=30, length=75, outer=True, heart_rate_bpm=80.0, sure=0.8)
    quantities, warnings, confidence = study_figures([two, four])
    values, edv = {one.title: one.value for one in quantities}, 2 / 3 * np.pi * 20 * 30 * 90 / 1000
    expected = {
        "LV EDV, biplane": edv,
        "LV ESV, biplane": 0.512 * edv,
        "LV EF, biplane": 48.8,
        "LV stroke volume, biplane": 0.488 * edv,
        "LV cardiac output, biplane": 0.488 * edv * 70 / 1000,
        "LV mass, biplane": 1.05 * (2 / 3 * np.pi * 30 * 40 * 100 / 1000 - edv),
        "LA largest, biplane": 2 / 3 * np.pi * 20 * 20 * 50 / 1000,
    }
    assert dict(list(values.items())[:7]) == pytest.approx(expected, rel=0.01)
    assert len(values) == len(quantities)
    assert np.ptp(quantities[2].interval) < np.ptp(four.figures.ef_interval)
    assert [(one.code, one.subject) for one in warnings] == [
        ("foreshortened", ""),
        ("low_frame_rate", ""),
    ]
    assert confidence == pytest.approx(0.8)


def test_biplane_needs_two_different_views_with_a_scale(summary):
    assert biplane(summary(), summary(view=View.A2C)).same_kind is False
    for other in (summary(), summary(view=View.A3C), summary(view=View.A2C, spacing_mm=None)):
        both = biplane(summary(), other)
        assert (both.ef_percent, bool(both.reason)) == (None, True)
    assert biplane(summary(), summary()).same_kind


def test_only_three_views_give_a_global_strain(summary):
    views = [summary(view=view) for view in (View.A3C, View.A2C, View.A4C)]
    quantities, warnings, _ = study_figures(views)
    assert [one.code for one in warnings] == ["low_frame_rate"]
    [strain] = [one for one in quantities if one.measure is Measure.GLOBAL_STRAIN]
    assert (strain.value, strain.method) == (pytest.approx(-20), Method.THREE_VIEWS)
    assert bulls_eye(quantities) == pytest.approx(dict.fromkeys(range(1, 17), -20))
    assert not any(one.measure is Measure.EF and one.method is Method.THREE_CHAMBER for one in quantities)
    assert not any(one.measure is Measure.GLOBAL_STRAIN for one in study_figures(views[1:])[0])

    quantities, warnings, _ = study_figures([summary(view=View.A3C, sure=0.1), *views[1:]])
    assert [one.value for one in quantities if one.measure is Measure.GLOBAL_STRAIN] == [None]
    assert {("no_global_strain", ""), ("uncertain_contours", "three-chamber")} < {(w.code, w.subject) for w in warnings}


def test_biplane_mass_takes_the_cavity_from_the_frame_whose_epicardium_was_traced(heart):
    views = []
    for view in (View.A4C, View.A2C):
        loop, proposals = heart(view=view, outer=True)
        manual = {Structure.EPICARDIUM: {4: proposals.of(Structure.EPICARDIUM).contours[4]}}
        views.append(measure(loop, proposals, manual=manual).summary)
    assert biplane(*views).lv_mass_g == pytest.approx(views[0].figures.lv_mass_g)
