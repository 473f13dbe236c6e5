"""The echo paper's experiment: error against the number of traced frames, and against γ."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from echoapp.echo.contouring.analysis import LoopAnalysis
from echoapp.echo.contouring.proposals import DEFAULT_GAMMA, AnalysisRequest, Settings, Use
from echoapp.echo.contouring.source import AnalysisSource
from echoapp.echo.loops.labelled import Labelled, read_labelled
from echoapp.echo.measuring.comparison import difference
from echoapp.echo.measuring.volumes import disk_volume, ejection_fraction
from echoapp.echo.models import methods
from echoapp.echo.models.model import EchoModel, Examples
from echoapp.echo.models.self_training import self_trained
from echoapp.echo.models.untraced import Untraced
from echoapp.errors import InputError
from echoapp.experiments.echo_summary import ON_OTHERS, ON_THE_LOOP, SUPERVISED, summarise
from echoapp.experiments.journal import Journal, Record
from echoapp.experiments.plans import EchoPlan
from echoapp.progress import Progress, part

Patient = list[Labelled]
_SWEPT_AT = 10


def run(folder: Path, plan: EchoPlan, out: Path, progress: Progress) -> None:
    for method in plan.methods:
        methods.check(method)
    patients: dict[int | None, list[Labelled]] = {}
    skipped: list[str] = []
    for one in read_labelled(folder, skipped=skipped, progress=part(progress, 0, 0.01)):
        if not one.loop.cine.spacing_mm:
            raise InputError(f"{one.loop.path}: it has no scale, so errors cannot be given in millimetres")
        ends = {frame: one.frames[frame] for frame in (min(one.contours_px), max(one.contours_px))}
        patients.setdefault(one.patient, []).append(replace(one, frames=ends) if plan.ends_only else one)
    if len(patients) < 2:
        raise InputError(f"{folder}: it takes two patients to train on one and score the other")
    scored, pool = _split(list(patients.values()), np.random.default_rng(plan.seed))
    available = sum(len(one.frames) for own in pool for one in own)
    if not (sizes := [size for size in sorted(set(plan.sizes)) if size <= available]):
        raise InputError(f"{folder}: only {available} traced frames are left to train on")
    skipped += [f"size {size}: only {available} traced frames are left" for size in plan.sizes if size > available]
    files = [one for own in patients.values() for one in own]
    data = (array for one in files for array in (one.loop.scans, *one.contours_px.values()))
    journal = Journal(out, {**asdict(plan), "files": [one.loop.name for one in files]}, data, skipped)
    swept = min(sizes, key=lambda size: abs(size - _SWEPT_AT))
    units, records = list(product(range(plan.draws), plan.methods, sizes)), []
    for done, (draw, method, size) in enumerate(units):
        share = part(progress, 0.01 + 0.99 * done / len(units), 0.01 + 0.99 * (done + 1) / len(units))
        traced, others = _drawn(pool, size, np.random.default_rng([plan.seed, draw]))
        untraced = [Untraced.of(one.loop.scans) for own in others[: plan.untraced] for one in own]
        work = partial(_unit, method, traced, untraced, scored, plan.gammas * (size == swept), plan.seed + draw, share)
        records += [
            {"method": method, "size": size, "draw": draw, **one}
            for one in journal.records(f"{method}-{size}-{draw}", work)
        ]
    summarise(journal, records)


def _split(patients: list[Patient], rng: np.random.Generator) -> tuple[list[Labelled], list[Patient]]:
    """Motion needs loops. Where a minority of patients have them, those are scored; else a random third."""
    held_out = [index for index, own in enumerate(patients) if any(len(one.loop.cine) > 1 for one in own)]
    if not 0 < len(held_out) <= len(patients) / 2:
        held_out = rng.permutation(held_out or len(patients))[: max(len(patients) // 3, 1)].tolist()
    pool = [own for index, own in enumerate(patients) if index not in held_out]
    return [one for index in held_out for one in patients[index]], pool


def _drawn(pool: Sequence[Patient], size: int, rng: np.random.Generator) -> tuple[Examples, list[Patient]]:
    """Two frames from each patient in turn, as a person would trace ED and ES, and round again if it takes more.

    With them come the patients who gave no frame, the last in turn first, so that every size has the same ones.
    """
    patients = [pool[index] for index in rng.permutation(len(pool))]
    examples = [Examples.join([one.examples for one in own]) for own in patients[:size]]
    shuffled = [own[rng.permutation(len(own))] if len(own) > 2 else own for own in examples]
    taken = np.concatenate([np.arange(len(own)) // 2 for own in shuffled]).argsort(kind="stable")[:size]
    givers = np.repeat(np.arange(len(shuffled)), [len(own) for own in shuffled])[taken]
    drawn = replace(Examples.join(shuffled)[taken], patients=None)  # so that none is held out, and all are learned
    return drawn, patients[: givers.max() : -1]


def _unit(
    method: str,
    traced: Examples,
    untraced: Sequence[Untraced],
    scored: Sequence[Labelled],
    gammas: Sequence[float],
    seed: int,
    progress: Progress,
) -> list[Record]:
    model = methods.train(traced, method=method, seed=seed, progress=part(progress, 0, 0.3))
    alone, swept = Settings(self_train=False, motion=False), sorted({DEFAULT_GAMMA, *gammas})
    runs, has_loops = [(SUPERVISED, alone)], any(len(one.loop.cine) > 1 for one in scored)
    if has_loops:
        runs += [("with motion", Settings(self_train=False))]
        runs += [(ON_THE_LOOP, Settings(gamma=gamma, seed=seed)) for gamma in swept]
    records = _records(model, runs, scored, part(progress, 0.3, 0.5))
    for done, gamma in enumerate(swept if untraced else ()):
        share = part(progress, 0.5 + 0.5 * done / len(swept), 0.5 + 0.5 * (done + 1) / len(swept))
        better = self_trained(model, traced, untraced, gamma=gamma, seed=seed, progress=part(share, 0, 0.7))
        runs = [(ON_OTHERS, replace(alone, gamma=gamma))]
        if has_loops and gamma == DEFAULT_GAMMA:
            runs.append((f"{ON_OTHERS}, then on the loop", Settings(seed=seed)))
        learned = {"learned_share": better.provenance.untraced_studies / len(untraced), "untraced": len(untraced)}
        records += [record | learned for record in _records(better, runs, scored, part(share, 0.7, 1))]
    return records


def _records(
    model: EchoModel, runs: Sequence[tuple[str, Settings]], scored: Sequence[Labelled], progress: Progress
) -> list[Record]:
    records = []
    for number, one in enumerate(scored):
        analysis = None
        for done, (condition, settings) in enumerate(runs):
            progress((number + done / len(runs)) / len(scored))
            request = AnalysisRequest(settings=settings)
            analysis = analysis or LoopAnalysis(model, AnalysisSource.of(one.loop), request)
            analysis.change(request)
            found = analysis.run().on_screen(one.loop.sector)
            shared = {"condition": condition, "gamma": settings.gamma, "loop": number}
            shared["learned_share"] = float(np.mean(found.use == Use.LEARNED))
            records += [shared | scores for scores in _scores(one, found.contours, found.confidence)]
    return records


def _scores(one: Labelled, found_px: np.ndarray, confidence: np.ndarray) -> Iterator[Record]:
    """For each traced frame. The EF error is the loop's, between its largest and its smallest tracing."""
    frames, size = list(one.contours_px), np.array(one.loop.cine.pixel_size)
    found, true = found_px[frames] * size, np.array(list(one.contours_px.values())) * size
    ends = np.argsort(disk_volume(true))[[-1, 0]]
    ours, theirs = (ejection_fraction(*disk_volume(contours[ends])) for contours in (found, true))
    for frame, pair in zip(frames, zip(found, true, strict=True), strict=True):
        scores = {"frame": frame, "confidence": float(confidence[frame]), **asdict(difference(*pair))}
        yield scores | ({"ef_error": abs(float(ours - theirs))} if len(frames) > 1 else {})
