import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echoapp.geometry import contour as contours
from echoapp.geometry import masks
from echoapp.phantom.echo import EchoScan

seeds = st.integers(0, 10_000)


def simulated(seed, turn=0.0):
    points = EchoScan.random(np.random.default_rng(seed)).contour_mm(seed % 10 / 10)
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    return (points - points.mean(axis=0)) @ rotation * 2 + 200


@given(seeds)
def test_a_contour_does_not_depend_on_the_direction_it_was_drawn_in(seed):
    wall = contours.smoothed(simulated(seed))
    contour = contours.from_wall(wall)
    np.testing.assert_allclose(contours.from_wall(wall[::-1]), contour)
    assert contour.shape == (41, 2)
    assert contours.signed_area(contour) > 0
    steps = np.diff(contours.arc_length(contour))
    assert steps[:20].std() < 0.05 * steps.mean() > steps[20:].std()


def test_a_contour_through_landmarks_meets_them_in_either_order():
    clicks = np.array([[30.0, 100], [50, 10], [70, 100]])
    for order in (clicks, clicks[::-1]):
        np.testing.assert_allclose(contours.through_landmarks(*order)[contours.LANDMARKS], clicks, atol=0.3)


def test_dragging_moves_the_neighbours_less_and_the_far_wall_not_at_all():
    contour = simulated(1)
    moved = np.linalg.norm(contours.dragged(contour, 10, np.array([6.0, 0])) - contour, axis=1)
    assert moved[10] == pytest.approx(6)
    assert (np.diff(moved[10:20]) < 0).all()
    assert moved[30:].max() < 1e-6


def test_rasterising_takes_exactly_the_pixel_centres_inside():
    expected = np.zeros((6, 8), bool)
    expected[2:5, :4] = True
    square = np.array([[-3, 1.5], [3.9, 1.5], [3.9, 4.1], [-3, 4.1]])
    np.testing.assert_array_equal(masks.rasterise(square, (6, 8)), expected)
    np.testing.assert_array_equal(masks.rasterise(square[::-1], (6, 8)), expected)


@given(seeds, st.floats(0, 6.28), st.sampled_from([1.0, 0.5]))
def test_a_cavity_mask_gives_back_its_contour_at_any_turn_and_pixel_shape(seed, turn, height):
    contour = simulated(seed, turn) / (1, height)
    found = masks.contour_of(masks.rasterise(contour, (800, 400)), (1, height))
    assert contours.mean_distance(found, contour) < 0.7
    assert np.linalg.norm((found - contour)[[0, -1]] * (1, height), axis=1).max() < 5


def test_an_empty_mask_has_no_contour():
    assert masks.contour_of(np.zeros((50, 50), bool)) is None
