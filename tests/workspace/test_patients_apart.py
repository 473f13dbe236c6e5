"""Files that merely look alike never join two patients, and a correction never carries one's words to another."""

import zipfile
from dataclasses import replace

import pytest

from echoapp.api import project
from echoapp.clinical.identity import Examination
from echoapp.formats import volumes
from echoapp.services import keeping
from echoapp.services.echo.studies import stored_studies
from echoapp.services.erasing import plan_erasure
from echoapp.services.presenting import anonymous_copy
from echoapp.storage.database import Database
from echoapp.storage.mr_studies import MrStudyStore

ANN = {"PatientName": "Ann", "PatientID": "A1", "StudyInstanceUID": "2.25.11"}
BOB = {"PatientName": "Bob", "PatientID": "B2", "StudyInstanceUID": "2.25.12"}


@pytest.mark.parametrize("name", ["{view}_patient_{number}", "echo_{view}_00{number}", "p{number}/{view}"])
def test_headerless_patients_are_erased_and_presented_one_by_one(desk, small_loops, tmp_path, name):
    for number, prefix in ((1, ""), (2, "other ")):
        for view, loop in (("A4C", "four"), ("A2C", "two")):
            (path := tmp_path / f"{name.format(view=view, number=number)}.nii").parent.mkdir(exist_ok=True)
            volumes.write_cine(path, small_loops[prefix + loop][0])
            desk.add(path)
    assert plan_erasure(desk.session.database, "echo", 1).loops == {1, 2}
    assert len({study.examination.patient_id for study in stored_studies(anonymous_copy(desk.path))}) == 2
    desk.editing.set_locked(1, True)
    assert desk.worklist.locked_out >= {1, 2}


def test_a_loop_that_was_misfiled_takes_the_notes_of_the_study_that_it_joins(desk, dicom):
    desk.add(dicom("four", **ANN), dicom("two", **BOB))
    desk.editing.set_notes(1, conclusion="Ann's")
    desk.editing.set_notes(2, conclusion="Bob's", height_cm=180)
    desk.add(dicom("four", **BOB))
    (study,) = desk.worklist.studies
    assert (study.notes.conclusion, study.notes.height_cm) == ("Bob's", 180)


def test_erasing_reaches_a_second_copy_in_another_archive(dicom, tmp_path):
    ann, bob, path = dicom("four", **ANN), dicom("two", **BOB), tmp_path / "p.echoproj"
    for day, files in (("mon", [ann]), ("tue", [ann, bob])):
        with zipfile.ZipFile(tmp_path / f"{day}.zip", "w") as packed:
            for file in files:
                packed.write(file, file.name)
        project.add(path, str(tmp_path / f"{day}.zip"))
    project.erase(path, "A1")
    assert [file.name for file in keeping.copies_folder(path).rglob("*.dcm")] == ["two.dcm"]


def test_one_file_from_a_stick_brings_no_other_patients_along(dicom, tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "is_removable", lambda path: "stick" in path.parent.name[-5:])
    first = dicom("four", to=tmp_path / "stick/IM1.dcm", **ANN)
    dicom("two", to=tmp_path / "stick/IM10.dcm", **BOB)
    assert [file.name for file in keeping.kept(first, tmp_path / "p.echoproj").parent.iterdir()] == ["IM1.dcm"]


def test_blank_slices_do_not_make_two_mr_volumes_one_study(mr_views, tmp_path):
    stack = mr_views[0][0]
    for number in (1, 2):
        pixels = stack.pixels[:1] // number
        pixels[:, 3:] = 0
        volumes.write_stack(tmp_path / f"p{number}.nii", replace(stack, pixels=pixels))
        project.add(path := tmp_path / "p.echoproj", [tmp_path / f"p{number}.nii"])
    assert [one.name for one in MrStudyStore(Database.copy_of(path)).studies().values()] == ["p1", "p2"]


@pytest.mark.parametrize(("age", "shown"), [(6.5, 6), (97, 90), (None, None)])
def test_an_anonymous_child_is_still_a_child(age, shown):
    own = Examination(patient_name="Ann", birth_date="2020-01-01", sex="F", age_years=age)
    assert own.body_alone() == Examination(sex="F", age_years=shown)
