"""Progress, errors and batches on the terminal. All of it goes to standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from echoapp.errors import InputError
from echoapp.formats.files import unique_names
from echoapp.progress import Progress


def complain(error: InputError | str) -> None:
    print(f"echoapp: {error}", file=sys.stderr)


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
            except InputError as error:
                complain(error)
                failed = True
    if failed:
        raise typer.Exit(1)
