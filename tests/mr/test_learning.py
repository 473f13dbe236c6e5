from dataclasses import replace

import numpy as np
import pytest

from echoapp.errors import InputError
from echoapp.learning.rounds import Outcome
from echoapp.learning.steps import finish
from echoapp.mr.fitting.fit import FitSettings
from echoapp.mr.fitting.fitter import Fitter
from echoapp.mr.shape.enlargement import Enlargement
from echoapp.mr.shape.model import MrModel
from echoapp.mr.structures import with_all_tissues
from echoapp.mr.training import building, self_training
from echoapp.mr.training.subjects import Subject

LABELS = {"lv": 1, "myo": 2, "rv": 4}
FEW_MODES = Enlargement(modes=40)


@pytest.fixture(scope="module")
def start():
    return MrModel.load(None)


@pytest.fixture(scope="module")
def subject(mr_views):
    """Traced with other numbers than the starting model's, and without atria."""
    image, labelled = mr_views[0]
    numbers = np.array([0, LABELS["rv"], LABELS["myo"], LABELS["lv"], 0, 0], np.uint8)
    return Subject(name="one", labelled=replace(labelled, pixels=numbers[labelled.pixels]), images=[image])


@pytest.fixture(scope="module")
def built(subject):
    return building.build([subject], LABELS, enlargement=FEW_MODES, effort=0.05)


@pytest.fixture(scope="module")
def noise(subject):
    image = subject.images[0]
    return replace(image, pixels=np.random.default_rng(0).integers(0, 256, image.pixels.shape))


def test_one_subject_is_added_to_the_starting_shapes_and_the_atria_stay(start, built, mr_views):
    assert built.labels == LABELS | {"la": 5, "ra": 6}
    assert (built.subjects, len(built.bases["standard"])) == (start.subjects + 1, start.subjects)
    before, after = (np.square(model.bases["standard"].sd).sum() for model in (start, built))
    assert after == pytest.approx(before, rel=0.1)
    assert min(Fitter(built, [image for image, _ in mr_views]).fit(FitSettings()).agreement.values()) > 0.75


def test_a_model_file_does_not_grow_with_pictures(start, built):
    sizes = [{name: array.shape[1:] for name, array in model.packed().arrays.items()} for model in (start, built)]
    assert sizes[0] == sizes[1]


def test_the_papers_basis_is_the_subjects_alone(subject):
    image, labelled = (replace(one, affine=one.affine * (1.2, 1, 1, 1)) for one in (*subject.images, subject.labelled))
    subjects = [subject, Subject(name="wider", labelled=labelled, images=[image])]
    model = building.build(subjects, LABELS, enlargement=FEW_MODES, effort=0.01, subjects_only=True)
    assert (model.labels, model.subjects, len(model.bases["standard"])) == (LABELS, 2, 1)
    with pytest.raises(InputError, match="needs 2 to"):
        building.build([subject], LABELS, enlargement=FEW_MODES, subjects_only=True)


def test_missing_tissues_get_free_numbers():
    assert with_all_tissues({"lv": 254, "rv": 1}) == {"lv": 254, "rv": 1, "la": 255, "ra": 2, "myo": 3}


def test_a_round_learns_from_hearts_alone_and_leaves_the_shapes(built, subject, noise):
    steps = self_training.self_training_steps(
        built, [subject], [[noise], subject.images], index=0, labels=LABELS, effort=0.02
    )
    done = finish(steps)
    assert (done.outcome, done.learned_from, done.settled) == (Outcome.KEPT, (1,), True)
    assert not np.array_equal(done.model.network["network.maps.weight"], built.network["network.maps.weight"])
    np.testing.assert_array_equal(done.model.mean_mm, built.mean_mm)


def test_a_round_that_drifts_is_dropped(start, subject, monkeypatch):
    def without_rv(weights, *_, **__):
        yield 0
        bias = weights["network.maps.bias"].copy()
        bias[16:20] -= 30
        return weights | {"network.maps.bias": bias}

    monkeypatch.setattr(self_training, "tuning", without_rv)
    done = finish(self_training.self_training_steps(start, [], [subject.images], index=0))
    assert (done.outcome, done.model, done.settled) == (Outcome.DRIFTED, start, True)


def test_a_build_with_nothing_to_learn_from_is_refused(noise):
    with pytest.raises(InputError, match="no untraced study was fitted well enough"):
        building.build([], LABELS, enlargement=FEW_MODES, untraced=[[noise]])
