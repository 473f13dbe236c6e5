"""Larger inputs, made from usual ones."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pydicom
from pydicom.encaps import encapsulate, generate_frames

from echoapp.formats.mr import write_stack
from echoapp.phantom.mr import MrScan


def longer(cine: Path, path: Path, frames: int, *, first: int = 0) -> Path:
    """A compressed DICOM cine, repeated from its frame `first` on. Each `first` makes another patient."""
    dataset = pydicom.dcmread(cine)
    own = list(generate_frames(dataset.PixelData, number_of_frames=dataset.NumberOfFrames))
    dataset.PixelData, dataset.NumberOfFrames = encapsulate(list(islice(cycle(own), first, first + frames))), frames
    dataset.PatientID, dataset.StudyInstanceUID = str(first), f"2.25.{first + 1}"
    dataset.pop("FrameTimeVector", None)
    dataset.FrameTime = dataset.get("FrameTime", 20)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path)
    return path


def variants(cine: Path, folder: Path, count: int) -> list[Path]:
    return [longer(cine, folder / f"{index}.dcm", 75, first=index) for index in range(count)]


def pad_project(project: Path, loops: int) -> None:
    """With copies of its first loop and that loop's result, each of another patient."""
    with closing(sqlite3.connect(project)) as connection, connection:
        have = connection.execute("SELECT count(*) FROM echo_loops").fetchone()[0]
        for number in range(have + 1, loops + 1):
            connection.execute(
                "INSERT INTO echo_loops (id, name, path, digest, stamp, source, thumbnail, header) "
                "SELECT ?1, name, path, digest, stamp, source, thumbnail, "
                "json_set(header, '$.study', ?2, '$.examination.patient_id', ?2) FROM echo_loops WHERE id = 1",
                (number, f"copy {number}"),
            )
            connection.execute(
                "INSERT INTO echo_results (loop, inputs, proposed_from, model, summary, proposals) "
                "SELECT ?, inputs, proposed_from, model, summary, x'' FROM echo_results WHERE loop = 1",
                (number,),
            )
            sample = connection.execute("SELECT arrays FROM echo_samples WHERE loop = 1").fetchone()[0]
            connection.execute(  # Two pixels make it another picture, which is learned from by itself.
                "INSERT INTO echo_samples (loop, arrays) VALUES (?, ?)", (number, sample[:-2] + number.to_bytes(2))
            )


def mr_volume(path: Path, *, fine: bool) -> Path:
    """A short-axis stack or, `fine`, one with ten times the pixels."""
    scan = MrScan.random(np.random.default_rng(41))
    planes = scan.short_axis(size=506, pixel_mm=0.5) if fine else scan.short_axis(size=160, pixel_mm=1.58)
    write_stack(path, scan.image(planes, np.zeros(1), breathing_mm=1)[0])
    return path


def mr_cycles(folder: Path) -> tuple[Path, Path]:
    """Short-axis cines of 10 and 100 phases."""
    scan = MrScan.random(np.random.default_rng(41))
    image = scan.image(scan.short_axis(), np.arange(10) / 10, breathing_mm=1)[0]
    write_stack(folder / "usual cycle.nii", image)
    write_stack(folder / "long cycle.nii", replace(image, pixels=image.pixels.repeat(10, axis=0)))
    return folder / "usual cycle.nii", folder / "long cycle.nii"
