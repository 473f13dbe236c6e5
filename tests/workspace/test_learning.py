import numpy as np
import pytest

from echoapp.clinical.structures import Structure
from echoapp.clinical.views import View
from echoapp.echo.views.estimate import ViewEstimate
from echoapp.formats.model_file import ModelFile
from echoapp.services.cohort.history import LearningHistory
from echoapp.services.echo import learning, samples
from echoapp.services.echo.learning_records import NewModel, RoundDone
from echoapp.storage.echo_tracings import Place
from echoapp.storage.learning_rounds import RoundRecord
from echoapp.workspace import erasing

LV3 = Place(Structure.LV, 3)
OTHER_PATIENT = {"PatientName": "Simulated^Other", "PatientID": "SIM8", "StudyInstanceUID": "2.25.8"}


@pytest.fixture
def rounds(biplane, monkeypatch):
    """Each round shrinks systole a little more, and every third settles. The list holds each round's first loop."""
    firsts = []

    def round_job(project, content, parent, settings, first, progress):
        firsts.append(first)
        done = ModelFile.from_bytes(content, kind="echo").details.get("rounds", 0) + 1
        file = ModelFile("echo", {"method": "dense", "shrink": 0.02 * done, "rounds": done}, {"weight": np.zeros(1)})
        loops = biplane.worklist.loops.keys() - biplane.worklist.locked_out
        record = RoundRecord(base=parent, outcome="kept", offered=len(loops), subjects=tuple(loops))
        return RoundDone(NewModel.of(file, "self-trained", frozenset(loops), parent), "Kept.", done % 3 == 0, record)

    monkeypatch.setattr(learning, "round_job", round_job)
    return firsts


def learn(desk):
    desk.echo.self_training.set_enabled(True)
    desk.settle()


def test_it_learns_with_nothing_traced_settles_and_goes_on_for_each_import(biplane, rounds, dicom):
    before = biplane.selection.current.proposals.contours
    learn(biplane)
    assert (rounds, len(biplane.worklist.models.history)) == ([1, 1, 1], 2)
    assert biplane.study.result.model == biplane.worklist.models.history[-1].digest
    np.testing.assert_array_equal(biplane.selection.current.ghost(9), before[9])
    biplane.reopen()
    np.testing.assert_array_equal(biplane.selection.current.ghost(9), before[9])
    assert len(rounds) == 3 and not biplane.echo.self_training.learning
    biplane.add(dicom("other four", **OTHER_PATIENT))
    assert rounds[3:] == [3, 3, 3]
    assert biplane.worklist.models.store.sources(biplane.worklist.models.current.digest) == {1, 2, 3}


def test_its_rounds_are_on_record_and_forget_an_erased_patient(biplane, rounds, dicom):
    learn(biplane)
    biplane.add(dicom("other four", **OTHER_PATIENT))
    history = LearningHistory.of(biplane.session.database, "echo")
    assert [sorted(one.subjects) for one in history.rounds] == [[1, 2]] * 3 + [[1, 2, 3]] * 3
    assert [own for _, own in history.models] == [[], [1, 2], [1, 2, 3]]
    biplane.echo.self_training.set_enabled(False)
    erasing.erase(biplane.session, erasing.plan_erasure(biplane.session, "echo", 1))
    history = LearningHistory.of(biplane.session.database, "echo")
    assert [(one.subjects, one.erased) for one in history.rounds] == [((), 2)] * 3 + [((3,), 2)] * 3
    assert list(history.names) == [3] and history.tables()["rounds"][-1]["learned_from"] == 3


def test_it_resumes_after_a_restart(biplane, rounds):
    biplane.echo.self_training.set_enabled(True)
    while not biplane.echo.self_training.run.rounds:
        biplane.session.poll()
    biplane.reopen()
    assert len(rounds) == 3
    assert len(biplane.worklist.models.history) == 2


def test_its_model_waits_until_the_edited_study_is_left(biplane, rounds, dicom):
    biplane.add(dicom("other four", **OTHER_PATIENT))
    biplane.selection.select(1)
    biplane.settle()
    biplane.editing.trace(1, LV3, biplane.selection.open[1].outline(3) + 1)
    biplane.settle()
    shown = biplane.study.result
    learn(biplane)
    assert biplane.echo.self_training.waiting and biplane.study.result == shown
    biplane.selection.select(3)
    biplane.settle()
    assert biplane.worklist.study_of(1).result.model != shown.model


def test_going_back_to_a_model_keeps_it(biplane, rounds):
    learn(biplane)
    biplane.echo.self_training.go_back((start := biplane.worklist.models.history[0]).digest)
    biplane.reopen()
    assert (biplane.worklist.models.current, len(rounds)) == (start, 3)


def test_locked_patients_other_views_and_removed_loops_are_not_learned_from(biplane, dicom):
    biplane.add(dicom("other four", **OTHER_PATIENT), dicom("other two", **OTHER_PATIENT))
    for loop in (1, 3):
        biplane.selection.select(loop)
        biplane.settle()
        biplane.editing.trace(loop, LV3, biplane.selection.open[loop].outline(3) + 1)
        biplane.settle()
    biplane.editing.set_locked(2, True)
    biplane.editing.remove([2])
    biplane.editing.set_view(4, View.A3C)
    database, loops = biplane.session.database, biplane.worklist.with_removed()
    untraced = samples.untraced_samples(database, loops, first=3)
    assert (list(untraced), samples.traced_examples(database, loops)[1]) == ([3], {3})
    assert untraced[3].priority and untraced[3].spread.shape == (6, 41, 2)


def test_a_corrected_view_renames_loops_that_look_alike_until_it_is_undone(desk, dicom, monkeypatch):
    unsure = ViewEstimate((0.75, 0.03, 0.02, 0.18, 0.02), features=(1.0, 0.0))
    monkeypatch.setattr("echoapp.services.echo.view_learning.view_estimates", lambda database: {1: unsure, 2: unsure})
    desk.add(dicom("four"), dicom("other four", **OTHER_PATIENT))
    assert desk.worklist.study_of(2).result.ef_percent
    desk.editing.set_view(1, View.A5C)
    desk.settle()
    assert (desk.worklist.loops[2].named_view, desk.worklist.study_of(2).result.ef_percent) == (View.A5C, None)
    desk.session.history.undo()
    desk.settle()
    assert desk.worklist.study_of(2).result.ef_percent


def test_corrections_are_learned_beside_loops_that_an_earlier_network_saw(biplane, dicom, monkeypatch):
    biplane.add(dicom("other four", **OTHER_PATIENT), dicom("other two", **OTHER_PATIENT))
    old, new = (ViewEstimate((0.75, 0.03, 0.02, 0.18, 0.02), features=(1.0,) * size) for size in (2, 3))
    estimates = {1: old, 2: old, 3: new, 4: new}
    monkeypatch.setattr("echoapp.services.echo.view_learning.view_estimates", lambda database: estimates)
    biplane.editing.set_view(1, View.A5C)
    biplane.editing.set_view(3, View.A5C)
    biplane.settle()
    assert [biplane.worklist.loops[loop].named_view for loop in (2, 4)] == [View.A5C] * 2
