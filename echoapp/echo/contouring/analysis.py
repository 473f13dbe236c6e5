"""Contouring one loop: detection, motion and self-training, in steps short enough to interleave with requests."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from echoapp.clinical.structures import Structure
from echoapp.echo.contouring import motion
from echoapp.echo.contouring.distinct_frames import DistinctFrames
from echoapp.echo.contouring.flow import Flow
from echoapp.echo.contouring.proposals import AnalysisRequest, Proposals, StructureProposals, TissueTracks, Use
from echoapp.echo.contouring.source import AnalysisSource
from echoapp.echo.models import confidence, self_training
from echoapp.echo.models.examples import OUTER_STRUCTURES
from echoapp.echo.models.model import Detections, EchoModel, Examples
from echoapp.echo.models.nesting import nested, yielding
from echoapp.echo.views.classifier import estimate_view
from echoapp.learning.steps import silently

_CHUNK = 8
_NEWEST_SHARE = 0.5
"""Each re-detection draws new pose hypotheses and joins a running mean with this weight, so evidence accumulates."""
_COLOUR_PRESENCE = 0.1


class LoopAnalysis:
    """Call `step` until `settled`, and `change` whenever the request does.

    The settled proposals depend on the loop, the model, the settings and the tracings alone. The model is not altered.
    All work is on the loop's distinct frames, and is spread over the others at the end.
    """

    def __init__(self, model: EchoModel, source: AnalysisSource, request: AnalysisRequest) -> None:
        self._model, self._source, self._request = model, source, request
        self._distinct = DistinctFrames.of(source.scans)
        self._scans = source.scans if len(self._distinct) == len(source) else source.scans[self._distinct.frames]
        self._detected = Detections.blank(len(self._scans))
        self._chunks = np.split(np.arange(len(self._scans)), range(_CHUNK, len(self._scans), _CHUNK))
        self._waiting = list(self._chunks)
        self._flow = Flow(self._scans)
        self._work = self._all_steps()
        self._last: Proposals | None = None

    @property
    def settled(self) -> bool:
        return self._last is not None and self._last.settled

    def change(self, request: AnalysisRequest) -> None:
        before, self._request = self._request, request
        if request.settings != before.settings or not request.has_tracings_of(before):
            self._work, self._last = self._all_steps(), None

    def step(self) -> Proposals | None:
        """Do a little work, and return the proposals if it changed them."""
        proposals = next(self._work, None)
        self._last = proposals or self._last
        return proposals

    def run(self) -> Proposals:
        """Do all the work that is left."""
        while not self.settled:
            self.step()
        assert self._last
        return self._last

    def _manual(self, structure: Structure = Structure.LV) -> dict[int, np.ndarray]:
        """The tracings by distinct frame."""
        traced = self._request.traced(structure)
        return {int(self._distinct.standing_for[frame]): traced[frame] for frame in sorted(traced)}

    def _all_steps(self) -> Iterator[Proposals | None]:
        yield from self._detection()
        while not self._flow.complete:
            self._flow.advance()
            yield None
        cavity = unaided = self._joined(self._detected, {})
        if manual := self._manual():
            yield None
            cavity = self._joined(self._detected, manual)
        is_aided = any(self._request.manual.values())
        proposals = replace(
            self._proposals(cavity),
            unaided=unaided.contours[self._distinct.standing_for] if is_aided else None,
            view=estimate_view(self._scans),
            tissue=self._tissue(cavity),
        )
        yield proposals
        outer = yield from self._outer(cavity)
        proposals = replace(proposals, others=self._others(outer, proposals))
        if outer:
            yield proposals
        if self._request.settings.self_train:
            proposals = yield from self._self_training(cavity, outer, proposals)
        yield replace(proposals, settled=True)

    def _detection(self) -> Iterator[Proposals]:
        """Outwards from the focus. Its chunk is the same for any focus, since rounding depends on a batch's size."""
        while self._waiting:
            focus = self._distinct.standing_for[np.clip(self._request.focus, 0, len(self._source) - 1)]
            if np.isnan(self._detected.presence[focus]) and len(self._scans) > 1:
                frames = np.array([focus])
            else:
                frames = self._waiting.pop(np.argmin([np.abs(chunk - focus).min() for chunk in self._waiting]))
            self._detected.put(frames, self._model.detect(self._scans[frames]))
            yield replace(self._proposals(self._detected), complete=False)

    def _outer(self, cavity: Detections) -> Generator[None, None, dict[Structure, Detections]]:
        """The other structures that were asked for, outlined around the cavity."""
        wanted = [structure for structure in OUTER_STRUCTURES if structure in self._request.settings.structures]
        outer = {structure: Detections.blank(len(self._scans)) for structure in wanted}
        for frames in self._chunks if wanted else ():
            for structure, found in self._model.outline(self._scans[frames], cavity.contours[frames], wanted).items():
                outer[structure].put(frames, replace(found, presence=cavity.presence[frames]))
            yield None
        return {structure: self._with_motion(found, self._manual(structure)) for structure, found in outer.items()}

    def _self_training(
        self, joined: Detections, outer: dict[Structure, Detections], start: Proposals
    ) -> Generator[Proposals | None, None, Proposals]:
        """Of the cavity. The other structures follow its hinges."""
        manual, settings = self._manual(), self._request.settings
        traced = [Examples(self._scans[[frame]], contour[None]) for frame, contour in manual.items()]
        rng, history = np.random.default_rng(settings.seed), list[tuple]()
        model, found, current, learned = self._model, self._detected, start, np.zeros(len(self._scans), bool)
        for number in range(self_training.LOOP_ROUNDS):
            sureness, proposed = current.confidence[self._distinct.frames], Examples(self._scans, joined.contours)
            steps = self_training.loop_round(
                model,
                Examples.join(traced),
                proposed,
                sureness,
                number=number,
                gamma=settings.gamma,
                seed=settings.seed,
            )
            done = yield from silently(steps)
            if not done.kept:
                break
            model, learned[list(done.learned_from)] = done.model, True
            history.append((len(done.learned_from), sureness.mean(), done.change))
            fresh = Detections.blank(len(self._scans))
            for frames in self._chunks:
                fresh.put(frames, model.detect(self._scans[frames], joined.contours[frames], rng))
                yield None
            found = found.blended(fresh, _NEWEST_SHARE)
            joined = self._joined(found, manual)
            current = self._proposals(joined)
            current = replace(
                current,
                others=self._others(outer, current),
                unaided=start.unaided,
                view=start.view,
                tissue=self._tissue(joined),
                use=self._use(learned),
                iterations=len(history),
                history=np.array(history),
                supervised=start.contours,
            )
            yield current
        return replace(current, use=self._use(learned))

    def _use(self, learned: np.ndarray) -> np.ndarray:
        use = np.full(len(self._source), Use.UNUSED, np.uint8)
        use[self._distinct.frames] = np.where(learned, Use.LEARNED, Use.LEFT_OUT)
        return use

    def _joined(self, found: Detections, manual: dict[int, np.ndarray]) -> Detections:
        """The cavity's detections, made consistent with motion and with a person's contours.

        A model grows sure of its own answers by learning them. So unless a person vouched for this loop by tracing in
        it, no frame is less uncertain than the supervised model found it.
        """
        if manual:
            return self._with_motion(replace(found, presence=np.ones_like(found.presence)), manual)
        uncertainty = np.maximum(found.uncertainty, self._detected.uncertainty)
        return self._with_motion(Detections(found.contours, uncertainty, self._detected.presence), manual)

    def _with_motion(self, found: Detections, manual: dict[int, np.ndarray]) -> Detections:
        joined = motion.fused(found, self._flow, manual) if self._request.settings.motion else found
        contours = joined.contours.copy()
        for frame, contour in manual.items():
            contours[frame] = contour
        return replace(joined, contours=contours)

    def _tissue(self, cavity: Detections) -> TissueTracks | None:
        if len(self._scans) == 1:
            return None
        tracks = motion.tissue_tracks(cavity.contours, self._flow)
        sliding = np.zeros((len(self._source), tracks.sliding.shape[1]))
        sliding[self._distinct.frames] = tracks.sliding
        return TissueTracks(sliding, tracks.quality[self._distinct.standing_for])

    def _proposals(self, found: Detections) -> Proposals:
        cavity = self._for_every_frame(found, Structure.LV)
        outer = {structure: self._request.traced(structure) for structure in OUTER_STRUCTURES}
        for frame in set().union(*outer.values()) - self._request.traced(Structure.LV).keys():
            if np.isfinite(cavity.contours[frame]).all():
                traced = {structure: own[frame] for structure, own in outer.items() if frame in own}
                cavity.contours[frame] = yielding(cavity.contours[frame], traced)
        return Proposals(
            contours=cavity.contours,
            confidence=cavity.confidence,
            point_confidence=cavity.point_confidence,
            presence=self._recognised(found).presence[self._distinct.standing_for],
            use=np.zeros(len(self._source), np.uint8),
            distinct=self._distinct.mask,
            settled=False,
        )

    def _others(self, outer: dict[Structure, Detections], cavity: Proposals) -> dict[Structure, StructureProposals]:
        """Fitted to the cavity's hinges and uncrossed, but for what a person traced."""
        others = {structure: self._for_every_frame(found, structure) for structure, found in outer.items()}
        for frame, contour in enumerate(cavity.contours if others else ()):
            fitted = nested(contour, {structure: one.contours[frame] for structure, one in others.items()})
            for structure, one in others.items():
                one.contours[frame] = self._request.traced(structure).get(frame, fitted[structure])
        return others

    def _for_every_frame(self, found: Detections, structure: Structure) -> StructureProposals:
        """A blank frame has its neighbour's contour, with no confidence."""
        found, shown = self._recognised(found)[self._distinct.standing_for], ~self._distinct.blank
        frames, points = confidence.of_frames(found, structure) * shown, confidence.of_points(found) * shown[:, None]
        for frame, contour in self._request.traced(structure).items():
            found.contours[frame], frames[frame], points[frame] = contour, 1, 1
        return StructureProposals(found.contours, frames, points)

    def _recognised(self, found: Detections) -> Detections:
        return replace(found, presence=found.presence.clip(max=_COLOUR_PRESENCE)) if self._source.colour_flow else found
