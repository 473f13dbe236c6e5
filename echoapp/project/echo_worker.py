"""What the worker processes do for the echo workspace."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from echoapp.echo import methods
from echoapp.echo.analysis import LoopAnalysis
from echoapp.echo.model import EchoModel, Examples
from echoapp.formats.model_file import ModelFile
from echoapp.geometry import contour as contours
from echoapp.progress import Progress
from echoapp.project.contouring import Answer, Fit, Request, Subject


def train(examples: Examples, progress: Progress) -> bytes:
    return methods.packed(methods.train(examples, progress=progress)).to_bytes()


def read_model(path: Path, progress: Progress) -> tuple[bytes, int]:
    """A model file's content once it is known to load, and how many frames it was trained on."""
    model = methods.load(path)
    return methods.packed(model).to_bytes(), len(model.traced)


def serve(inbox: SimpleQueue, send: Callable[[object], None]) -> None:
    """Take in every waiting message before each step of work, so that the newest request replaces older ones."""
    model: EchoModel = methods.load(None)
    version, number, analysis = 0, 0, None
    model.detect(model.traced.scans[:1])
    while True:
        if analysis and not analysis.settled and inbox.empty():
            if proposals := analysis.step():
                send(Answer(number, version, proposals))
            continue
        match inbox.get():
            case Subject() as subject:
                if subject.model_version != version:
                    content = subject.model
                    model = (
                        methods.unpacked(ModelFile.from_bytes(content, kind="echo")) if content else methods.load(None)
                    )
                scans, version, analysis = subject.scans, subject.model_version, None
            case Request(number, situation):
                analysis = analysis or LoopAnalysis(model, scans, situation)
                analysis.change(situation)
            case Fit(frame=frame, contour=rough) as fit:
                found = model.detect(scans[[frame]], rough[None])
                fitted = contours.pinned_to(found.contours[0], rough) if found.presence[0] > 0.1 else rough
                send(replace(fit, contour=fitted))
