import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from echoapp.api import project
from echoapp.clinical.identity import Examination
from echoapp.clinical.notes import StudyNotes
from echoapp.clinical.quantities import Measure
from echoapp.clinical.structures import Structure
from echoapp.errors import InputError
from echoapp.geometry import surface
from echoapp.mr.measuring.corrections import Place
from echoapp.mr.measuring.papillary import Papillary
from echoapp.mr.measuring.valves import Valve
from echoapp.services.mr import record
from echoapp.services.mr.examples import subjects_of
from echoapp.services.mr.learning import TrainingSet, learnable
from echoapp.services.mr.pictures import key_pictures
from echoapp.services.mr.reading import reopened
from echoapp.services.states import State
from echoapp.storage.mr_studies import MrStudyStore
from tests.mr import toy_heart as toy
from tests.mr.toy_project import use_toy_fitter, write_volumes

PLACE = Place(0, 7, "lv")


def enlarge(desk, phase=0, factor=1.2):
    study = desk.mr.study
    desk.mr.editing.draw(study, phase, PLACE, surface.rings(toy.scaled(study.shown(phase).outline(PLACE), factor)))
    return desk.settled().entry.result


def edv(result):
    return result.first(Measure.EDV).value


def test_a_study_is_fitted_when_it_is_opened_and_the_others_in_the_background(desk, tmp_path):
    desk.add(*(write_volumes(tmp_path / name, brightness) for brightness, name in enumerate("abc")))
    assert [study.result.ef_percent for study in desk.mr.worklist.studies.values()] == pytest.approx([51] * 3)
    assert (desk.mr.selection.selected, desk.messages) == (1, [])


def test_an_edit_and_its_undo_move_neither_phase_nor_study(desk, study, tmp_path):
    before = study.entry.result
    desk.mr.selection.set_phase(7)
    assert edv(enlarge(desk)) > edv(before) + 5
    assert (study.phase, study.entry.state) == (7, State.CORRECTED)
    other = desk.add(write_volumes(tmp_path / "other", 1))
    desk.session.history.undo()
    assert desk.settled() is other
    assert desk.mr.worklist.studies[study.id].result == before


def test_corrections_outlive_closing_and_a_new_fit(desk, study, monkeypatch):
    corrected = enlarge(desk, toy.LV_ES)
    drawn = study.shown(toy.LV_ES).outline(PLACE)
    study = desk.reopen()
    assert study.entry.result == corrected
    monkeypatch.setattr(toy, "LV_ES", 5)
    desk.mr.fitting.fit(study, whole=True)
    assert desk.settled().main.function.es_phase == 4
    np.testing.assert_array_equal(study.shown(4).outline(PLACE), drawn)


def test_fitting_one_phase_does_not_replace_the_result(desk, study):
    before = study.entry.result
    desk.mr.selection.set_phase(2)
    desk.mr.fitting.change_settings(modes=1)
    desk.mr.fitting.fit(study, whole=False)
    assert desk.settled().entry.result == before
    assert [study.shown(phase).fit.settings.modes for phase in (2, 3)] == [1, 3]


def test_valves_ends_and_papillary_muscles_reach_the_result(desk, study):
    before, mitral = study.entry.result, study.shown(0).valves[Valve.MITRAL]
    lower = replace(mitral, centre_mm=tuple(np.subtract(mitral.centre_mm, 5 * toy.TURN[:, 2]).tolist()))
    desk.mr.editing.set_valve(study, 0, Valve.MITRAL, lower)
    assert edv(before) - edv(desk.settled().entry.result) == pytest.approx(10, abs=2)
    desk.mr.editing.set_ends(study, "rv", es=2)
    assert desk.settled().main.key_phases == {"ED": 0, "ES": toy.LV_ES, "RV ES": 2}
    assert "stroke_volumes_disagree" in [warning.code for warning in study.entry.result.warnings]
    desk.mr.worklist.set_papillary(Papillary.MASS)
    assert desk.settled().entry.result.papillary == "mass"
    assert desk.reopen().entry.stored.valves == {0: {Valve.MITRAL: lower}}


def test_an_approval_is_frozen_until_it_is_withdrawn(desk, study, monkeypatch):
    approved = desk.approve()
    use_toy_fitter(monkeypatch, rv_shortening=0.1)
    desk.mr.fitting.fit(study, whole=True)
    desk.settled()
    desk.mr.worklist.set_papillary(Papillary.MASS)
    assert desk.reopen().entry.result == desk.mr.study.main.result == approved
    with pytest.raises(InputError, match="Withdraw"):
        enlarge(desk)
    desk.mr.approving.withdraw(study.id)
    assert desk.settled().entry.result.first(Measure.EF, Structure.RV).value == pytest.approx(19)
    desk.session.history.undo()
    assert desk.settled().entry.result == approved


def test_typed_details_withdraw_an_approval_and_a_comment_does_not(desk, study):
    desk.approve()
    desk.mr.worklist.set_notes(study.id, StudyNotes(comment="seen"))
    assert study.entry.approval
    desk.mr.worklist.set_notes(study.id, StudyNotes(weight_kg=80))
    assert not study.entry.approval


def test_what_changed_after_the_offer_is_not_signed(desk, study):
    offers = []
    desk.mr.approving.offer(study, offers.append)
    desk.settled()
    enlarge(desk)
    with pytest.raises(InputError, match="changed"):
        desk.mr.approving.approve(offers[0], "A Reader")
    shown = [(one.title, one.doubtful) for one in key_pictures(offers[0].reading) if one.end == "ED"]
    assert shown == [*((f"Slice {number}", number == 3) for number in range(1, 13)), ("Series 2", False)]


def test_approved_corrections_are_learned_unless_the_study_is_locked(desk, study):
    enlarge(desk)
    desk.approve()
    examples = TrainingSet.of(desk.session.database, desk.mr.worklist.studies.values()).examples
    first = subjects_of(examples[study.id], toy.LABELS)[0]
    np.testing.assert_array_equal(first.labelled.pixels[0], study.shown(0).labels(0, toy.LABELS))
    desk.mr.worklist.set_locked(study.id, True)
    assert desk.mr.training.approved == []
    header = replace(study.entry.stored.header, examination=Examination(patient_id="A1"))
    MrStudyStore(desk.session.database).update(study.id, header=header, removed=True)
    later = SimpleNamespace(stored=replace(study.entry.stored, id=99, header=header, locked=False))
    assert learnable(desk.session.database, [later]) == []


def test_the_record_states_the_result_of_the_window(desk, study):
    enlarge(desk)
    result, reading = desk.approve(), reopened(desk.session.database, study.entry)
    written = json.loads(json.dumps(record.record(reading), allow_nan=False))
    assert written["function"]["ventricles"]["lv"]["edv_ml"] == written["volumes_ml"]["lv"] == edv(result)
    assert written["approval"].startswith("Approved by A Reader")
    traced = [one for one in record.outline_records(reading) if one["origin"] == "traced"]
    assert [(one["phase"], one["plane"], one["structure"]) for one in traced] == [(0, 7, "lv")]


def test_a_study_that_cannot_be_read_is_set_aside(desk, tmp_path):
    folders = [write_volumes(tmp_path / name, brightness) for brightness, name in enumerate("abc")]
    desk.add(*folders)
    (folders[1] / "short.nii").write_bytes(b"damaged")
    desk.reopen()
    desk.mr.worklist.set_papillary(Papillary.MASS)
    desk.settled()
    assert list(desk.mr.upkeep.set_aside) == [2]
    assert [study.result and study.result.papillary for study in desk.mr.worklist.studies.values()] == [
        "mass",
        None,
        "mass",
    ]


def test_a_study_closed_as_not_measurable_exports_no_figure(desk, study):
    desk.mr.worklist.set_notes(study.id, StudyNotes(not_measurable=True))
    assert desk.settled().entry.result.quantities == ()
    assert project.export(desk.path, out := desk.path.with_name("out")) == ([], [])
    assert sorted(path.name for path in out.rglob("*.*")) == ["report-unapproved.pdf", "results.csv"]
    assert "LV EF" not in (out / "results.csv").read_text("utf-8-sig")
