import csv
import shutil
import subprocess
import zipfile

import pydicom
import pytest
from pypdfium2 import PdfDocument

from echoapp.api import project
from echoapp.clinical.calipers import Caliper
from echoapp.clinical.quantities import Measure
from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.errors import InputError
from echoapp.services import keeping
from echoapp.services.erasing import plan_erasure_of
from echoapp.services.export.exporting import report_of
from echoapp.services.presenting import anonymous_copy
from echoapp.storage.echo_tracings import Place
from echoapp.storage.models import ModelFacts
from echoapp.workspace import erasing

LV3 = Place(Structure.LV, 3)
NAMED = {
    "PatientName": "Quartz^心臓",
    "PatientID": "QZ4711",
    "IssuerOfPatientID": "Ward 9",
    "PatientBirthDate": "19910704",
}
OTHER = {"PatientName": "Simulated^Other", "PatientID": "SIM8", "StudyInstanceUID": "2.25.8"}
RULER = ((10, 10), (40, 50))


@pytest.fixture
def signed(desk, dicom):
    desk.add(dicom("four", **NAMED, PatientAge=None), dicom("two", **NAMED, PatientAge=None))
    desk.editing.trace(1, LV3, desk.selection.open[1].outline(3) + 0.5)
    desk.editing.set_notes(1, conclusion="<b>Quartz</b> & co. are well.", height_cm=170, weight_kg=70)
    desk.editing.set_calipers(1, [Caliper(frame=2, name=name, points_px=RULER) for name in ("LVIDd", "=1+1", "=1+1")])
    desk.settle()
    desk.echo.approving.approve(desk.echo.approving.offer(), "Dr Zircon")
    return desk


def export(desk, *kinds, anonymous=False):
    out = next(path for number in range(9) if not (path := desk.path.with_name(f"out{number}")).exists())
    failures, _ = project.export(desk.path, out, project.ExportPlan(kinds=kinds, anonymous=anonymous))
    assert not failures
    return out


def report(out):
    return pydicom.dcmread(next(out.glob("echo1*/measurements*.dcm")))


def items(dataset):
    for item in dataset.get("ContentSequence", ()):
        yield item
        yield from items(item)


def texts(dataset):
    return " ".join(item.get("TextValue", "") for item in items(dataset))


def pdf_text(content):
    return " ".join(" ".join(page.get_textpage().get_text_range().split()) for page in PdfDocument(content))


def rows(out):
    return list(csv.DictReader((out / "results.csv").open(encoding="utf-8-sig")))


def test_pdf_table_and_dicom_show_one_result_and_keep_text_as_text(signed):
    out, result = export(signed, "report", "table", "dicom"), signed.study.result
    pdf, (row,), dicom = pdf_text(next(out.rglob("report.pdf"))), rows(out), report(out)
    codes = {
        item.ConceptNameCodeSequence[0].CodeValue: item for item in items(dicom) if "ConceptNameCodeSequence" in item
    }
    assert float(codes["79991-6"].MeasuredValueSequence[0].NumericValue) == round(result.ef_percent, 2)
    assert float(row["LV EF, biplane (%)"]) == round(result.ef_percent, 1)
    assert {"125301", "125302", "125303", "80007-8"} <= codes.keys()
    assert (dicom.ContentTemplateSequence[0].TemplateIdentifier, dicom.IssuerOfPatientID) == ("5300", "Ward 9")
    for words in (f"EF {result.ef_percent:.0f} %", "Moderately reduced", "28 years", "心臓", "<b>Quartz</b> & co."):
        assert words in pdf
    assert {"'=1+1 (mm)", "'=1+1 2 (mm)", "LV EDV, biplane (ml/m2)"} <= row.keys()
    assert next(out.rglob("report.pdf")).read_bytes() == report_of(signed.path, ("echo", 2))


def test_every_warning_and_an_unsure_views_figures_reach_every_report(desk, dicom, monkeypatch):
    from echoapp.echo.views.estimate import ViewEstimate

    monkeypatch.setattr(ViewEstimate, "certain", lambda view: ViewEstimate((0.5, 0.5, 0, 0, 0)))
    desk.add(dicom("four", SequenceOfUltrasoundRegions=None, RWaveTimeVector=[0.0, 90.0, 340.0, 580.0]))
    desk.approve()
    out, result = export(desk, "report", "table", "dicom"), desk.study.result
    assert {"no_scale", "irregular_rhythm"} <= {warning.code for warning in result.warnings}
    for text in (pdf_text(next(out.rglob("report.pdf"))), rows(out)[0]["notes"], texts(report(out))):
        assert all(str(warning) in text for warning in result.warnings)
    values = [
        float(item.MeasuredValueSequence[0].NumericValue) for item in items(report(out)) if item.ValueType == "NUM"
    ]
    assert round(result.ef_percent, 2) in values


def test_exported_twice_it_is_the_same_object_and_a_later_one_supersedes_it(signed):
    first, second = (export(signed, "dicom") for _ in range(2))
    assert [path.read_bytes() for path in sorted(first.rglob("*.dcm"))] == [
        path.read_bytes() for path in sorted(second.rglob("*.dcm"))
    ]
    signed.echo.approving.withdraw(signed.study)
    withdrawn = report(export(signed, "dicom"))
    signed.approve()
    again = report(export(signed, "dicom"))
    assert (withdrawn.VerificationFlag, again.VerificationFlag) == ("UNVERIFIED", "VERIFIED")
    for later in (withdrawn, again):
        earlier = later.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
        assert earlier.ReferencedSOPInstanceUID == report(first).SOPInstanceUID != later.SOPInstanceUID
        assert "supersedes" in texts(later)


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_dciodvfy_finds_no_error_in_a_signed_report_that_supersedes_another(signed):
    signed.echo.approving.withdraw(signed.study)
    signed.approve()
    for path in export(signed, "dicom").rglob("*.dcm"):
        said = subprocess.run(["dciodvfy", path], capture_output=True, errors="replace").stderr
        assert [line for line in said.splitlines() if line.startswith("Error")] == []


def test_a_header_corrected_after_approval_reaches_an_export_that_never_opened_it(signed, dicom):
    for name in ("four", "two"):
        dicom(name, **OTHER)
    out = export(signed, "table", "dicom")
    assert (rows(out)[0]["patient_id"], rows(out)[0]["approval"]) == ("SIM8", "NOT APPROVED")
    assert (report(out).PatientID, report(out).VerificationFlag) == ("SIM8", "UNVERIFIED")


def test_failed_studies_are_listed_even_if_the_table_cannot_be_written(signed, dicom, tmp_path, monkeypatch):
    def full(path, rows):
        raise InputError(f"{path}: No space left on device")

    signed.add(other := dicom("other four", **OTHER))
    other.write_bytes(b"damaged")
    monkeypatch.setattr("echoapp.services.export.exporting.write_csv", full)
    failures, _ = project.export(signed.path, tmp_path / "out", project.ExportPlan(kinds=("table",)))
    assert [failure.partition(",")[0][:9] for failure in failures[:1]] == ["Simulated"] and "No space" in failures[1]


def test_an_export_is_of_the_project_as_it_began(signed, tmp_path):
    plan = project.ExportPlan(kinds=("table",))
    project.export(
        signed.path, tmp_path / "out", plan, lambda _: signed.editing.set_beats(1, None) or signed.editing.clear(1, LV3)
    )
    assert not signed.study.approval and rows(tmp_path / "out")[0]["state"] == "approved"


def test_a_research_export_has_no_name_free_text_or_time(signed):
    out, today = export(signed, "report", "table", "contours", anonymous=True), signed.study.result.approval.at[:4]
    text = " ".join(pdf_text(path) if path.suffix == ".pdf" else path.read_text() for path in out.rglob("*.*"))
    assert "Approved by a reader" in text
    assert not [
        word for word in ("Quartz", "QZ4711", "Ward 9", "Zircon", "1991-", "2020-", f"{today}-") if word in text
    ]


def test_presenting_names_nobody_keeps_approvals_and_leaves_nothing_on_disk(signed, dicom, tmp_path):
    ef = signed.study.result.ef_percent
    signed.session.close()
    project.add(signed.path, [dicom("other four", **OTHER)])
    before = set(tmp_path.rglob("*"))
    signed.open(copy := anonymous_copy(signed.path))
    assert [study.name for study in signed.worklist.studies] == ["Patient 1", "Patient 2"]
    assert signed.worklist.studies[0].approval and signed.worklist.studies[0].result.ef_percent == ef
    assert signed.worklist.studies[1].result.ef_percent
    stored = " ".join(copy._connection.iterdump())
    assert not [word for word in ("Quartz", "QZ4711", "Ward 9", "Zircon", "1991-") if word in stored]
    assert set(tmp_path.rglob("*")) == before


def test_an_erased_patient_is_gone_from_disk_and_their_models_are_named(desk, dicom, tmp_path):
    files = {"Quartz/a": dicom("four", **NAMED), "Quartz/b": dicom("two", **NAMED), "z": dicom("other four", **OTHER)}
    with zipfile.ZipFile(archive := tmp_path / "inbox.zip", "w") as packed:
        for name, path in files.items():
            packed.write(path, name)
    desk.importer.open([archive], lambda found: desk.echo.importing.open(found.loops))
    desk.settle()
    desk.editing.trace(1, LV3, desk.selection.open[1].outline(3))
    desk.settle()
    desk.approve()
    desk.editing.remove([2])
    models, digest = desk.worklist.models, desk.use_model(shrink=0.1)
    models.store.add(models.store.content(digest), ModelFacts(origin="trained"), [1, 3])
    desk.settle()
    thumbnail, scan = desk.worklist.loops[1].thumbnail, desk.selection.open[1].loop.scans[3][80].tobytes()
    assert scan in desk.path.read_bytes()
    desk.echo.importing.offered_masks = [tmp_path / "Quartz_mask.png"]
    erasing.erase(desk.session, plan := erasing.plan_erasure(desk.session, "echo", 1))
    assert not desk.echo.importing.offered_masks
    assert (plan.loops, digest[:8] in desk.told()) == ({1, 2}, True)
    left = list(keeping.copies_folder(desk.path).rglob("*"))
    assert [path.name for path in left[1:]] == ["z"]
    assert not [one for one in (b"Quartz", b"QZ4711", thumbnail[99:299], scan) if one in desk.path.read_bytes()]
    assert (list(desk.worklist.loops), desk.session.history.done, models.history[-1].erased) == ([3], [], 1)
    assert all(path.exists() for path in files.values())


def test_erasing_finds_the_copies_of_a_project_that_has_moved(dicom, tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "inbox.zip", "w") as packed:
        packed.write(dicom("four", **NAMED), "a")
        packed.write(dicom("other four", **OTHER), "z")
    (tmp_path / "old").mkdir()
    project.add(tmp_path / "old/p.echoproj", [archive])
    moved = (tmp_path / "old").rename(tmp_path / "new") / "p.echoproj"
    project.erase(moved, "QZ4711")
    assert [path.name for path in keeping.copies_folder(moved).glob("*/*")] == ["z"]


@pytest.mark.parametrize(("system", "removable"), [("smbfs", False), ("nfs", False), ("msdos", True)])
def test_a_share_that_macos_mounts_like_a_stick_is_not_copied(system, removable, tmp_path, monkeypatch):
    mount = keeping.psutil.disk_partitions(all=True)[0]._replace(mountpoint=str(tmp_path), fstype=system, opts="rw")
    monkeypatch.setattr(keeping.psutil, "disk_partitions", lambda all: [mount])
    monkeypatch.setattr(keeping, "_REMOVABLE_ROOTS", (tmp_path,))
    assert keeping.is_removable(tmp_path / "loop.dcm") is removable


@pytest.mark.parametrize("closed", [False, True])
def test_calipers_alone_are_signed_and_reported_with_no_contour(desk, dicom, closed):
    desk.add(dicom("four"))
    desk.editing.set_notes(1, not_measurable=True) if closed else desk.editing.set_view(1, View.OTHER)
    desk.settle()
    with pytest.raises(InputError, match="no figure to approve"):
        desk.approve()
    desk.editing.set_calipers(1, [Caliper(frame=2, name="LVIDd", points_px=RULER)])
    desk.approve()
    out, value = export(desk, "report", "dicom"), desk.study.result.first(Measure.DISTANCE).value
    assert sorted(path.name for path in out.glob("*/*")) == ["measurements.dcm", "report.pdf"]
    assert f"LVIDd {value:.1f} mm" in pdf_text(next(out.rglob("report.pdf")))
    numbers = [one.MeasuredValueSequence[0].NumericValue for one in items(report(out)) if one.ValueType == "NUM"]
    assert report(out).VerificationFlag == "VERIFIED" and round(value, 2) in numbers


def test_what_anonymisers_leave_makes_no_two_patients_one(desk, dicom):
    nobody = {"PatientName": "Anonymized^^", "PatientID": "ANON"}
    desk.add(dicom("four", **nobody), dicom("other four", **nobody, StudyInstanceUID="2.25.8"))
    assert not desk.worklist.earlier_studies(desk.study)
    assert erasing.plan_erasure(desk.session, "echo", 1).loops == {1}
    with pytest.raises(InputError, match="several patients"):
        plan_erasure_of(desk.session.database, "ANON")
