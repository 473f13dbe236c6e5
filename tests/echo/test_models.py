import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from echoapp.clinical.structures import ECHO_STRUCTURES, Structure
from echoapp.echo.measuring.comparison import difference
from echoapp.echo.models import confidence, methods, tracings
from echoapp.echo.models.examples import OUTER_STRUCTURES, Examples
from echoapp.echo.models.nesting import nested, yielding
from echoapp.echo.models.provenance import Provenance
from echoapp.echo.models.simulated import example_of
from echoapp.echo.models.untraced import Untraced
from echoapp.errors import InputError
from echoapp.formats.model_file import ModelFile
from echoapp.geometry import contour as contours

# The commit that shipped a model of each format, and where release 0.2.1 put five points in that model's first frame.
OLD_MODELS = {
    "b708644": [[53.1, 133.84], [57.38, 73.07], [88.07, 28.06], [119.34, 78.83], [104.97, 142.63]],
    "891e2d1": [[53.05, 133.83], [57.29, 73.03], [88.01, 27.99], [119.39, 78.72], [105.01, 142.54]],
}


@pytest.fixture(scope="module")
def frames(scan):
    return Examples.join([example_of(scan, phase, ECHO_STRUCTURES) for phase in (0, 0.2, scan.heart.systole)])


@pytest.fixture(scope="module")
def thick_walled(frames):
    """As by a reader who draws the epicardium five pixels further out, and traces no cavity in the last frame."""
    epicardium = frames.of(Structure.EPICARDIUM).copy()
    epicardium[:, 2:-2] += 5 * contours.normals(epicardium)[:, 2:-2]
    cavities = frames.contours.copy()
    cavities[-1] = np.nan
    return Examples(frames.scans, cavities, {Structure.EPICARDIUM: epicardium})


def quickly_trained(traced):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("echoapp.echo.dense.model.STEPS", (2, 6))
        patch.setattr("echoapp.echo.dense.outer.STEPS", 50)
        return methods.train(traced)


@pytest.fixture(scope="module")
def model(thick_walled):
    return quickly_trained(thick_walled[np.array([0, 2])])


def crossings(one, other):
    """How many pairs of segments cross, each strictly inside the other."""

    def sides(line, points):
        step, offset = np.diff(line, axis=0)[:, None], points - line[:-1, None]
        return np.sign((step[..., 0] * offset[..., 1] - step[..., 1] * offset[..., 0]).round(9))

    first, second = sides(one, other), sides(other, one)
    return int(((first[:, :-1] * first[:, 1:] < 0) & (second[:, :-1] * second[:, 1:] < 0).T).sum())


def test_the_starting_model_proposes_all_three_structures_on_shared_hinges(frames):
    found = methods.load(None).detect(frames.scans, structures=ECHO_STRUCTURES)
    for structure in ECHO_STRUCTURES:
        pairs = zip(found.of(structure).contours, frames.of(structure), strict=True)
        assert np.mean([difference(*pair).dice for pair in pairs]) > 0.85
        assert confidence.of_frames(found.of(structure), structure).mean() > 0.5
    np.testing.assert_array_equal(found.of(Structure.EPICARDIUM).contours[:, [0, -1]], found.contours[:, [0, -1]])
    np.testing.assert_array_equal(found.of(Structure.LA).contours[:, [-1, 0]], found.contours[:, [0, -1]])


@given(st.integers(0, 95), st.integers(0, 2**31))
def test_nested_structures_never_cross_however_wrong_they_were(frame, seed):
    true, rng = methods.simulated_frames()[np.array([frame])], np.random.default_rng(seed)
    cavity, wrong = true.contours[0], {}
    for structure in OUTER_STRUCTURES:
        if true.has(structure)[0]:
            contour = true.of(structure)[0]
            for index in rng.integers(41, size=3):
                contour = contours.dragged(contour, index, rng.normal(0, 7, 2))
            wrong[structure] = contour
    lines = [cavity, *nested(cavity, wrong).values()]
    assert [crossings(one, other) for at, one in enumerate(lines) for other in lines[:at]] in ([0], [0, 0, 0])


def test_a_proposed_cavity_yields_to_a_traced_epicardium():
    true = methods.simulated_frames()[np.array([0])]
    epicardium, wrong = true.of(Structure.EPICARDIUM)[0], contours.dragged(true.contours[0] + 1, 30, np.array([15, 0]))
    cavity = yielding(wrong, {Structure.EPICARDIUM: epicardium})
    assert crossings(wrong, epicardium) > crossings(cavity, epicardium) == 0
    np.testing.assert_allclose(cavity[[0, -1]], epicardium[[0, -1]])


def test_one_structure_is_learned_on_its_own_and_leaves_the_cavity_as_it_would_be(model, thick_walled, frames):
    unseen, start = thick_walled[1:2], methods.load(None)
    before, after = (tracings.distances_px(one, unseen, Structure.EPICARDIUM)[0] for one in (start, model))
    assert after < 0.6 * before
    assert (
        tracings.distances_px(model, frames, Structure.LA).mean()
        < tracings.distances_px(start, frames, Structure.LA).mean() + 1
    )
    assert model.provenance.traced == {Structure.LV: 1, Structure.EPICARDIUM: 2}
    assert tracings.not_taught(model.provenance, thick_walled).tolist() == [False, True, False]
    alone = quickly_trained(replace(thick_walled[:1], outer={}))
    np.testing.assert_array_equal(alone.detect(frames.scans).contours, model.detect(frames.scans).contours)


def test_a_model_file_holds_no_pictures_and_changes_no_result(model, frames, tmp_path):
    file = methods.packed(model)
    file.write(tmp_path / "model")
    read = ModelFile.read(tmp_path / "model", kind="echo")
    assert all(array.dtype == np.float32 and array.shape[-2:] != (160, 192) for array in read.arrays.values())
    again = methods.load(tmp_path / "model")
    assert read.digest == file.digest == methods.packed(again).digest != methods.packed(methods.load(None)).digest
    assert Provenance.of(read) == model.provenance
    ours, theirs = (one.detect(frames.scans, structures=ECHO_STRUCTURES) for one in (model, again))
    for structure in ECHO_STRUCTURES:
        np.testing.assert_array_equal(ours.of(structure).contours, theirs.of(structure).contours)
        np.testing.assert_array_equal(ours.of(structure).uncertainty, theirs.of(structure).uncertainty)


def test_with_nothing_traced_training_gives_the_starting_model_under_its_own_name():
    shipped = ModelFile.read(methods.STARTING_MODEL, kind="echo")
    assert methods.packed(methods.train(Examples.empty())).digest == shipped.digest


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("commit", OLD_MODELS)
def test_older_models_give_the_contours_that_they_gave_and_lose_their_pictures(commit):
    command = ["git", "show", f"{commit}:resources/echo_start.safetensors"]
    if not (content := subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=False).stdout):
        pytest.skip("this checkout has no history")
    scan = safetensors.numpy.load(content)["traced.scans"][:1]
    file = ModelFile.from_bytes(content, kind="echo")
    stripped = file.to_bytes()
    assert scan.tobytes() in content
    assert scan.tobytes() not in stripped
    again = ModelFile.from_bytes(stripped, kind="echo")
    assert (again.digest, Provenance.of(again).traced_frames) == (file.digest, 96)
    found = methods.unpacked(again).detect(scan, structures=ECHO_STRUCTURES)
    np.testing.assert_allclose(found.contours[0, ::10], OLD_MODELS[commit], atol=0.02)


@pytest.mark.parametrize(
    "damage",
    [
        {"refiner": {"name": "refiner", "raster": {"rows": 10**6, "columns": 64}, "extent": None}},
        {"learned": {"visits": 3}},
    ],
)
def test_a_damaged_description_is_refused(model, damage, tmp_path):
    file = methods.packed(model)
    replace(file, details=file.details | damage).write(tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        methods.load(tmp_path / "model")


def test_examples_and_untraced_loops_come_back_from_their_arrays(frames, thick_walled):
    joined = Examples.join([thick_walled, replace(frames, patients=np.array([4, 4, 7]))])
    again = Examples.from_arrays(joined.to_arrays())
    assert [again.has(structure).tolist() for structure in ECHO_STRUCTURES] == [
        [True, True, False, True, True, True],
        [True] * 6,
        [False] * 3 + [True] * 3,
    ]
    assert again.patients[3:].tolist() == [4, 4, 7]
    kept = Untraced.of(np.arange(51, dtype=np.uint8)[:, None, None])
    assert Untraced.from_arrays(kept.to_arrays()).scans.ravel().tolist() == [0, 10, 20, 30, 40, 50]
