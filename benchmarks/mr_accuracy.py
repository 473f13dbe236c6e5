"""MR accuracy on whole-heart labels and on simulated hearts: `python benchmarks/mr_accuracy.py FOUR_CHAMBER_LABELS`.

It prints one JSON object. Errors are symmetric mean surface distances in millimetres.
"""

import json
import sys
from pathlib import Path

import numpy as np

from echoapp.errors import InputError
from echoapp.formats.folders import labelled_pairs
from echoapp.formats.mr import read_labels
from echoapp.geometry.stack import Stack
from echoapp.mr import fitting, measurements
from echoapp.mr.building import Subject, build
from echoapp.mr.enlargement import Enlargement
from echoapp.mr.fit import FitSettings
from echoapp.mr.model import MrModel
from echoapp.phantom.mr import MrScan

_FOLDS, _HEARTS = 5, 12
_FOUR_CHAMBERS = {"lv": 1, "rv": 2, "la": 3, "ra": 4}


def errors(model: MrModel, stacks: list[Stack], truth: Stack, settings: FitSettings) -> dict[str, float]:
    return measurements.errors_mm(model.anatomy, fitting.fit(model, stacks, settings).shape_mm, truth, model.labels)


def four_chambers(folder: Path) -> dict[str, float]:
    """Models built from labels alone, fitted to the label volumes that they left out, by NMI and annealing."""
    subjects = [Subject(name=path.name, labelled=read_labels(path)) for _, path in labelled_pairs(folder)]
    found: dict[str, list[float]] = {"standard": [], "enlarged": []}
    for fold in range(_FOLDS):
        left_out = subjects[fold::_FOLDS]
        model = build([one for one in subjects if one not in left_out], _FOUR_CHAMBERS, enlargement=Enlargement())
        for basis, values in found.items():
            settings = FitSettings(basis=basis, criterion="nmi", optimizer="annealing")
            for one in left_out:
                values.extend(errors(model, [one.labelled], one.labelled, settings).values())
    standard, enlarged = (np.mean(values) for values in found.values())
    return {"standard_mm": standard, "enlarged_mm": enlarged, "enlargement_cut": 1 - enlarged / standard}


def simulated() -> dict[str, float]:
    """The starting model on new hearts, at ED and ES in turn, with breath-hold shifts of about 1.5 mm."""
    model, rng, found = MrModel.load(None), np.random.default_rng(2024), {}
    for index in range(_HEARTS):
        scan = MrScan.random(rng)
        phase = scan.heart.systole * (index % 2)
        planes = [scan.short_axis(), scan.long_axis(0), scan.long_axis(np.pi / 2)]
        stacks = [scan.image(plane, np.array([phase]), breathing_mm=1.5)[0] for plane in planes]
        truth = scan.labels(scan.volume(voxel_mm=1.5), phase)
        for name, views, criterion in (
            ("both_axes", stacks, "learned"),
            ("both_axes_mahalanobis", stacks, "mahalanobis"),
            ("short_axis", stacks[:1], "learned"),
        ):
            try:
                each = errors(model, views, truth, FitSettings(criterion=criterion))
            except InputError:
                each = {}
            found.setdefault(f"{name}_refused_share", []).append(not each)
            found.setdefault(f"{name}_mm", []).extend(each.values())
            found.setdefault(f"{name}_atria_mm", []).extend(each[atrium] for atrium in each.keys() & {"la", "ra"})
    return {name: np.mean(values) for name, values in found.items()}


if __name__ == "__main__":
    figures = simulated() | (four_chambers(Path(sys.argv[1])) if sys.argv[1:] else {})
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))
