"""What may follow `echoapp` on the command line."""

import json
from pathlib import Path
from typing import Annotated

import typer

from echoapp import NOTICE, __version__
from echoapp.cli import cohort, echo, experiment, mr, project

app = typer.Typer(
    help=f"Cardiac contouring. `echoapp [FILE|FOLDER|PROJECT ...]` opens the window. {NOTICE}",
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(echo.app, name="echo")
app.add_typer(mr.app, name="mr")
app.add_typer(project.app, name="project")
app.add_typer(cohort.app, name="cohort")
app.add_typer(experiment.app, name="experiment")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"echoapp {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command("open")
def open_window(
    paths: Annotated[list[Path] | None, typer.Argument(help="Images, folders or a project.")] = None,
) -> None:
    """Open the window. This is what happens when no command is named."""
    from echoapp.gui.app import run
    from echoapp.gui.mode import Mode

    run(paths or [], Mode())


@app.command()
def demo(
    loop: Annotated[bool, typer.Option("--loop", help="Run by itself, round after round.")] = False,
    present: Annotated[bool, typer.Option("--present", help="Full screen, with large type.")] = False,
) -> None:
    """Tell the whole story on simulated hearts, in a project that is thrown away afterwards."""
    from echoapp.gui.app import run
    from echoapp.gui.mode import Mode

    run([], Mode(demo=True, presenting=present, unattended=loop))


@app.command()
def present(project: Path) -> None:
    """Show a copy of a project full screen, with nothing that names a patient."""
    from echoapp.gui.app import run
    from echoapp.gui.mode import Mode

    run([project], Mode(presenting=True))


@app.command()
def info(file: Path, as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """Print an echo file's size, scale and timing."""
    from echoapp.echo.loops import info as echo_files

    facts = echo_files.info(file)
    lines = (f"{name}: {'unknown' if value is None else value}" for name, value in facts.items())
    print(json.dumps(facts) if as_json else "\n".join(lines))


def run_command(words: list[str]) -> None:
    commands = {*typer.main.get_group(app).commands, "--help", "--version"}
    app(words if words[0] in commands else ["open", *words], prog_name="echoapp")
