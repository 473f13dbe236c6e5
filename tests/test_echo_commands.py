import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from echoapp.api import echo
from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.echo.measuring.measurements import NOT_APICAL
from echoapp.echo.measuring.volumes import disk_volume
from echoapp.echo.models import methods
from echoapp.echo.models.model import Examples
from echoapp.formats import volumes
from echoapp.formats.cine import Cine
from echoapp.formats.model_file import ModelFile
from echoapp.geometry import contour as contours
from echoapp.phantom.echo import EchoScan
from echoapp.phantom.windows import Window


def test_info(command, loop_file):
    status, out, _ = command("info", loop_file, "--json")
    assert (status, json.loads(out)["frames"], json.loads(out)["rows"]) == (0, 16, 300)


def test_training_and_a_batch_with_bad_and_same_named_files(
    command, quick_training, traced_folder, loop, loop_file, tmp_path
):
    model, out = tmp_path / "model", tmp_path / "out"
    assert command("echo", "train", traced_folder, "--out", model, "--seed", 1)[0] == 0
    assert echo.load_model(model).provenance.traced_frames == 2
    assert b"frame11" not in model.read_bytes()

    (bad := tmp_path / "bad.dcm").write_text("nothing")
    twin = shutil.copy(traced_folder / "frame2.nii.gz", tmp_path / "loop.nii.gz")
    status, _, errors = command(
        "echo", "segment", bad, loop_file, twin, "--model", model, "--out", out, "--no-self-train"
    )
    assert status == 1
    assert f"{bad}: this is no DICOM" in errors
    whole, still = (json.loads((out / name).read_text()) for name in ("loop.json", "loop-2.json"))
    true_volumes = disk_volume(loop[1])
    assert whole["ef_percent"] == pytest.approx(100 * (1 - true_volumes.min() / true_volumes.max()), abs=8)
    assert np.shape([frame["contour_px"] for frame in whole["frames"]]) == (16, 41, 2)
    assert (still["ef_percent"], still["reason"]) == (None, "A single frame has no ejection fraction.")
    mask, source = sitk.ReadImage(out / "loop_seg.nii.gz"), sitk.ReadImage(loop_file)
    assert (mask.GetSize(), mask.GetSpacing()) == (source.GetSize(), source.GetSpacing())


def test_training_learns_a_tracing_habit(quick_training, loop, loop_file):

    loaded = LoadedLoop.read(loop_file)
    wide = loop[1] + 8 * contours.normals(loop[1])
    model = methods.train(Examples(loaded.scans[::2], loaded.sector.contour_to_scan(wide[::2])))
    before, after = (
        echo.segment(loop_file, model=one, self_train=False, motion=False).contours_px[5] for one in (None, model)
    )
    assert contours.mean_distance(after, wide[5]) < 0.8 * contours.mean_distance(before, wide[5])


def test_bad_training_input_leaves_the_last_model(command, traced_folder, tmp_path):
    (model := tmp_path / "model").write_text("the last model")
    (traced_folder / "frame2_gt.nii.gz").write_bytes(b"broken")
    status, _, errors = command("echo", "train", traced_folder, "--out", model)
    assert (status, model.read_text()) == (1, "the last model")
    assert "frame2_gt.nii.gz" in errors


@pytest.mark.parametrize("kind", ["blank", "noise", "parasternal", "contrast"])
def test_what_is_no_apical_view_teaches_nothing_and_has_no_ef(kind, loop, tmp_path):
    rng = np.random.default_rng(0)
    cine = {
        "blank": lambda: Cine(frames=np.zeros((8, 200, 200), np.uint8)),
        "noise": lambda: Cine(frames=rng.integers(0, 256, (8, 200, 200), dtype=np.uint8)),
        "contrast": lambda: Cine(frames=np.where(loop[0].frames > 0, 255 - loop[0].frames, 0)),
        "parasternal": lambda: EchoScan.random_through(Window.PARASTERNAL_SHORT, rng).loop(np.arange(8) / 16, rows=300)[
            0
        ],
    }[kind]()
    volumes.write_cine(tmp_path / "a.nii", cine)
    result = echo.segment(tmp_path / "a.nii")
    assert (result.figures.ef_percent, result.figures.reason, result.proposals.iterations) == (None, NOT_APICAL.text, 0)
    assert result.confidence.max() < 0.2


def test_the_starting_model_can_be_rebuilt(command, tmp_path):
    assert command("echo", "pretrain", "--out", tmp_path / "start", "--effort", 0.001)[0] == 0
    made, shipped = (ModelFile.read(path, kind="echo") for path in (tmp_path / "start", methods.STARTING_MODEL))
    assert made.arrays.keys() == shipped.arrays.keys()
    assert made.details | {"learned": None} == shipped.details | {"learned": None}


def test_real_loops_are_measured_and_other_views_are_not(shared):
    for name in ("philips_echocv_a4c_cine.dcm", "sonosite_a4c_cine_stale_calibration.dcm"):
        assert 45 < echo.segment(shared / "files" / name, self_train=False).figures.ef_percent < 80
    for name in ("hp_psax_cine_nonsquare.dcm", "barre_plax_colour_cine_rle_palette", "ge_vivid_e95_mmode.dcm"):
        result = echo.segment(shared / "files" / name)
        assert (result.figures.ef_percent, result.proposals.iterations) == (None, 0)
        assert result.confidence.max() < 0.2
