import json

import numpy as np
import pytest

from echoapp.clinical.views import View
from echoapp.echo.loops.sector import SCAN_SHAPE, Sector
from echoapp.echo.views.adaptation import ViewAdaptation
from echoapp.echo.views.classifier import estimate_view
from echoapp.echo.views.network import ViewNetwork
from echoapp.echo.views.pretraining import pretrained
from echoapp.formats.echo import read_cine
from echoapp.phantom.echo import EchoScan
from echoapp.phantom.studies import EXAMINED, demo_scan
from echoapp.progress import silent


def scans_of(scan):
    cine = scan.loop(np.array([0.05, 0.3, 0.6]), rows=240)[0]
    return Sector.find(cine).scans(cine)


@pytest.mark.parametrize("view", View)
def test_simulated_loops_are_named_either_way_round(view):
    loops = [scans_of(EchoScan.random(np.random.default_rng([7, seed]), view=view)) for seed in range(6)]
    for mirrored in (False, True):
        estimates = [estimate_view(scans[..., ::-1] if mirrored else scans) for scans in loops]
        right = [estimate for estimate in estimates if estimate.view is view]
        assert len(right) >= (4 if mirrored else 5)
        assert all(estimate.is_mirrored == (mirrored and view is not View.OTHER) for estimate in right)


@pytest.mark.parametrize("recording", EXAMINED)
def test_the_demonstration_s_loops_are_named(recording):
    scan = demo_scan(recording)
    assert estimate_view(scans_of(scan)).view is scan.view


@pytest.mark.parametrize("grey", [0, 1, 128, 255])
def test_a_blank_picture_is_no_biplane_view(grey):
    assert not estimate_view(np.full((1, *SCAN_SHAPE), grey, np.uint8)).is_biplane_view


def test_a_correction_carries_over_to_other_frames_and_to_the_mirror_image(scan):
    scans = scans_of(scan)
    adaptation = ViewAdaptation.fit([(estimate_view(scans[:2]), View.A5C), (estimate_view(scans[1:]), View.A5C)])
    assert estimate_view(scans).view is View.A4C
    assert estimate_view(scans[..., ::-1], adaptation).view is View.A5C


def test_the_recipe_gives_a_network_that_loads():
    network = ViewNetwork.from_arrays(pretrained(effort=0.0005, seed=0, progress=silent).arrays)
    assert network(np.full((1, 80, 96, 2), 0.5, np.float32))[-1].isfinite().all()


def test_real_clips_are_named(shared):
    folder = shared / "echo/views"
    for entry in json.loads((folder / "expected.json").read_text()):
        cine = read_cine(folder / entry["file"], 30)
        assert estimate_view(Sector.find(cine).scans(cine)).view == entry["view"], entry["file"]
