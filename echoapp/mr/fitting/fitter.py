"""Fitting the model to a study: one phase, or the whole cycle."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from echoapp.errors import InputError
from echoapp.geometry.pose import Pose
from echoapp.geometry.stack import Stack
from echoapp.mr.fitting import agreement, breathing, cycle, locator
from echoapp.mr.fitting.basal_slice import beyond_base
from echoapp.mr.fitting.criteria import CRITERIA, scaled
from echoapp.mr.fitting.descent import descend
from echoapp.mr.fitting.evidence import Reader, without_oversights
from echoapp.mr.fitting.fit import Fit, FitSettings
from echoapp.mr.fitting.optimizers import OPTIMIZERS
from echoapp.mr.shape.model import MrModel
from echoapp.mr.shape.untangling import untangled
from echoapp.mr.training.network import BOTH_LOOKS, Look

_BREATHING_ROUNDS, _TRACKING_ROUNDS = 3, 3
_ALTERNATING_FROM = 20
"""With so many phases, smoothing averages neighbours, so each needs only one of the network's two looks."""

Watcher = Callable[[float, Fit], None]
"""Called as a fit goes on, with the share done and the fit so far. It cancels by raising `errors.Cancelled`."""


class Fitter:
    """Fits a model to all of a study's stacks together. Where the heart is, it finds out once."""

    def __init__(self, model: MrModel, stacks: Sequence[Stack], *, start: Pose | None = None) -> None:
        """Without a `start` that a person chose, the heart is searched for."""
        if not stacks:
            raise InputError("no series is chosen")
        self._model, self._stacks, self._start = model, stacks, start
        self._read = Reader(model, start(model.mean_mm) if start else None)
        self._found: dict[tuple[int, tuple[Look, ...]], list[Stack]] = {}
        self._located: dict[int, tuple[Pose, np.ndarray]] = {}
        self._began = 0.0
        self.phases = max(len(stack.pixels) for stack in stacks)

    def fit(self, settings: FitSettings, phase: int = 0, watcher: Watcher = lambda *_: None) -> Fit:
        return self._finished(self._first(settings, phase, watcher), self._evidence(phase))

    def refit(self, fit: Fit, settings: FitSettings) -> Fit:
        """A quick preview under other settings: a few rounds from `fit`, whose breath-hold shifts it keeps."""
        self._began, found = time.perf_counter(), self._evidence(fit.phase)
        moved = self._model.bases[fit.settings.basis].displacement(fit.weights)
        start = replace(self._started(settings, fit.phase, fit.pose, moved), drifts_mm=fit.drifts_mm)
        *_, last = self._rounds(start, found, _tracking_blurs(settings), 0)
        return self._finished(last, found)

    def fit_cycle(self, settings: FitSettings, phase: int = 0, watcher: Watcher = lambda *_: None) -> list[Fit]:
        """Fit `phase`, follow the heart from there both ways round the cycle, and smooth its motion."""
        count, blurs = self.phases, _tracking_blurs(settings)

        def evidence(at: int) -> list[Stack]:
            alternating = count >= _ALTERNATING_FROM and at != phase
            return self._evidence(at, (BOTH_LOOKS[at % 2],) if alternating else BOTH_LOOKS)

        fits = {phase: self._first(settings, phase, lambda share, partial: watcher(share / count, partial))}
        ways = {
            (phase + way * step) % count: way
            for way, end in ((1, count + 2), (-1, count + 1))
            for step in range(1, end // 2)
        }
        ahead = ThreadPoolExecutor(1)  # the network reads the next phases while this one is fitted
        try:
            for (at, way), found in zip(ways.items(), ahead.map(evidence, ways), strict=True):
                *_, fits[at] = self._rounds(replace(fits[(at - way) % count], phase=at), found, blurs, 0)
                watcher(0.9 * len(fits) / count, fits[at])
        finally:
            ahead.shutdown(cancel_futures=True)
        smoothed = cycle.smoothed(self._model, [fits[at] for at in range(count)])
        return [self._finished(one, evidence(one.phase)) for one in smoothed]

    def located(self, phase: int) -> tuple[Pose, np.ndarray]:
        """Where a fit starts: a pose, and weights of the first standard modes."""
        if not 0 <= phase < self.phases:
            raise InputError(f"there is no phase {phase}; its phases are 0 to {self.phases - 1}")
        if phase not in self._located:
            start = self._start
            self._located[phase] = (start, np.zeros(0)) if start else locator.locate(self._model, self._evidence(phase))
        return self._located[phase]

    def _first(self, settings: FitSettings, phase: int, watcher: Watcher) -> Fit:
        self._began, blurs = time.perf_counter(), CRITERIA[settings.criterion].blurs
        pose, rough = self.located(phase)
        result = self._started(settings, phase, pose, self._model.bases["standard"].displacement(rough))
        for done, partial in enumerate(self._rounds(result, self._evidence(phase), blurs, _BREATHING_ROUNDS)):
            watcher(done / len(blurs), result := partial)
        if len(result.energy) <= len(blurs):
            raise InputError("the model lies outside the images; place it on the heart")
        return result

    def _started(self, settings: FitSettings, phase: int, pose: Pose, displacement_mm: np.ndarray) -> Fit:
        """The nearest that the settings' modes come to a displacement from the mean shape."""
        model, basis = self._model, self._model.bases[settings.basis]
        modes = settings.mode_count(len(basis))
        weights = basis.limited(basis.project(displacement_mm)[:modes].astype(float))
        return Fit(
            settings=replace(settings, modes=modes),
            phase=phase,
            pose=pose,
            weights=weights,
            shape_mm=model.shape(settings.basis, pose, weights),
            drifts_mm=tuple(np.zeros((stack.shape[0], 3)) for stack in self._stacks),
        )

    def _finished(self, fit: Fit, found: Sequence[Stack]) -> Fit:
        anatomy, found = self._model.anatomy, _steadied(found, fit.drifts_mm)
        shape, tangled = untangled(anatomy, fit.shape_mm)
        sums = [agreement.overlaps(anatomy, shape, stack) for stack in found]
        return replace(
            fit,
            shape_mm=shape,
            tangled=tangled,
            beyond_base=beyond_base(anatomy, shape, self._stacks[0]) if len(found) == 1 and self._model.network else {},
            agreement={name: agreement.dice(sums, [name]) for name in sums[0]},
            plane_agreement=tuple(map(agreement.plane_agreement, sums)),
            confidence=agreement.vertex_confidence(anatomy, shape, found),
            seconds=time.perf_counter() - self._began,
        )

    def _evidence(self, phase: int, looks: tuple[Look, ...] = BOTH_LOOKS) -> list[Stack]:
        if (phase, looks) not in self._found:
            self._found[phase, looks] = self._read(self._images(phase), looks)
        return self._found[phase, looks]

    def _images(self, phase: int) -> list[Stack]:
        return [stack.at_phase(phase, self.phases) for stack in self._stacks]

    def _rounds(self, fit: Fit, found: Sequence[Stack], blurs: Sequence[float], breathing_rounds: int) -> Iterator[Fit]:
        """The fit at the start and after each round. In the first few, the planes' drifts are estimated too."""
        model, settings, drifts = self._model, fit.settings, fit.drifts_mm
        if settings.criterion == "learned":
            read = without_oversights(model.anatomy, fit.shape_mm, found, held=("lv", "epicardium", "rv"))
        else:
            read = [scaled(stack, of_labels=not model.network) for stack in self._images(fit.phase)]
        criterion, energy = CRITERIA[settings.criterion](model, _steadied(read, drifts)), list[float]()
        optimizer, times = OPTIMIZERS[settings.optimizer], list[float]()
        for pose, weights, value in descend(
            criterion, optimizer, basis=settings.basis, pose=fit.pose, weights=fit.weights, blurs=blurs
        ):
            shape, seconds = model.shape(settings.basis, pose, weights), time.perf_counter() - self._began
            energy.append(value)
            times.append(seconds)
            yield replace(
                fit,
                pose=pose,
                weights=weights,
                shape_mm=shape,
                drifts_mm=drifts,
                energy=tuple(energy),
                energy_seconds=tuple(at - times[0] for at in times),
                seconds=seconds,
            )
            if len(energy) <= breathing_rounds:
                drifts = breathing.estimate(model.anatomy, shape, found, drifts)
                criterion.stacks = _steadied(read, drifts)


def _tracking_blurs(settings: FitSettings) -> Sequence[float]:
    return CRITERIA[settings.criterion].blurs[-2 * _TRACKING_ROUNDS :: 2]


def _steadied(stacks: Sequence[Stack], drifts_mm: Sequence[np.ndarray]) -> list[Stack]:
    return [breathing.steadied(*pair) for pair in zip(stacks, drifts_mm, strict=True)]
