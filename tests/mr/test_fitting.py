from dataclasses import replace

import numpy as np
import pytest

from echoapp.errors import InputError
from echoapp.geometry.stack import Stack
from echoapp.mr import fitting, measurements
from echoapp.mr.fit import FitSettings
from echoapp.mr.model import MrModel
from echoapp.mr.placing import upright_in


@pytest.fixture(scope="module")
def model():
    return MrModel.load(None)


@pytest.fixture(scope="module")
def truth(mr_scan):
    return mr_scan.labels(mr_scan.volume(voxel_mm=2), 0)


def errors(model, fit, truth):
    return measurements.errors_mm(model.anatomy, fit.shape_mm, truth, model.labels)


@pytest.mark.parametrize(
    "settings",
    [
        FitSettings(),
        FitSettings(criterion="mahalanobis", optimizer="annealing"),
        FitSettings(criterion="mahalanobis", optimizer="cg", basis="standard", modes=20),
        FitSettings(criterion="nmi", optimizer="simplex", modes=24),
    ],
)
def test_all_five_structures_are_fitted_to_short_and_long_axis_views(model, mr_views, mr_scan, truth, settings):
    stacks, rounds = [image for image, _ in mr_views], []
    fit = fitting.fit(model, stacks, settings, watcher=lambda share, partial: rounds.append(partial))
    found = errors(model, fit, truth)
    assert len(found) == 5
    assert np.mean(list(found.values())) < 2.3
    assert fit.energy[-1] < fit.energy[0]
    assert [len(partial.energy) for partial in rounds] == list(range(1, len(fit.energy) + 1))
    assert (np.abs(fit.weights) <= 5 * model.bases[settings.basis].sd[: len(fit.weights)]).all()
    lv_ml = measurements.volumes(model.anatomy, fit, stacks).ml["lv"]
    assert lv_ml == pytest.approx((truth.pixels == model.labels["lv"]).sum() * 8 / 1000, rel=0.12)


def test_a_mirrored_stack_with_no_orientation_fits_as_well(model, mr_views):
    image, labels = (
        Stack(pixels=one.pixels[:, ::-1].copy(), affine=np.diag([*one.spacing_mm, 0])[:3]) for one in mr_views[0]
    )
    fit = fitting.fit(model, [image], FitSettings())
    assert errors(model, fit, labels)["lv"] < 1.5


def test_long_axis_views_alone_and_a_volume_can_be_fitted(model, mr_views, mr_scan, truth):
    volume = mr_scan.image(mr_scan.volume(voxel_mm=2.5), np.zeros(1))[0]
    for stacks in ([image for image, _ in mr_views[1:]], [volume]):
        assert errors(model, fitting.fit(model, stacks, FitSettings()), truth)["lv"] < 2.5


def test_a_placed_model_starts_where_it_was_put(model, mr_views, truth):
    stacks, rounds = [image for image, _ in mr_views], []
    start = fitting.fit(model, stacks, FitSettings(modes=0)).pose.moved(shift_mm=np.array([5, 0, 3]))
    fit = fitting.fit(model, stacks, FitSettings(), start=start, watcher=lambda share, partial: rounds.append(partial))
    assert rounds[0].pose is start
    assert errors(model, fit, truth)["lv"] < 1.5
    with pytest.raises(InputError, match="outside the images"):
        fitting.fit(model, stacks, FitSettings(), start=start.moved(shift_mm=1000))


def test_a_chamber_that_is_not_covered_has_no_volume(model, mr_views):
    stack = mr_views[0][0]
    ventricles = [replace(stack, pixels=stack.pixels[:, :-3])]
    fit = fitting.fit(model, ventricles, FitSettings())
    volumes = measurements.volumes(model.anatomy, fit, ventricles)
    assert (volumes.ml["la"], volumes.withheld["la"]) == (None, "not covered by the images")
    assert volumes.lv_mass_g == pytest.approx(1.05 * (volumes.ml["epicardium"] - volumes.ml["lv"]))


def test_a_model_placed_where_there_is_no_heart_gives_no_volume(model, mr_views):
    stack = mr_views[0][0]
    noise = [replace(stack, pixels=np.random.default_rng(0).integers(0, 256, stack.pixels.shape))]
    fit = fitting.fit(model, noise, FitSettings(criterion="mahalanobis"), start=upright_in(model, stack))
    assert not any(measurements.volumes(model.anatomy, fit, noise).ml.values())


@pytest.mark.parametrize("kind", ["blank", "noise", "ball", "corner"])
def test_an_image_with_no_heart_is_refused(model, mr_views, kind):
    stack = mr_views[0][0]
    z, y, x = np.indices(stack.shape)
    noise = np.random.default_rng(0).integers(0, 256, stack.pixels.shape)
    pixels = {
        "blank": 0 * noise,
        "noise": noise,
        "ball": noise / 20 + 200 * (np.hypot(np.hypot(x - 64, y - 64), 6 * (z - 6)) < 25),
        "corner": np.tile(stack.pixels[..., -24:, :24], (1, 1, 4, 4)),
    }[kind]
    with pytest.raises(InputError, match="no heart"):
        fitting.fit(model, [replace(stack, pixels=pixels)], FitSettings())
