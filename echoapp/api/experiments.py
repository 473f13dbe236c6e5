"""Both papers' experiments. Each writes `tables.md`, `results.csv` and `figure.png` and `.svg` into a folder.

Run one again with the same folder, and it goes on from where it stopped.
"""

from pathlib import Path

from echoapp.experiments import echo_curves, mr_tables
from echoapp.experiments.plans import EchoPlan, MrPlan
from echoapp.progress import Progress, silent

__all__ = ["EchoPlan", "MrPlan", "echo", "mr"]


def echo(folder: Path | str, out: Path | str, plan: EchoPlan | None = None, progress: Progress = silent) -> None:
    echo_curves.run(Path(folder), plan or EchoPlan(), Path(out), progress)


def mr(folder: Path | str, out: Path | str, plan: MrPlan, progress: Progress = silent) -> None:
    mr_tables.run(Path(folder), plan, Path(out), progress)
