"""The terminal: arguments from it, and progress, errors and batches, which all go to standard error."""

import glob
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from echoapp.errors import InputError
from echoapp.failures import reported
from echoapp.formats.files import unique_names
from echoapp.progress import Progress


def write_in_utf8() -> None:
    """Windows would write to a file or a pipe in its local code page, which has no room for most names."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def with_wildcards_expanded(words: Sequence[str]) -> list[str]:
    """Windows' shells leave `*` and `?` to the program. Brackets are part of a name there."""

    def matches(word: str) -> list[str]:
        return sorted(glob.glob(word.replace("[", "[[]"))) if {"*", "?"} & set(word) else []  # noqa: PTH207

    return [match for word in words for match in matches(word) or [word]]


def complain(error: InputError | str) -> None:
    print(f"echoapp: {error}", file=sys.stderr)


@contextmanager
def passing_over() -> Iterator[list[str]]:
    """A list for what a job skips. Each line is printed at its end, whether or not it succeeded."""
    skipped: list[str] = []
    try:
        yield skipped
    finally:
        for line in skipped:
            complain(f"passed over {line}")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True, soft_wrap=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)
        bar.update(task, completed=1)


def run_batch(title: str, inputs: Sequence[Path], work: Callable[[Path, str], None]) -> None:
    """Call `work(input, unique name)` for each input. Bad ones are reported, and fail the command at the end."""
    failed = False
    with progress_bar(title) as progress:
        for done, (path, name) in enumerate(zip(inputs, unique_names(inputs), strict=True)):
            progress(done / len(inputs))
            try:
                work(path, name)
            except Exception as error:
                complain(error if isinstance(error, InputError) else f"{path}: {reported(error)}")
                failed = True
    if failed:
        sys.exit(1)
