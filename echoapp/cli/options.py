"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

ModelIn = Annotated[Path | None, Option(help="A model file. Without it, the starting model is used.")]
ModelOut = Annotated[Path, Option(help="The model file to write.")]
ResultsOut = Annotated[Path, Option(help="The folder for NAME_seg.nii.gz and NAME.json.")]
Seed = Annotated[int, Option(min=0, help="Seeds the random draws.")]
Effort = Annotated[float, Option(min=0.001, max=100, help="Scales how long networks are trained.")]
Labels = Annotated[str, Option(help="Which number is which structure, as in rv=1,myo=2,lv=3; also la and ra.")]
