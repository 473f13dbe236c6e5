from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from echoapp.clinical.agreement import bland_altman, calibration, calibration_error, icc, rank_correlation

# Shrout and Fleiss, Psychological Bulletin 86(2), 1979, Table 2: six targets and four judges.
JUDGES = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)
# Bland and Altman, Lancet 327, 1986: peak flow in l/min, by the Wright meter and the mini Wright meter.
WRIGHT = np.array([494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427], float)
MINI = np.array([512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451], float)


def test_the_icc_is_that_of_shrout_and_fleiss():
    """They give 0.29. The intervals are those of pingouin's `intraclass_corr`."""
    assert astuple(icc(JUDGES)) == pytest.approx((0.2898, 0.0188, 0.7611), abs=1e-4)
    assert astuple(icc(np.column_stack([WRIGHT, MINI]))) == pytest.approx((0.9459, 0.8574, 0.9801), abs=1e-4)


def test_the_icc_counts_a_steady_offset_as_disagreement():
    assert icc(np.column_stack([WRIGHT, WRIGHT])).low == 1
    assert icc(np.column_stack([WRIGHT, WRIGHT + 100])).value < 0.75
    assert icc(np.full((5, 2), 3.0)) is None


def test_bland_and_altman_s_own_example():
    found = bland_altman(WRIGHT, MINI)
    assert (found.bias.value, found.sd) == pytest.approx((-2.1, 38.8), abs=0.05)
    assert (found.bias.low, found.bias.high) == pytest.approx(stats.ttest_rel(WRIGHT, MINI).confidence_interval())
    assert (found.lower_limit.value, found.upper_limit.value) == pytest.approx((-78.1, 73.9), abs=0.05)
    assert found.upper_limit.high - found.upper_limit.value == pytest.approx(2.12 * 16.3, rel=0.02)  # t times their SE


def test_the_same_patients_twice_narrow_no_interval():
    once, twice = bland_altman(WRIGHT, MINI), bland_altman(np.tile(WRIGHT, 2), np.tile(MINI, 2), patients=17)
    assert astuple(twice.bias) == pytest.approx(astuple(once.bias), rel=0.02)
    ratings = np.column_stack([WRIGHT, MINI])
    assert astuple(icc(np.tile(ratings, (2, 1)), patients=17)) == pytest.approx(astuple(icc(ratings)), abs=0.01)


def test_calibration_tells_an_honest_confidence_from_a_boastful_one():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.3, 0.8, 20_000)
    outcome = rng.random(len(chance)) < chance
    assert calibration_error(calibration(chance, outcome)) < 0.01
    assert calibration_error(calibration(chance + 0.2, outcome)) == pytest.approx(0.2, abs=0.01)
    assert calibration(np.full(40, 0.9), np.arange(40) < 10).tolist() == [pytest.approx([0.9, 0.25, 40])]
    assert rank_correlation(np.ones(5), np.arange(5)) is None


def test_three_patients_with_a_large_offset_still_have_an_interval():
    assert np.isfinite(astuple(icc(np.array([[57.0, 61], [56, 62], [54, 63]])))).all()
