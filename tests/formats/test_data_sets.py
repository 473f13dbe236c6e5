"""Echo masks and training folders, as their authors ship them."""

import json
from dataclasses import replace

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from echoapp.clinical.structures import ECHO_STRUCTURES, Structure
from echoapp.echo.loops.labelled import read_labelled
from echoapp.errors import InputError
from echoapp.formats import folders, volumes
from echoapp.formats.echo_masks import masks_of, read_labels, write_mask
from echoapp.formats.label_map import ECHO_LABELS
from echoapp.formats.survey import survey
from echoapp.geometry.contour import mean_distance, resample


@pytest.fixture(scope="module")
def lines(scan):
    return {structure: 0.8 * scan.to_pixels(scan.contour_mm(0, structure), rows=300) for structure in ECHO_STRUCTURES}


@pytest.fixture
def still(loop, lines, tmp_path):
    """With `a.nii`, and its three structures in `a_gt.nii`."""
    volumes.write_cine(tmp_path / "a.nii", replace(loop[0], frames=loop[0].frames[2:3]))
    write_mask(tmp_path / "a_gt.nii", [lines], cine := volumes.read_cine(tmp_path / "a.nii"))
    return cine


@pytest.mark.parametrize(
    ("image", "labels"),
    [
        ("p1/p1_frame01.nii.gz", "p1/p1_frame01_gt.nii.gz"),
        ("a.PNG", "A_Mask.png"),
        ("a.dcm", "a-LABEL.nii"),
        ("a.nrrd", "a.seg.nrrd"),
        ("a_image.mha", "a_segmentation.mha"),
        ("imagesTr/case_001_0000.nii.gz", "labelsTr/case_001.nii.gz"),
        ("Images/a.jpg", "Masks/a.png"),
        ("images/train/a.png", "masks/train/a_mask.png"),
        ("train_images/a.png", "train_masks/a.png"),
    ],
)
def test_layouts(tmp_path, image, labels):
    image, labels = tmp_path / image, tmp_path / labels
    for path in (image, labels, bare := image.with_name("bare.png"), notes := tmp_path / "notes.txt"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("text")
    assert folders.labelled_pairs(tmp_path, skipped := []) == [(image, labels)]
    assert skipped == [f"{notes}: this is no image", f"{bare}: it has no label file"]
    assert (folders.labels_of(image), folders.image_of(labels), folders.labels_of(bare)) == (labels, image, None)
    assert survey(tmp_path).labels == {image: labels}


def test_all_structures_come_back_and_share_their_hinges(still, lines, tmp_path):
    write_mask(tmp_path / "b.nii", [{name: resample(line, 173) for name, line in lines.items()}], still)
    found = read_labels(tmp_path / "b.nii", still, ECHO_LABELS)[0].contours_px
    for structure in ECHO_STRUCTURES:
        assert found[structure].shape == (41, 2)
        assert mean_distance(found[structure], lines[structure]) < 0.8
    np.testing.assert_array_equal(found[Structure.EPICARDIUM][[0, -1]], found[Structure.LV][[0, -1]])
    np.testing.assert_array_equal(found[Structure.LA][[-1, 0]], found[Structure.LV][[0, -1]])
    assert list(read_labels(tmp_path / "b.nii", still)[0].contours_px) == [Structure.LV]


@pytest.mark.parametrize(
    ("name", "change", "cavity"),
    [
        ("b.nii", lambda mask: sitk.Flip(mask, [False, True, False]), 1),
        ("b.mha", lambda mask: sitk.Flip(mask[:, :, 0], [True, False]), 1),
        ("b.mha", lambda mask: sitk.PermuteAxes(mask, [1, 0, 2]), 1),
        ("b.nrrd", lambda mask: mask[9:-5, 4:, :], 1),
        ("b.nii", lambda mask: sitk.GetImageFromArray(sitk.GetArrayFromImage(mask) * 1.0), 1),
        ("b.png", lambda mask: (mask[:, :, 0] != 1) * 255, 1),
        ("b.png", lambda mask: mask[:, :, 0] * 85, 85),
        ("b.nii", lambda mask: sitk.ChangeLabel(mask, {1: 2, 2: 1}), 2),
    ],
)
def test_a_mask_saved_otherwise_gives_the_same_cavity(still, tmp_path, name, change, cavity):
    sitk.WriteImage(change(sitk.ReadImage(tmp_path / "a_gt.nii")), tmp_path / name)
    clean, found = read_labels(tmp_path / "a_gt.nii", still), read_labels(tmp_path / name, still, {"lv": cavity})
    np.testing.assert_allclose(found[0].contours_px[Structure.LV], clean[0].contours_px[Structure.LV])


@pytest.mark.parametrize("number", [2, 3])
def test_the_wall_or_the_atrium_is_not_taken_for_the_cavity(still, tmp_path, number):
    with pytest.raises(InputError, match=rf"label {number} is no left ventricular cavity.*holds labels 1, 2, 3"):
        read_labels(tmp_path / "a_gt.nii", still, {"lv": number})


def test_a_mask_in_one_colour_is_the_cavity(still, lines, tmp_path):
    Image.fromarray(masks_of([lines[Structure.LV]], still)[0, ..., None] * np.uint8([255, 0, 0])).save(
        tmp_path / "b.png"
    )
    assert mean_distance(read_labels(tmp_path / "b.png", still)[0].contours_px[Structure.LV], lines[Structure.LV]) < 0.8


def test_our_own_proposals_never_become_tracings(loop, lines, tmp_path):
    volumes.write_cine(tmp_path / "a.nii", cine := replace(loop[0], frames=loop[0].frames[:4]))
    contour, outline = lines[Structure.LV], resample(lines[Structure.LV], 90)
    frames = [
        {"contour_px": contour.tolist(), "confidence": 0.9},
        {"contour_px": contour.tolist(), "origin": "proposed"},
        {"contour_px": contour.tolist(), "origin": "traced", "outline_px": outline.tolist()},
        {"contour_px": None, "origin": "proposed", "la_origin": "approved", "la_px": lines[Structure.LA].tolist()},
    ]
    (tmp_path / "a.json").write_text(json.dumps({"frames": frames}))
    found = read_labels(tmp_path / "a.json", cine)
    assert [list(one.drawn_px) for one in found.values()] == [[], [], [Structure.LV], [Structure.LA]]
    np.testing.assert_array_equal(found[2].outlines_px[Structure.LV], outline)
    write_mask(tmp_path / "a_seg.nii.gz", [contour, contour + 3, outline, None], cine)  # frame 1 was corrected
    (labelled,) = read_labelled(tmp_path, skipped=(skipped := []))
    assert (list(labelled.frames), len(skipped), survey(tmp_path).labels) == ([1, 2], 1, {})


def test_correcting_the_cavity_in_our_mask_does_not_approve_the_rest(still, lines, tmp_path):
    frame = {"contour_px": lines[Structure.LV].tolist(), "epicardium_px": lines[Structure.EPICARDIUM].tolist()}
    (tmp_path / "a.json").write_text(json.dumps({"frames": [frame | {"origin": "proposed"}]}))
    mask = masks_of([{name: lines[name] for name in (Structure.LV, Structure.EPICARDIUM)}], still)
    top = mask[:, : round(lines[Structure.LV][20, 1]) + 6]
    top[top == 1] = 2
    volumes.write_bytes(tmp_path / "a_seg.nii", mask, still.grid)
    assert list(read_labels(tmp_path / "a_seg.nii", still, ECHO_LABELS)[0].drawn_px) == [Structure.LV]


def test_nothing_is_skipped_without_a_word(still, tmp_path):
    for name in ("a_mask.nii", "empty.nii", "empty_gt.nii", "lone_gt.nii"):
        volumes.write_cine(tmp_path / name, replace(still, frames=still.frames * (name == "empty.nii")))
    (labelled,) = read_labelled(tmp_path, ECHO_LABELS, skipped=(skipped := []))
    assert all(labelled.examples.has(structure).all() for structure in ECHO_STRUCTURES)
    assert [line.removeprefix(str(tmp_path))[1:] for line in skipped] == [
        "a_mask.nii: a.nii takes its labels from a_gt.nii",
        "empty_gt.nii: this mask is empty",
        "lone_gt.nii: there is no image beside these labels",
    ]


def test_a_folder_may_be_empty_only_if_asked(tmp_path):
    assert list(read_labelled(tmp_path, skipped=[], may_be_empty=True)) == []
    with pytest.raises(InputError, match="no labels were found"):
        list(read_labelled(tmp_path, skipped=[]))


@pytest.mark.parametrize(("beside", "is_ours"), [({"ConversionSoftware": "dcm2niix"}, False), ({"frames": []}, True)])
def test_a_converters_sidecar_does_not_make_a_mask_our_own_result(tmp_path, beside, is_ours):
    (tmp_path / "sax.json").write_text(json.dumps(beside))
    assert folders.is_own_result(tmp_path / "sax_seg.nii.gz") == is_ours


def test_a_tiff_stacks_mask_has_all_its_pages(loop, lines, tmp_path):
    cine = replace(loop[0], frames=loop[0].frames[:3])
    write_mask(tmp_path / "mask.nii", [lines] * 3, cine)
    first, *others = map(Image.fromarray, sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "mask.nii")))
    first.save(tmp_path / "a_mask.tif", save_all=True, append_images=others)
    assert list(read_labels(tmp_path / "a_mask.tif", cine)) == [0, 1, 2]


@pytest.mark.parametrize("name", ["a.jfif", "a", "a.dcm"])
def test_a_picture_is_opened_under_any_name(loop, tmp_path, name):
    Image.fromarray(loop[0].frames[0]).save(tmp_path / name, "JPEG")
    assert survey(tmp_path / name).loops == [tmp_path / name]


@pytest.mark.parametrize(("unit", "size"), [("mm", 0.3), ("cm", 0.03), ("m", 0.0003)])
def test_an_nrrd_is_scaled_by_its_units(loop, tmp_path, unit, size):
    header = {"space dimension": 2, "space directions": size * np.eye(2), "space units": [unit] * 2}
    nrrd.write(str(tmp_path / "a.nrrd"), loop[0].frames[0].T, header)
    assert volumes.read_cine(tmp_path / "a.nrrd").spacing_mm == pytest.approx((0.3, 0.3))
