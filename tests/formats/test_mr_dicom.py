"""One cine, saved in the ways that scanners and anonymisers save it, must give the same stack."""

import hashlib
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pydicom import Dataset
from pydicom.uid import LegacyConvertedEnhancedMRImageStorage, MRImageStorage, generate_uid

from echoapp.errors import InputError
from echoapp.formats.mr import read_study, stored_study, write_stack
from echoapp.formats.series_names import stage_in
from echoapp.formats.survey import survey

PHASES, PLANES, STEP_MS = 20, 3, 40
_Y, _X = np.indices((64, 64))
_RADII = 14 - 6 * np.sin(np.pi * (np.arange(PHASES) / PHASES) ** 0.7) ** 2
CINE = 500 * (_RADII[:, None, None, None] - np.arange(PLANES)[:, None, None] - np.hypot(_X - 30, _Y - 33)).clip(0, 1)
CINE = (CINE + np.random.default_rng(0).integers(1, 60, CINE.shape) * (_X > 0)).astype(np.uint16)


def item(**elements):
    dataset = Dataset()
    for keyword, value in elements.items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def save(path, pixels, photometric="MONOCHROME2", velocity=False, **elements):
    dataset = item(SOPClassUID=MRImageStorage, Modality="MR", StudyInstanceUID="2.25.1")
    dataset.set_pixel_data(pixels.astype(np.uint16), photometric, 16)
    dataset.update(item(**elements))
    if velocity:
        dataset.add_new(0x0043102F, "SS", 1)
    dataset.save_as(path, enforce_file_format=True)


@pytest.fixture
def write(tmp_path):
    """Writes a series for each slice. `change` gives a picture's other elements, or `None` to leave it out."""

    def write(change=lambda phase, plane: {}, *, series=1, frames=PHASES, planes=range(PLANES), **shared):
        for phase, plane in product(range(frames), planes):
            usual = {
                "pixels": CINE[phase % PHASES, plane % PLANES],
                "SeriesInstanceUID": f"2.25.{series + plane}",
                "SeriesNumber": series + plane,
                "InstanceNumber": phase + 1,
                "FrameOfReferenceUID": "2.25.7",
                "ImagePositionPatient": [0, 0, 8 * plane],
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
                "PixelSpacing": [1.5, 1.5],
                "SliceThickness": 8,
                "TriggerTime": phase * STEP_MS,
                "NominalInterval": PHASES * STEP_MS,
                "CardiacNumberOfImages": PHASES,
            }
            if (own := change(phase, plane)) is not None:
                name = hashlib.sha256(bytes([series, phase, plane])).hexdigest()[:12]
                save(tmp_path / name, **usual | shared | own)
        return tmp_path

    return write


def codes(study):
    return [warning.code for warning in study.warnings]


def jittered(phase, plane):
    draw = np.random.default_rng([phase, plane]).uniform
    tilt = round(draw(-1e-3, 1e-3), 6)
    place = (np.array([0, 0, 8 * plane]) + draw(-0.6, 0.6, 3)).round(4).tolist()
    return {"ImagePositionPatient": place, "ImageOrientationPatient": [1, tilt, 0, -tilt, 1, 0]}


WAYS = {
    "jitter": jittered,
    "no trigger times": lambda *_: {"TriggerTime": None},
    "trigger times of 0": lambda *_: {"TriggerTime": 0, "CardiacNumberOfImages": None},
    "a slope a slice": lambda t, z: {"pixels": CINE[t, z] * 4**z, "RescaleSlope": 4.0**-z, "RescaleIntercept": 0},
    "an intercept": lambda t, z: {"pixels": CINE[t, z] + 1000, "RescaleSlope": 1, "RescaleIntercept": -1000},
    "negatives": lambda t, z: {"pixels": 65535 - CINE[t, z], "photometric": "MONOCHROME1"},
    "a frame of reference a file": lambda *_: {"FrameOfReferenceUID": generate_uid()},
    "a frame of reference a series": lambda t, z: {"FrameOfReferenceUID": f"2.25.7{z}"},
    "a series a file": lambda *_: {"SeriesInstanceUID": generate_uid()},
    "empty functional groups": lambda *_: {"PerFrameFunctionalGroupsSequence": [Dataset()]},
    "numbered backwards": lambda t, z: {"InstanceNumber": PHASES - t},
    "an innocent name": lambda *_: {"SeriesDescription": "Stage outflow cine, flow comp, pre-stress"},
}


@pytest.mark.parametrize("way", WAYS)
def test_it_gives_the_same_stack(write, way):
    study = read_study(write(WAYS[way]))
    (stack,) = study.stacks
    np.testing.assert_array_equal(stack.pixels, CINE)
    np.testing.assert_allclose(stack.affine, np.eye(3, 4) * (1.5, 1.5, 8, 0), atol=0.4)
    assert (study.warnings, study.heart_rate_bpm, study.phase_time_ms) == ((), 75, STEP_MS)
    assert (study.examination.at_rest, len(study.images)) == (True, PHASES * PLANES)


def test_untimed_phases_in_no_order_give_no_ejection_fraction(write):
    study = read_study(write(TriggerTime=None, InstanceNumber=None))
    assert (codes(study), study.lacks_systole()) == (["phases_unordered"], True)


def test_a_straight_edge_is_no_tag(write):
    study = read_study(write(lambda t, z: {"pixels": CINE[t, z] + 3000 * (z == 1) * (_Y > 40)}))
    assert (study.stacks[0].shape[0], study.warnings) == (PLANES, ())


def test_a_sheared_stack_stays_whole(write):
    (stack,) = read_study(write(lambda t, z: {"ImagePositionPatient": [z, 0, 8 * z]})).stacks
    assert (stack.to_mm(np.array([0, 0, 2])).tolist(), stack.gap_mm) == ([2, 0, 16], 8)


def test_a_legacy_converted_file(tmp_path):
    order = np.random.default_rng(0).permutation(list(np.ndindex(PHASES, PLANES))).tolist()
    own = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 8 * plane])],
            PixelValueTransformationSequence=[item(RescaleSlope=2.0**-plane, RescaleIntercept=0)],
            UnassignedPerFrameConvertedAttributesSequence=[item(TriggerTime=phase * STEP_MS)],
        )
        for phase, plane in order
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[item(PixelSpacing=[1.5, 1.5])],
        UnassignedSharedConvertedAttributesSequence=[item(HeartRate=75)],
    )
    save(
        tmp_path / "a",
        np.array([CINE[phase, plane] * 2**plane for phase, plane in order]),
        SOPClassUID=LegacyConvertedEnhancedMRImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=own,
    )
    study = read_study(tmp_path / "a")
    np.testing.assert_array_equal(study.stacks[0].pixels, CINE)
    assert study.heart_rate_bpm == 75


@pytest.mark.parametrize(
    "elements",
    [
        {},
        {"NominalInterval": None, "CardiacNumberOfImages": 70},
        {"TriggerTime": None, "NominalInterval": None, "CardiacNumberOfImages": None},
    ],
)
def test_real_time_cine_gives_one_beat_with_its_slices_in_step(write, elements):
    folder = write(lambda t, z: {"pixels": CINE[(t + 3 + 6 * z) % PHASES, z]}, frames=70, **elements)
    study = read_study(folder)
    assert codes(study) == ["real_time"]
    assert any(np.array_equal(study.stacks[0].pixels, np.roll(CINE, shift, axis=0)) for shift in (-1, 0, 1, 2))


def test_trigger_times_that_start_again_give_one_whole_beat(write):
    folder = write(
        lambda t, z: {"pixels": CINE[(t + 13) % PHASES, z], "TriggerTime": (t + 13) % PHASES * 40 + t / 9}, frames=38
    )
    np.testing.assert_array_equal(read_study(folder).stacks[0].pixels, CINE)


@pytest.mark.parametrize(
    "other",
    [
        lambda *_: {"SeriesDescription": "tag_grid_sax"},
        lambda t, z: {"pixels": CINE[t, z] * np.cos(0.6 * _X) ** 2},
        lambda *_: {"SeriesDescription": "sQFlow"},
        lambda *_: {"SequenceName": "*fl2d1_v150in"},
        lambda *_: {"SequenceName": "*fl2d1_7"},
        lambda *_: {"ImageType": ["DERIVED", "PRIMARY", "P"]},
        lambda *_: {"Manufacturer": "GE MEDICAL SYSTEMS", "velocity": True},
        lambda *_: {"SeriesDescription": "SAX_Dobutamine20"},
        lambda t, z: {"NominalInterval": 400, "TriggerTime": 20 * t},
        lambda t, z: {"TriggerTime": None, "CardiacNumberOfImages": None, "AcquisitionTime": f"1200{t:02}"},
    ],
)
def test_a_later_series_of_another_kind_does_not_replace_the_cine(write, other):
    write(SequenceName="*tfi2d1_10")
    study = read_study(
        write(lambda t, z: {"pixels": CINE[t, z] + 1} | other(t, z), series=10, SequenceName="*tfi2d1_10")
    )
    np.testing.assert_array_equal(study.stacks[0].pixels, CINE)
    assert (study.chosen, set(codes(study)), study.examination.at_rest) == ((0,), {"series_left_out"}, True)
    assert len({stack.series for stack in study.stacks}) == len(study.stacks) > 1


def test_stress_is_never_taken_for_rest(write):
    assert read_study(write(SeriesDescription="sax stress 20mcg")).examination.stage == "stress 20 mcg"
    both = read_study(write(series=10, SeriesDescription="sax rest"))
    assert [stack.stage for stack in both.stacks] == ["", "stress 20 mcg"]


@pytest.mark.parametrize("elements", [{}, {"CardiacNumberOfImages": None}, {"TriggerTime": None}])
@pytest.mark.parametrize(("gone", "withheld"), [(range(13, 19), False), (range(14, 20), False), (range(5, 11), True)])
def test_missing_phases_shift_no_others(write, elements, gone, withheld):
    study = read_study(write(lambda t, z: None if z == 1 and t in gone else {}, **elements))
    kept = [phase for phase in range(PHASES) if phase not in gone]
    np.testing.assert_array_equal(study.stacks[0].pixels[kept], CINE[kept])
    assert study.stacks[0].absent == {(phase, 1) for phase in gone}
    assert (codes(study), study.lacks_systole()) == (["phases_missing"], withheld)


def test_a_slice_with_fewer_phases_in_its_whole_beat_lacks_none(write):
    def sparse(phase, plane):
        return {} if plane else None if phase % 2 else {"CardiacNumberOfImages": None}

    study = read_study(write(sparse))
    np.testing.assert_array_equal(study.stacks[0].pixels[:, 0], CINE[::2, 0].repeat(2, axis=0))
    assert study.warnings == ()


@pytest.mark.parametrize(("planes", "code"), [((0, 1, 2, 4), "slices_missing"), ((1, 2, 3, 4), "end_slices_missing")])
def test_missing_slices_are_noticed(write, planes, code):
    folder = write(planes=planes, SeriesInstanceUID="2.25.5", SeriesNumber=5, ImagesInAcquisition=5 * PHASES)
    assert codes(read_study(folder)) == [code]


def test_a_stored_study_is_not_changed_by_other_files(write):
    first = read_study(folder := write())
    write(series=10, planes=[1, 3], pixels=CINE[0, 0])
    (folder / "broken.dcm").write_bytes(first.stacks[0].sources[0][0].path.read_bytes()[:300])
    again = read_study(folder, "2.25.1", first.images)
    np.testing.assert_array_equal(again.stacks[0].pixels, CINE)
    assert (again.images, again.warnings, again.stacks[0].series) == (first.images, (), "2.25.1")
    first.stacks[0].sources[3][1].path.unlink()
    with pytest.raises(InputError, match="1 of the study's 60 images"):
        read_study(folder, "2.25.1", first.images)


def test_an_old_project_finds_a_study_whose_slopes_it_ignored(write):
    folder = write(WAYS["a slope a slice"])
    stored = CINE * (4 ** np.arange(PLANES, dtype=np.uint16))[:, None, None]
    digest = hashlib.sha256(stored.tobytes() + (np.eye(3, 4) * (1.5, 1.5, 8, 0)).tobytes()).hexdigest()
    np.testing.assert_array_equal(stored_study(folder, "2.25.1", digest).stacks[0].pixels, CINE)
    assert stored_study(folder, "2.25.1", "another") is None


@pytest.mark.parametrize("name", ["pre_adenosine_cine", "pre-regadenoson SAX", "SA_cine_PreAdeno", "before dobutamine"])
def test_a_cine_from_before_the_stressor_is_at_rest(name):
    assert (stage_in(name), stage_in(re.sub("(?i)pre|before", "", name))) == ("", "stress")


def test_volumes_are_never_taken_for_the_dicom_study_beside_or_below_them(write, tmp_path):
    write(PatientID="OTHER")
    stack = read_study(tmp_path).stacks[0]
    for plane in range(PLANES):
        affine = np.column_stack([stack.affine[:, :3], stack.to_mm(np.array([0, 0, plane]))])
        write_stack(tmp_path / f"sa_{plane}.nii", replace(stack, pixels=stack.pixels[:, [plane]] // 4, affine=affine))
    studies = [read_study(one.path, one.uid, one.only) for one in survey(tmp_path).studies]
    assert [study.examination.patient_id for study in studies] == ["OTHER", ""]
    (tmp_path / "below").mkdir()
    for path in [path for path in tmp_path.iterdir() if path.is_file() and not path.suffix]:
        path.rename(tmp_path / "below" / path.name)
    np.testing.assert_array_equal(read_study(tmp_path).stacks[0].pixels, stack.pixels // 4)
