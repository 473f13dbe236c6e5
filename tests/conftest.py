import multiprocessing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from echoapp.cli.main import main
from echoapp.formats import mr as mr_files
from echoapp.formats import volumes
from echoapp.formats.echo import read_cine, write_mask
from echoapp.geometry.contour import mean_distance
from echoapp.phantom.echo import EchoScan
from echoapp.phantom.heart import Heart
from echoapp.phantom.mr import MrScan

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def no_leaked_processes():
    yield
    assert not multiprocessing.active_children()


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
    return replace(EchoScan.random(np.random.default_rng(1), view="4CH", heart=heart), clutter_db=-7)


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
def label_folder(tmp_path_factory):
    """Five label volumes with no images."""
    folder, rng = tmp_path_factory.mktemp("labels"), np.random.default_rng(7)
    for index in range(5):
        scan = MrScan.random(rng)
        mr_files.write_stack(folder / f"heart{index}_gt.nii.gz", scan.labels(scan.volume(voxel_mm=2.9), 0))
    return folder
