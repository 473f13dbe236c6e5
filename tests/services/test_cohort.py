"""References, comparisons and reader studies over a project, through the API and the command line."""

import csv
import json
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from echoapp.api import cohort
from echoapp.api import project as projects
from echoapp.clinical.structures import Structure
from echoapp.echo.measuring.volumes import disk_volume, ejection_fraction
from echoapp.errors import InputError
from echoapp.formats import volumes
from echoapp.formats.echo import read_cine
from echoapp.formats.echo_masks import write_mask
from echoapp.formats.mr import write_stack
from echoapp.services.contour_sets import Place
from echoapp.storage import echo_contour_sets, mr_contour_sets
from echoapp.storage.database import Database
from echoapp.storage.echo_tracings import Place as Traced
from echoapp.storage.models import ModelStore
from tests.mr import toy_heart as toy
from tests.mr.toy_project import use_toy_fitter, write_volumes
from tests.workspace.conftest import desk, dicom, small_loops  # noqa: F401

ENDS = {"ED": 2, "ES": 9}


def shrunk(contours, factor):
    centre = contours.mean(axis=-2, keepdims=True)
    return centre + factor * (contours - centre)


@pytest.fixture
def stills(small_loops, tmp_path):  # noqa: F811
    """Four patients' ED and ES in two views, as files of their own, and each one's contour in millimetres."""
    truths = {}
    for patient in range(4):
        for view, name in (("4CH", "four"), ("2CH", "two")):
            cine, contours = small_loops[name]
            for end, frame in ENDS.items():
                path = tmp_path / "images" / f"p{patient}_{view}_{end}.nii"
                volumes.write_cine(path, replace(cine, frames=cine.frames[[frame]] // 8 * 8 + np.uint8(patient)))
                own = shrunk(contours[[frame]], 1 - (0.03 + 0.03 * (end == "ES")) * patient)
                write_mask(tmp_path / "truth" / f"{path.stem}_gt.nii", own, read_cine(path))
                write_mask(tmp_path / "smaller" / path.name, shrunk(own, 0.9), read_cine(path))
                truths[patient, view, end] = own[0] * cine.pixel_size
    assert not projects.add(tmp_path / "p.echoproj", [tmp_path / "images"])
    return tmp_path / "p.echoproj", truths


def test_two_sets_of_masks_are_compared_over_all_patients(stills, tmp_path, command):
    project, truths = stills
    (tmp_path / "truth/p3_2CH_ES_gt.nii").rename(tmp_path / "truth/p9_2CH_ES_gt.nii")
    (tmp_path / "truth/p2_2CH_ES_gt.nii").write_bytes(b"damaged")
    (tmp_path / "truth/notes.txt").write_text("no mask")
    status, _, errors = command("cohort", "references", project, tmp_path / "truth")
    for named in ("p9_2CH_ES_gt.nii: no study", "p3_2CH_ES: the folder has no mask", "p2_2CH_ES_gt.nii", "notes.txt"):
        assert named in errors
    assert (status, errors.count("passed over")) == (0, 4)
    assert cohort.load_references(project, tmp_path / "smaller", name="=Other") == []

    found = cohort.compare(project, "=Other", "Reference")
    counts = {name: (one.count, one.patients) for name, one in found.agreement.items()}
    assert (counts["LV EF"], counts["Biplane EF"], counts["LV volume"]) == ((6, 4), (2, 2), (2, 2))
    assert found.agreement["Biplane EF"].icc is None and len(found.left_out) == 2
    assert found.agreement["LV EF"].bland_altman.bias.value == pytest.approx(0, abs=1)
    edv = [one for one in found.figures if one.quantity == "LV EDV"]
    assert [one.first / one.second for one in edv] == pytest.approx([0.9**3] * 6, abs=0.02)
    true_ef = ejection_fraction(*(disk_volume(truths[1, "4CH", end], truths[1, "2CH", end]) for end in ENDS))
    assert [one.second for one in found.figures if one.quantity == "Biplane EF"][1] == pytest.approx(true_ef, abs=1)

    status, printed, errors = command("cohort", "compare", project, "=Other", "Reference", "--out", tmp_path / "out")
    assert status == 0 and "LV EF, %" in printed and "left out p3_2CH_ES: it has nothing from Reference" in errors
    out = tmp_path / "out/echo-comparison"
    assert json.loads((out / "tables.json").read_text())["agreement"][0]["icc"] == found.agreement["LV EF"].icc.value
    assert "Difference, ml" in (out / "LV_EDV_bland_altman.svg").read_text(encoding="utf-8")
    assert not any(b"p3_2CH" in file.read_bytes() for file in out.iterdir())
    with (out / "sources.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["name"] == "'=Other"
    assert command("cohort", "compare", project, "Nobody", "Reference")[0] == 1


def test_a_mask_never_goes_to_another_patient_of_the_same_name(small_loops, tmp_path):  # noqa: F811
    for patient, name in (("a", "four"), ("b", "other four"), ("c", "two")):
        volumes.write_cine(path := tmp_path / "data" / patient / "loop.nii", small_loops[name][0])
        write_mask(path.with_name("loop_gt.nii"), small_loops[name][1], read_cine(path))
    projects.add(project := tmp_path / "p.echoproj", [tmp_path / "data/a", tmp_path / "data/b"])
    (skipped,) = cohort.load_references(project, tmp_path / "data")
    assert skipped.startswith(str(tmp_path / "data/c/loop_gt.nii"))
    (tmp_path / "loose").mkdir()
    shutil.copy(tmp_path / "data/a/loop_gt.nii", tmp_path / "loose")
    with pytest.raises(InputError, match="2 studies of the project have this name"):
        cohort.load_references(project, tmp_path / "loose")


def test_a_model_is_not_judged_on_patients_that_it_was_trained_on(desk, dicom, small_loops, tmp_path):  # noqa: F811
    for name, patient in (("four", "A"), ("two", "A"), ("other four", "B")):
        path = dicom(name, PatientID=patient, StudyInstanceUID=f"2.25.{ord(patient)}")
        write_mask(tmp_path / "truth" / f"{name}.nii", small_loops[name][1], read_cine(path))
        desk.add(path)
    desk.selection.select(1)
    desk.settle()
    desk.editing.trace(1, Traced(Structure.LV, 2), shrunk(small_loops["four"][1][2], 0.7))
    digest = desk.use_model(shrink=0.2)
    desk.session.close()
    with closing(Database.open(desk.path)) as database:
        database.execute("INSERT INTO model_sources VALUES (?, 1)", digest)
        assert ModelStore(database, "echo").current().digest == digest
    cohort.load_references(desk.path, tmp_path / "truth")

    found = cohort.compare(desk.path, "model", "Reference")
    assert {pair.place.subject for pair in found.contours} == {3} and [one.subject for one in found.left_out] == [1, 2]
    assert found.figures[0].first > found.figures[0].second + 5
    assert found.calibration[:, 0] == pytest.approx([0.9])
    assert found.calibration[0, 1] == pytest.approx(np.mean([pair.dice >= 0.9 for pair in found.contours]))
    found = cohort.compare(desk.path, digest[:8], "Reference", with_trained=True)
    assert found.learned_from == {1, 2}
    assert next(pair for pair in found.contours if pair.place == (1, 2)).dice > 0.93  # the tracing did not help it
    with pytest.raises(InputError, match="none of the settings"):
        cohort.freeze(desk.path, "Run", settings={"gama": 1})
    assert cohort.freeze(desk.path, "Run", settings={"gamma": "0.8"}) == []
    assert "γ 0.8" in next(one.about for one in cohort.sources(desk.path) if one.name == "Run")
    assert cohort.compare(desk.path, "Run", "model").overlap["lv"].dice == 1
    desk.open()


def trace(project, reader, places, contour):
    with closing(Database.open(project)) as database:
        for subject, frame in places:
            own = echo_contour_sets.contour_sets_of(database, subject)[reader]
            new = echo_contour_sets.ContourSet({frame: contour}, own.details | {"finished": [frame]})
            database.apply([echo_contour_sets.contour_set_change(subject, reader, new)])


def test_a_reader_study_is_seeded_handed_out_and_merged(stills, small_loops, tmp_path, command):  # noqa: F811
    project, contour = stills[0], small_loops["four"][1][2]
    cohort.load_references(project, tmp_path / "truth")
    assert command("cohort", "assign", project, "Ann", "Bo", "--patients", 3, "--seed", 5)[0] == 0
    ann, bo = cohort.progress_of_readers(project).values()
    assert len(ann.assigned) == 12 and set(ann.assigned) == set(bo.assigned)
    assert len({ann.assigned, bo.assigned, tuple(sorted(ann.assigned))}) == 3
    cohort.assign(project, ["Ann"], patients=3, seed=5)
    assert cohort.progress_of_readers(project)["Ann"].assigned == ann.assigned
    with pytest.raises(InputError, match="already has a set"):
        cohort.assign(project, ["Reference"])

    for reader, own, factor in (("Ann", ann.assigned[:5], 1), ("Bo", bo.assigned, 0.9)):
        cohort.hand_out(project, reader, copy := tmp_path / f"{reader}.echoproj")
        assert list(cohort.progress_of_readers(copy)) == [reader] and len(cohort.sources(copy)) == 1
        trace(copy, reader, own, shrunk(contour, factor))
    trace(project, "Ann", ann.assigned[:1], contour + 1)
    (conflict,) = cohort.merge(project, [tmp_path / "Ann.echoproj", tmp_path / "Bo.echoproj"])
    assert "Ann traced frame 1" in conflict
    with closing(Database.open(project)) as database:
        kept = echo_contour_sets.contour_sets_of(database, ann.assigned[0].subject)["Ann"].contours_px[0]
    np.testing.assert_array_equal(kept, contour + 1)
    done = cohort.progress_of_readers(project)
    assert (str(done["Ann"]), done["Ann"].after(ann.assigned[-1]), done["Bo"].to_do) == (
        "5 of 12 done",
        ann.assigned[5],
        [],
    )
    assert cohort.compare(project, "Ann", "Bo").overlap["lv"].count == 5


def test_mr_labels_fits_and_readers_are_compared(tmp_path, monkeypatch):
    use_toy_fitter(monkeypatch, rv_shortening=0.2)
    labels = np.array([toy.delineation(phase).labels(0, toy.LABELS) for phase in range(toy.PHASES)])
    labels[[phase not in (0, toy.LV_ES) for phase in range(toy.PHASES)]] = 0
    for patient in range(3):
        write_volumes(tmp_path / "data" / f"p{patient}", brightness=patient)
        write_stack(
            tmp_path / "truth" / f"p{patient}_gt.nii", replace(toy.stacks()[0], pixels=labels[: 10 - patient // 2])
        )
    projects.add(project := tmp_path / "p.echoproj", sorted((tmp_path / "data").iterdir()))
    with pytest.raises(InputError, match="label map"):
        cohort.load_references(project, tmp_path / "truth")
    (skipped,) = cohort.load_references(project, tmp_path / "truth", labels={"rv": 1, "myo": 2, "lv": 3})
    assert skipped.endswith("it has 9 phases and its study 10")

    found = cohort.compare(project, "model", "Reference")
    figures, true = {one.quantity: one for one in found.figures}, toy.delineation(0).slice_volumes
    assert (figures["LV EDV"].first, figures["LV EDV"].second) == pytest.approx((true.ml["lv"],) * 2, rel=1e-4)
    assert figures["LV mass"].second == pytest.approx(true.lv_mass_g, rel=1e-4)
    assert figures["RV EF"].first < figures["RV EF"].second - 8
    assert (found.overlap["lv"].dice, found.overlap["lv"].count, found.overlap["rv"].dice < 0.97) == (1, 4, True)

    assert cohort.assign(project, ["Ann"]) == []
    assert set(cohort.progress_of_readers(project)["Ann"].assigned) == {
        Place(s, at) for s in (1, 2, 3) for at in (0, 4)
    }
    projects.add(hers := tmp_path / "hers.echoproj", [tmp_path / "data/p1"])
    with closing(Database.open(project)) as database, closing(Database.open(hers)) as other:
        drawn = mr_contour_sets.contour_sets_of(database, 2)["Reference"].phases
        own = mr_contour_sets.MrContourSet(drawn, {"kind": "reader", "blind": True, "finished": [0]})
        other.apply([mr_contour_sets.contour_set_change(1, "Ann", own)])
    assert cohort.merge(project, [hers, hers]) == []
    assert {(pair.place, pair.dice) for pair in cohort.compare(project, "Ann", "Reference").contours} == {((2, 0), 1)}
