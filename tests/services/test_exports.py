import csv
import json
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace

import cv2
import highdicom
import meshio
import numpy as np
import pydicom
import pytest
from pydicom.uid import MRImageStorage
from pypdfium2 import PdfDocument

from echoapp.api import echo, project
from echoapp.clinical.identity import Examination
from echoapp.clinical.structures import Structure
from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.formats import echo_masks, volumes
from echoapp.formats.cine import Cine
from echoapp.formats.dicom.instances import Edition
from echoapp.formats.dicom.sr_mr import mr_content
from echoapp.formats.echo import read_cine
from echoapp.formats.mr import read_labels, read_study
from echoapp.formats.report.content import Report
from echoapp.geometry import surface
from echoapp.services.echo.measuring import measured
from echoapp.services.echo.studies import stored_studies as echo_studies
from echoapp.services.export.echo_pictures import Framing
from echoapp.services.mr.fit_job import brought_up_to_date
from echoapp.services.mr.reading import reopened
from echoapp.services.mr.studies import stored_studies as mr_studies
from echoapp.storage.database import Database


@pytest.fixture(scope="module")
def mr_dicom(mr_cine, cine_as_dicom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dicom")
    for series, stack in enumerate(read_study(mr_cine).stacks):
        directions = (stack.affine[:, :2] / stack.spacing_mm[:2]).T.ravel().round(7).tolist()
        for phase, plane in np.ndindex(stack.pixels.shape[:2]):
            cine_as_dicom(
                folder / f"{series}-{plane}-{phase}",
                Cine(frames=stack.pixels[phase, [plane]], spacing_mm=(2, 2)),
                Modality="MR",
                SOPClassUID=MRImageStorage,
                StudyInstanceUID="2.25.5",
                SeriesInstanceUID=f"2.25.6{series}",
                FrameOfReferenceUID="2.25.7",
                ImageOrientationPatient=directions,
                ImagePositionPatient=stack.to_mm(np.array([0, 0, plane])).round(4).tolist(),
                PixelSpacing=[2, 2],
                TriggerTime=90 * phase,
            )
    return folder


@pytest.fixture(scope="module")
def exported(echo_study, mr_dicom, tmp_path_factory):
    """A project with two echo studies and a fitted MR study, and its exports by name."""
    folder = tmp_path_factory.mktemp("exports")
    skipped = project.add(path := folder / "p.echoproj", [echo_study, mr_dicom])
    assert skipped == [f"{echo_study / 'notes.txt'}: this is no image"]
    with closing(Database.open(path)) as database:
        database.set_setting("echo.settings", {"self_train": False, "structures": ["lv", "epicardium", "la"]})
        for study in echo_studies(database):
            measured(study, database)
        reading = reopened(database, brought_up_to_date(database, mr_studies(database)[1]))
    before = path.read_bytes()
    assert project.export(path, folder / "out") == ([], [])
    assert path.read_bytes() == before
    return {"project": path, "reading": reading} | {
        own.name.partition("-")[0]: own for own in (folder / "out").iterdir()
    }


def test_the_table_pairs_the_best_views_of_each_stage_and_keeps_names_as_text(exported):
    with exported["results.csv"].open(encoding="utf-8-sig") as file:
        rest, stress, cine = csv.DictReader(file)
    assert (rest["patient_name"], rest["approval"], rest["body_surface_m2"]) == (
        "'@SUM(1), <b>",
        "NOT APPROVED",
        "1.82",
    )
    assert float(rest["LV EF, biplane (%)"]) == pytest.approx(float(rest["LV EF, four-chamber (%)"]), abs=8)
    assert (stress["stage"], stress["LV EF, biplane (%)"]) == ("peak", "")
    assert float(cine["LV EF (%)"]) == round(exported["reading"].function.ventricles["lv"].ef_percent, 1)


def test_every_file_says_that_nobody_approved_it(exported):
    files = [path for key in ("echo1", "mr1") for path in exported[key].rglob("*.*")]
    assert {path.suffix for path in files} == {".pdf", ".json", ".gz", ".dcm", ".webm", ".gif", ".stl", ".ply", ".vtk"}
    assert all("-unapproved" in path.name for path in files)
    assert pydicom.dcmread(exported["mr1"] / "measurements-unapproved.dcm").VerificationFlag == "UNVERIFIED"
    for key in ("echo1", "mr1"):
        pages = [page.get_textpage().get_text_range() for page in PdfDocument(exported[key] / "report-unapproved.pdf")]
        assert all("NOT APPROVED" in page and "not for diagnosis" in page for page in pages)


def test_movies_are_what_browsers_and_slides_play(exported):
    movie = cv2.VideoCapture(str(exported["echo1"] / "four-chamber-unapproved.webm"))
    assert int(movie.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little").upper() == b"VP80"
    slide = read_cine(exported["echo1"] / "four-chamber-unapproved.gif")
    assert (movie.get(cv2.CAP_PROP_FRAME_COUNT), len(slide)) == (16, 16)
    assert slide.frame_time_ms == pytest.approx(36, abs=0.5)


def test_window_api_and_command_line_write_one_json(exported, echo_study):
    own = echo.segment(echo_study / "A/IM3", self_train=False, structures=["myo", "la"])
    own.write(exported["project"].parent, "alone")
    alone = json.loads(exported["project"].with_name("alone.json").read_text())
    in_project = json.loads((exported["echo1"] / "four-chamber-unapproved.json").read_text())
    assert alone | {"result": None} == in_project | {"result": None}


def test_echo_labels_come_back_unchanged(exported, echo_study):
    cine, stem = read_cine(echo_study / "A/IM3"), exported["echo1"] / "four-chamber-unapproved"
    written = np.array([frame["contour_px"] for frame in json.loads(stem.with_suffix(".json").read_text())["frames"]])
    mask, labels = stem.with_name(f"{stem.name}_seg.nii.gz"), {"lv": 1, "myo": 2, "la": 3}
    for path in (mask, stem.with_suffix(".json")):
        back = [own.contours_px[Structure.LV] for own in echo_masks.read_labels(path, cine, labels).values()]
        np.testing.assert_array_equal(back, written)
    segmentation = highdicom.seg.segread(stem.with_name(f"{stem.name}_seg.dcm"))
    uid = pydicom.dcmread(echo_study / "A/IM3").SOPInstanceUID
    back = segmentation.get_pixels_by_source_frame(uid, range(1, len(cine) + 1), combine_segments=True)
    planes = volumes.read_planes(mask)[0]
    np.testing.assert_array_equal(back, np.where(planes == 3, 0, planes))  # this atrium is not shown, so not signed
    np.testing.assert_array_equal(back == 1, echo_masks.masks_of(written, cine))


def test_mr_labels_surfaces_and_measurements_come_back_unchanged(exported):
    folder, reading = exported["mr1"], exported["reading"]
    phase, numbers = reading.delineation(ed := reading.function.ed_phase), reading.run.facts.labels
    stack, labels = phase.stacks[0], phase.labels(0, numbers)
    np.testing.assert_array_equal(read_labels(folder / "series1-unapproved_seg.nii.gz", stack).pixels[ed], labels)
    uids = [pydicom.dcmread(source.path).SOPInstanceUID for source in stack.sources[ed]]
    back = highdicom.seg.segread(folder / "series1-ed-unapproved_seg.dcm").get_pixels_by_source_instance(uids)
    np.testing.assert_array_equal(back @ list(numbers.values()), labels)
    for path in (folder / "surfaces").glob("lv-ed-*"):
        mesh = meshio.read(path)
        assert surface.signed_volume(mesh.points, mesh.cells[0].data) / 1000 == pytest.approx(
            phase.volumes.ml["lv"], rel=1e-3
        )
    content = highdicom.sr.srread(folder / "measurements-unapproved.dcm").content
    values = {one.name.value: one.value for one in content.get_image_measurement_groups()[0].get_measurements()}
    assert values["8811-2"] == exported["reading"].function.ventricles["lv"].ef_percent
    assert len(content.get_planar_roi_measurement_groups()) > 20


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_dciodvfy_finds_no_error(exported):
    files = [path for key in ("echo1", "mr1") for path in exported[key].glob("*.dcm")]
    reports = [subprocess.run(["dciodvfy", path], capture_output=True, errors="replace").stderr for path in files]
    assert len(reports) >= 8
    assert [line for report in reports for line in report.splitlines() if line.startswith("Error")] == []


def test_a_research_export_names_nobody(exported, command, tmp_path):
    words = ("--only", "table", "--only", "contours", "--only", "dicom", "--anonymous")
    assert command("project", "export", exported["project"], "--out", tmp_path, *words)[0] == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".csv", ".json"}
    text = " ".join(f"{path.relative_to(tmp_path)} {path.read_text(encoding='utf-8')}" for path in files)
    assert not [
        word for word in ("SUM(1)", "Simulated,", "SIM7", "2020-01", "IM3", "пациент", "2.25.1") if word in text
    ]


def test_pictures_leave_out_the_text_around_the_sector(loop, tmp_path):
    frames = np.pad(loop[0].frames, ((0, 0), (40, 0), (0, 0)))
    named = frames.copy()
    named[:, 45:60:2, 5:70] = 255
    pictures = []
    for own in (frames, named):
        volumes.write_cine(tmp_path / "a.nii", replace(loop[0], frames=own))
        pictures.append(Framing.of_sector(LoadedLoop.read(tmp_path / "a.nii")).picture(0))
    assert pictures[1][:30, :60].max() == 0 < pictures[0].max()


def test_a_stress_mr_is_never_filed_under_the_resting_codes(exported):
    result = exported["reading"].result
    report = Report(name="MR", examination=Examination(stage="stress 20 mcg"), result=result)
    content = str(mr_content(report, [], Edition("key", result)))
    assert "LV EF (stress 20 mcg)" in content and "8811-2" not in content
