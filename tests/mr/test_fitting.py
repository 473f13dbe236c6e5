from dataclasses import replace

import numpy as np
import pytest

from echoapp.errors import InputError
from echoapp.formats import mr as mr_files
from echoapp.geometry.crossing import crossing_faces
from echoapp.geometry.stack import Stack
from echoapp.mr.fitting import locator
from echoapp.mr.fitting.evidence import layers, with_septum, without_oversights
from echoapp.mr.fitting.fit import FitSettings
from echoapp.mr.fitting.fitter import Fitter
from echoapp.mr.fitting.inspection import vertex_profiles
from echoapp.mr.fitting.placing import upright_in
from echoapp.mr.measuring.delineation import Delineation
from echoapp.mr.shape.model import MrModel
from echoapp.mr.shape.untangling import untangled


@pytest.fixture(scope="module")
def model():
    return MrModel.load(None)


@pytest.fixture(scope="module")
def truth(mr_scan):
    return mr_scan.labels(mr_scan.volume(voxel_mm=2), 0)


def delineated(model, fit, stacks):
    return Delineation(anatomy=model.anatomy, fit=fit, stacks=tuple(stacks), chosen=tuple(range(len(stacks))))


def test_the_inspector_s_profiles_point_back_to_the_wall(model, mr_views):
    stacks = [mr_views[0][0]]
    fit = Fitter(model, stacks).fit(FitSettings(modes=50))
    inside = replace(fit, shape_mm=fit.shape_mm - 3 * model.anatomy.normals(fit.shape_mm))
    for one, wall_mm in ((fit, 0), (inside, 3)):
        found = vertex_profiles(model, stacks, one, 0)
        own = found.structures == "lv"
        for criterion in ("learned", "mahalanobis"):
            assert np.median(found.offsets_mm[found.costs[criterion][own].argmin(axis=1)]) == pytest.approx(
                wall_mm, abs=1
            )
    assert found.grey[own, 7].mean() > 1.3 * found.grey[own, 12].mean()  # from blood into muscle


def errors(model, fit, truth):
    return delineated(model, replace(fit, drifts_mm=()), [truth]).errors_mm(truth, model.labels)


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
    fit = Fitter(model, stacks).fit(settings, watcher=lambda share, partial: rounds.append(partial))
    found = errors(model, fit, truth)
    assert len(found) == 5
    assert np.mean(list(found.values())) < 2.5
    assert fit.energy[-1] < fit.energy[0]
    assert [len(partial.energy) for partial in rounds] == list(range(1, len(fit.energy) + 1))
    assert (np.abs(fit.weights) <= 5 * model.bases[settings.basis].sd[: len(fit.weights)]).all()
    lv_ml = delineated(model, fit, stacks).volumes.ml["lv"]
    assert lv_ml == pytest.approx((truth.pixels == model.labels["lv"]).sum() * 8 / 1000, rel=0.12)


def test_a_mirrored_stack_with_no_orientation_fits_as_well(model, mr_views):
    image, labels = (
        Stack(pixels=one.pixels[:, ::-1].copy(), affine=np.diag([*one.spacing_mm, 0])[:3]) for one in mr_views[0]
    )
    fit = Fitter(model, [image]).fit(FitSettings())
    assert errors(model, fit, labels)["lv"] < 1.5


def test_long_axis_views_alone_and_a_volume_can_be_fitted(model, mr_views, mr_scan, truth):
    volume = mr_scan.image(mr_scan.volume(voxel_mm=2.5), np.zeros(1))[0]
    for stacks in ([image for image, _ in mr_views[1:]], [volume]):
        assert errors(model, Fitter(model, stacks).fit(FitSettings()), truth)["lv"] < 2.5


def test_a_placed_model_starts_where_it_was_put(model, mr_views, truth):
    stacks, rounds = [image for image, _ in mr_views], []
    start = Fitter(model, stacks).fit(FitSettings(modes=0)).pose.moved(shift_mm=np.array([5, 0, 3]))
    fit = Fitter(model, stacks, start=start).fit(FitSettings(), watcher=lambda share, partial: rounds.append(partial))
    assert rounds[0].pose is start
    assert errors(model, fit, truth)["lv"] < 1.5
    with pytest.raises(InputError, match="outside the images"):
        Fitter(model, stacks, start=start.moved(shift_mm=1000)).fit(FitSettings())


def test_a_chamber_that_is_not_covered_has_no_volume(model, mr_views):
    stack = mr_views[0][0]
    ventricles = [replace(stack, pixels=stack.pixels[:, :-3])]
    fit = Fitter(model, ventricles).fit(FitSettings())
    volumes = delineated(model, fit, ventricles).volumes
    assert (volumes.ml["la"], volumes.withheld["la"]) == (None, "not covered by the images")
    assert volumes.lv_mass_g == pytest.approx(1.05 * (volumes.ml["epicardium"] - volumes.ml["lv"]))


def test_a_model_placed_where_there_is_no_heart_gives_no_volume(model, mr_views):
    stack = mr_views[0][0]
    noise = [replace(stack, pixels=np.random.default_rng(0).integers(0, 256, stack.pixels.shape))]
    fit = Fitter(model, noise, start=upright_in(model, stack)).fit(FitSettings(criterion="mahalanobis"))
    assert not any(delineated(model, fit, noise).volumes.ml.values())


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
        Fitter(model, [replace(stack, pixels=pixels)]).fit(FitSettings())


def test_breath_hold_shifts_are_found_and_the_labels_follow_them(model, mr_scan):
    image, labels = mr_scan.image(mr_scan.short_axis(), np.zeros(1))
    pixels, true = image.pixels.copy(), labels.pixels.copy()
    for array in (pixels, true):
        array[0, 5] = np.roll(array[0, 5], 4, axis=1)
    shifted = replace(image, pixels=pixels)
    found = delineated(model, Fitter(model, [shifted]).fit(FitSettings()), [shifted])
    drifts = found.drifts_mm(0)
    np.testing.assert_allclose(drifts[5] - drifts[[4, 6]].mean(axis=0), 4 * image.affine[:, 0], atol=1.5)
    ours, theirs = found.labels(0, model.labels)[5] == 3, true[0, 5] == 3
    assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > 0.92


@pytest.mark.parametrize("seed", range(3))
def test_no_surface_crosses_itself_and_the_epicardium_encloses_the_lv(model, seed):
    basis = model.bases["enlarged"]
    shape = model.mean_mm + basis.displacement(0.35 * basis.sd * np.random.default_rng(seed).normal(size=len(basis)))

    def crossings(vertices):
        parts, faces = model.anatomy.split(vertices), model.anatomy.faces
        own = sum(len(crossing_faces(parts[name], faces[name])) for name in faces)
        walls = np.vstack([faces["lv"], faces["epicardium"] + len(parts["lv"])])
        return own + len(crossing_faces(np.vstack([parts["lv"], parts["epicardium"]]), walls))

    mended, tangled = untangled(model.anatomy, shape)
    assert crossings(shape) > 0
    assert (crossings(mended), tangled) == (0, ())
    assert np.median(np.linalg.norm(mended - shape, axis=1)) < 0.1


def test_confidence_is_low_where_no_image_shows_the_surface(model, mr_views):
    stack = mr_views[0][0]
    ventricles = replace(stack, pixels=stack.pixels[:, :-3])
    sure = model.anatomy.split(Fitter(model, [ventricles]).fit(FitSettings()).confidence)
    assert np.median(sure["lv"]) > 0.8
    assert np.median(sure["la"]) < 0.3


def test_of_two_hearts_the_one_that_the_model_was_placed_on_is_fitted(model, mr_views):
    stack = mr_views[0][0]
    both, pose = replace(stack, pixels=np.tile(stack.pixels, 2)), Fitter(model, [stack]).fit(FitSettings()).pose
    for shift in (np.zeros(3), stack.affine[:, 0] * stack.shape[2]):
        fit = Fitter(model, [both], start=pose.moved(shift_mm=shift)).fit(FitSettings())
        assert fit.agreement["lv"] > 0.8


def test_the_fit_of_true_labels_neither_shrinks_the_cavities_nor_thickens_the_wall(model, truth):
    found = delineated(model, Fitter(model, [truth]).fit(FitSettings()), [truth]).labels_on(truth, model.labels)
    for name in ("lv", "rv", "myo"):
        number = model.labels[name]
        assert (found == number).sum() == pytest.approx((truth.pixels == number).sum(), rel=0.03)


def test_a_refit_follows_the_mode_count_without_the_network(model, mr_views, monkeypatch):
    fitter = Fitter(model, [mr_views[0][0]])
    whole = fitter.fit(FitSettings())
    monkeypatch.delattr("echoapp.mr.training.network.log_odds")
    rigid = fitter.refit(whole, FitSettings(modes=0))
    again = fitter.refit(rigid, FitSettings())
    assert (len(rigid.weights), len(again.weights)) == (0, 250)
    assert rigid.agreement["myo"] < whole.agreement["myo"] - 0.05
    assert again.agreement["myo"] == pytest.approx(whole.agreement["myo"], abs=0.02)
    assert len(again.energy_seconds) == len(again.energy)
    assert (np.diff(again.energy_seconds) > 0).all()


def test_a_spoiled_slice_is_bridged_and_has_the_lowest_agreement(model, mr_views, truth):
    image = mr_views[0][0]
    pixels = image.pixels.copy()
    pixels[0, 6] = np.random.default_rng(0).integers(0, 256, image.shape[1:])
    fit = Fitter(model, [replace(image, pixels=pixels)]).fit(FitSettings())
    assert errors(model, fit, truth)["lv"] < 1.5
    (planes,) = fit.plane_agreement
    assert planes[6] < 0.7 < planes[[4, 8]].min()
    assert planes[3:9].argmin() == 3


def test_the_starting_model_is_unbiased_on_real_hearts(model, shared):
    ratios = []
    for path in sorted((shared / "mr/train").glob("patient0?2_frame01.nii.gz")):
        (image,) = mr_files.read_study(path).stacks
        traced = mr_files.read_labels(path.with_name(path.name.replace(".nii", "_gt.nii")), image).pixels
        found = delineated(model, Fitter(model, [image]).fit(FitSettings()), [image]).labels(0, model.labels)
        ratios.append([(found == number).sum() / (traced == number).sum() for number in (1, 2, 3)])
    np.testing.assert_allclose(np.median(ratios, axis=0), 1, atol=0.08)


@pytest.mark.parametrize(("wall", "rv", "refused"), [(0.65, 0.12, False), (0.3, 0.12, True), (0.65, 0, True)])
def test_a_sliver_of_rv_is_enough_beside_a_clear_wall(mr_views, wall, rv, refused):
    sums = {"myo": np.array([[100 * wall, 100]]), "rv": np.array([[100 * rv, 100]])}
    assert locator._lacks_right_heart([sums], [mr_views[0][0]]) == refused


def test_lv_inside_the_rv_counts_as_rv(mr_views):
    odds = np.full((2, 1, 30, 40), -3.0)
    odds[1, 0, 2:28, 2:22] = odds[0, 0, 8:20, 26:36] = 3
    odds[:, 0, 10:20, 8:16] = [[[2]], [[-2]]]
    lv, rv = with_septum(replace(mr_views[0][0], pixels=odds), ["lv", "rv"]).pixels[:, 0] > 0
    assert (lv.sum(), rv.sum()) == (12 * 10, 26 * 20)


def test_a_heart_whose_rv_is_not_seen_is_still_found_by_its_right_atrium(model, mr_views):
    labelled, numbers = mr_views[0][1], model.labels

    def without(*names):
        return replace(labelled, pixels=labelled.pixels * ~np.isin(labelled.pixels, [numbers[n] for n in names]))

    assert Fitter(model, [without("rv")]).fit(FitSettings()).agreement["lv"] > 0.9
    with pytest.raises(InputError, match="no heart"):
        Fitter(model, [without("rv", "ra")]).fit(FitSettings())


def test_a_lone_view_always_counts_against_a_ventricle_that_it_hardly_shows(model, mr_scan):
    grid, names = mr_scan.labels(mr_scan.volume(voxel_mm=4), 0), list(model.anatomy.faces)
    shape = model.mean_mm - model.mean_mm.mean(axis=0) + grid.to_mm(np.array(grid.shape[::-1]) / 2)
    blind = replace(grid, pixels=np.full((len(names), *grid.shape), -4, np.float32))
    seeing = replace(grid, pixels=np.array([8 * inside - 4 for _, inside in layers(model.anatomy, shape, blind)], "f4"))
    alone = dict(zip(names, without_oversights(model.anatomy, shape, [blind], held=["rv"])[0].pixels, strict=True))
    assert (alone["rv"] == -4).all() and not alone["ra"].any()
    assert not without_oversights(model.anatomy, shape, [blind, seeing], held=["rv"])[0].pixels.any()
