"""Folders of volume files: which of them are one heart, and which are a training set."""

import hashlib
import shutil
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from echoapp.errors import InputError
from echoapp.formats.mr import read_labels, read_study, stored_study, write_stack
from echoapp.formats.survey import MrSource, survey
from echoapp.mr.training.subjects import read_subjects, read_untraced
from echoapp.phantom.mr import LABELS


@pytest.fixture(scope="module")
def cine(mr_cine):
    return replace(read_study(mr_cine / "short.nii").stacks[0], grid=None)


def test_of_a_cine_with_stills_of_itself_the_cine_alone_is_fitted(cine, tmp_path):
    for name, phases in (("a_frame01", [0]), ("a_frame05", [4]), ("b_4d", slice(None))):
        write_stack(tmp_path / f"{name}.nii", replace(cine, pixels=cine.pixels[phases]))
    study, found = read_study(tmp_path), survey(tmp_path)
    assert (study.stacks[0].name, study.chosen, len(study.warnings)) == ("b_4d", (0,), 2)
    assert (found.studies, len(found.skipped)) == ([MrSource(tmp_path / "b_4d.nii")], 2)


def test_two_hearts_are_refused_but_open_as_an_old_project_stored_them(mr_views, tmp_path):
    image, digest = mr_views[0][0], hashlib.sha256()
    for name in ("a", "b"):
        write_stack(tmp_path / f"{name}.nii", image)
        digest.update(image.pixels.tobytes() + (image.affine.round(2) + 0.0).tobytes())
    with pytest.raises(InputError, match=r"a\.nii and b\.nii are not views of one heart"):
        read_study(tmp_path)
    images = stored_study(tmp_path, None, digest.hexdigest()).images
    write_stack(tmp_path / "c.nii", image)
    assert [stack.series for stack in read_study(tmp_path, None, images, as_stored=True).stacks] == ["a.nii", "b.nii"]


def test_views_are_fitted_together_only_at_the_same_phases_of_the_same_heart(mr_views, tmp_path):
    (short, _), (four, _), (two, _) = mr_views
    noise = np.random.default_rng(0).permuted(two.pixels)
    for name, stack in (("sa_ED", short), ("4ch_ED", four), ("4ch_ES", four), ("other", replace(two, pixels=noise))):
        write_stack(tmp_path / f"{name}.nii", stack)
    study = read_study(tmp_path)
    assert [study.stacks[index].name for index in study.chosen] == ["sa_ED", "4ch_ED"]
    assert [warning.subject for warning in study.warnings] == ["series 4ch_ES", "series other"]


def test_each_patients_views_in_one_folder_are_a_study(mr_views, tmp_path):
    for patient in ("patient1", "patient2"):
        for view, (image, _) in zip(("sa", "la"), mr_views, strict=False):
            write_stack(tmp_path / f"{patient}_{view}.nii", image)
    sources = survey(tmp_path).studies
    assert [source.only for source in sources] == [(f"patient{n}_la.nii", f"patient{n}_sa.nii") for n in (1, 2)]
    assert read_study(tmp_path, None, sources[1].only).chosen == (0, 1)


def test_one_file_a_slice(cine, tmp_path):
    for plane in range(cine.shape[0]):
        affine = np.column_stack([cine.affine[:, :2], 6 * cine.normal, cine.to_mm(np.array([0, 0, plane]))])
        write_stack(tmp_path / f"s{plane * 7 % 23}.nii", replace(cine, pixels=cine.pixels[:, [plane]], affine=affine))
    (stack,) = read_study(tmp_path).stacks
    np.testing.assert_array_equal(stack.pixels, cine.pixels)
    assert stack.matches(cine)
    names = tuple(sorted(path.name for path in tmp_path.iterdir()))
    assert survey(tmp_path).studies == [MrSource(tmp_path, only=names)]
    (tmp_path / "s21.nii").unlink()
    gapped = read_study(tmp_path)
    assert (gapped.chosen, [warning.code for warning in gapped.warnings]) == ((0, 1), ["slices_missing"])


@pytest.mark.parametrize(
    "change",
    [
        lambda image: sitk.Flip(image, [True, False, True]),
        lambda image: sitk.PermuteAxes(image, [1, 2, 0]),
        lambda image: image[3:-2, 1:, :],
        lambda image: sitk.Expand(image, [3, 3, 1], sitk.sitkNearestNeighbor),
        lambda image: sitk.GetImageFromArray(sitk.GetArrayFromImage(image).astype(np.float32)),
    ],
)
def test_labels_are_placed_by_their_geometry(mr_views, tmp_path, change):
    image, labels = mr_views[0]
    inner = np.zeros_like(labels.pixels)
    inner[..., 4:-4, 4:-4] = labels.pixels[..., 4:-4, 4:-4]
    write_stack(tmp_path / "a.nii", replace(labels, pixels=inner))
    sitk.WriteImage(change(sitk.ReadImage(tmp_path / "a.nii")), tmp_path / "b.nrrd")
    np.testing.assert_array_equal(read_labels(tmp_path / "b.nrrd", image).pixels, inner)


def test_labels_at_two_phases_of_a_cine_are_two_subjects(mr_views, tmp_path):
    image, labels = mr_views[0]
    phases = np.arange(4, dtype=np.uint8)[:, None, None, None]
    write_stack(tmp_path / "A/A_sa.nii", replace(image, pixels=image.pixels // 2 + phases))
    write_stack(tmp_path / "A/A_sa_gt.nii", replace(labels, pixels=labels.pixels * (phases % 2)))
    for name, stack in zip(("A_la", "A_la_gt", "A_4d"), (*mr_views[1], image), strict=True):
        write_stack(tmp_path / f"A/{name}.nii", stack)
    subjects = read_subjects(tmp_path, labels=LABELS, skipped=(skipped := []))
    for phase, subject in zip((1, 3), subjects, strict=True):
        np.testing.assert_array_equal(subject.images[0].pixels, image.pixels // 2 + phase)
        np.testing.assert_array_equal(subject.labelled.pixels, labels.pixels)
    assert [line.split(": ")[1] for line in skipped] == [
        "it has no label file",
        "1 planes are too few to give a heart's shape",
    ]


@pytest.mark.parametrize("other", ["rv", "myo"])
def test_a_wrong_label_map_is_refused_with_the_numbers(mr_views, tmp_path, other):
    write_stack(tmp_path / "a_gt.nii", mr_views[0][1])
    with pytest.raises(InputError, match=rf"label {LABELS[other]} is no left ventricular cavity.*holds labels \d"):
        read_subjects(tmp_path, labels=dict(LABELS) | {"lv": LABELS[other], other: LABELS["lv"]}, skipped=[])


def test_untraced_studies_are_read_at_a_few_phases(mr_cine, tmp_path):
    shutil.copytree(mr_cine, tmp_path / "a")
    (tmp_path / "notes.txt").write_text("text")
    ((short, four),) = read_untraced(tmp_path, skipped := [])
    assert (len(short.pixels), four.shape[0], skipped) == (6, 1, [f"{tmp_path / 'notes.txt'}: this is no image"])
