import multiprocessing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from pydicom import Dataset
from pydicom.uid import UltrasoundMultiFrameImageStorage

from echoapp.cli.main import main
from echoapp.clinical.views import View
from echoapp.formats import mr as mr_files
from echoapp.formats import volumes
from echoapp.formats.dicom.source import item
from echoapp.formats.echo import read_cine
from echoapp.formats.echo_masks import write_mask
from echoapp.geometry.contour import mean_distance
from echoapp.phantom.echo import EchoScan
from echoapp.phantom.heart import Heart
from echoapp.phantom.mr import MrScan
from echoapp.phantom.windows import Window

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """In parallel, the GUI tests keep to one process, as they share a screen and its focus. The rest get one core."""
    if hasattr(config, "workerinput"):
        torch.set_num_threads(1)
        for one in items:
            one.add_marker(pytest.mark.xdist_group("gui" if "gui" in one.path.parts[-3:] else one.path.parent.name))


@pytest.fixture(autouse=True)
def no_leaked_processes():
    yield
    assert not multiprocessing.active_children()


@pytest.fixture(autouse=True)
def own_log(monkeypatch, tmp_path):
    monkeypatch.setattr("echoapp.failures.user_log_path", lambda *names, **options: tmp_path / "log")


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line, and gives its status, output and errors."""

    def run(*words):
        monkeypatch.setattr("sys.argv", ["echoapp", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def largest_gap():
    """Between two loops' contours. Rounding can slide points along a wall, so it is the walls that are compared."""
    return lambda ones, others: max(mean_distance(*pair) for pair in zip(ones, others, strict=True))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public test data is not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def scan():
    heart = Heart.random(np.random.default_rng(3))
    return replace(EchoScan.random(np.random.default_rng(1), view=View.A4C, heart=heart), clutter_db=-7)


@pytest.fixture(scope="session")
def loop(scan):
    """A cine from just before end-diastole to early filling, and its true contours."""
    return scan.loop(np.arange(-2, 14) / 24, rows=300, frame_time_ms=36)


@pytest.fixture(scope="session")
def loop_file(loop, tmp_path_factory):
    path = tmp_path_factory.mktemp("loop") / "loop.nii.gz"
    volumes.write_cine(path, loop[0])
    return path


@pytest.fixture
def traced_folder(loop, tmp_path):
    """Two stills of the loop, each with its mask."""
    cine, contours = loop
    for frame in (2, 11):
        path = tmp_path / "traced" / f"frame{frame}.nii.gz"
        volumes.write_cine(path, replace(cine, frames=cine.frames[[frame]]))
        write_mask(path.with_name(f"frame{frame}_gt.nii.gz"), contours[[frame]], read_cine(path))
    return tmp_path / "traced"


@pytest.fixture
def quick_training(monkeypatch):
    monkeypatch.setattr("echoapp.echo.dense.model.STEPS", (4, 30))


@pytest.fixture(scope="session")
def mr_scan():
    return MrScan.random(np.random.default_rng(103))


@pytest.fixture(scope="session")
def mr_views(mr_scan):
    """A short-axis stack and two long-axis planes at end-diastole, each as (image, labels)."""
    planes = [mr_scan.short_axis(), mr_scan.long_axis(0), mr_scan.long_axis(np.pi / 2)]
    return [mr_scan.image(plane, np.zeros(1), breathing_mm=1) for plane in planes]


@pytest.fixture(scope="session")
def mr_folder(mr_views, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mr") / "study"
    for name, (image, _) in zip(("short", "four", "two"), mr_views, strict=True):
        mr_files.write_stack(folder / f"{name}.nii.gz", image)
    return folder


@pytest.fixture(scope="session")
def mr_cine(mr_scan, tmp_path_factory):
    """A study's folder with ten phases of a short-axis stack and a four-chamber view."""
    folder = tmp_path_factory.mktemp("cine") / "cine"
    for name, plane in (
        ("short", mr_scan.short_axis(size=96, pixel_mm=2)),
        ("four", mr_scan.long_axis(0, size=96, pixel_mm=2)),
    ):
        mr_files.write_stack(folder / f"{name}.nii", mr_scan.image(plane, np.arange(10) / 10, breathing_mm=1)[0])
    return folder


@pytest.fixture(scope="session")
def cine_as_dicom():
    """Writes a cine as ultrasound DICOM. Keywords set or replace elements."""

    def write(path, cine, **elements):
        dataset, (rows, columns) = Dataset(), cine.shape
        region = item(
            RegionSpatialFormat=1, RegionDataType=1, RegionFlags=0, PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3
        )
        region.update(
            item(
                RegionLocationMinX0=0,
                RegionLocationMinY0=0,
                RegionLocationMaxX1=columns - 1,
                RegionLocationMaxY1=rows - 1,
            )
        )
        region.PhysicalDeltaX, region.PhysicalDeltaY = (size / 10 for size in cine.spacing_mm)
        dataset.set_pixel_data(cine.frames, "MONOCHROME2", 8)
        usual = {"SOPClassUID": UltrasoundMultiFrameImageStorage, "Modality": "US", "FrameTime": 36}
        usual |= {"StudyInstanceUID": "2.25.1", "SeriesInstanceUID": "2.25.2", "SequenceOfUltrasoundRegions": [region]}
        usual |= {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "Simulated^Heart", "PatientID": "SIM7"}
        dataset.update(item(**usual | {"StudyDate": "20200102", "PatientAge": "050Y", "PatientSex": "F"} | elements))
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
        return path

    return write


@pytest.fixture(scope="session")
def echo_study(scan, cine_as_dicom, tmp_path_factory):
    """A folder with no extensions: both apical views, a parasternal one, and a four-chamber view under stress."""
    folder, rng = tmp_path_factory.mktemp("echo") / "пациент", np.random.default_rng(5)
    two = replace(EchoScan.random(rng, view=View.A2C, heart=scan.heart), clutter_db=-7)
    scans = {
        "IM1": EchoScan.random_through(Window.PARASTERNAL_SHORT, rng),
        "IM2": two,
        "IM3": scan,
        "IM4": replace(scan, seed=5),
    }
    for name, one in scans.items():
        cine = one.loop(np.arange(-2, 14) / 24, rows=300)[0]
        stage = {"StageName": "Peak"} if name == "IM4" else {}
        cine_as_dicom(folder / "A" / name, cine, PatientName="@SUM(1)^<b>", PatientSize=1.7, PatientWeight=70, **stage)
    (folder / "notes.txt").write_text("no image")
    return folder


@pytest.fixture(scope="session")
def label_folder(tmp_path_factory):
    """Five label volumes with no images."""
    folder, rng = tmp_path_factory.mktemp("labels"), np.random.default_rng(7)
    for index in range(5):
        scan = MrScan.random(rng)
        mr_files.write_stack(folder / f"heart{index}_gt.nii.gz", scan.labels(scan.volume(voxel_mm=2.9), 0))
    return folder
