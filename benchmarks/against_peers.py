"""Accuracy, time and memory beside the peers, on the same data in one run: `against_peers.py SHARED [PEER_PYTHON]`.

`SHARED` holds `data/` and `tools/`. With no `PEER_PYTHON`, the peers are installed in `build/peers` first. It takes
about an hour on two cores, and prints a row of a table as each entrant finishes. The MR model that it builds is left
in `build/benchmark`.
"""

import json
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from measuring import run

PEERS = Path(__file__).resolve().parent / "peers"
_COLUMNS = ("mean_mm", "dice", "mean_dice", "ef_error", "train_s", "build_s", "segment_s", "s_per_fit", "s_per_loop")


def installed_peers() -> Path:
    home = PEERS.parents[1] / "build" / "peers"
    venv.create(home, with_pip=True)
    python = home / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-r", PEERS / "requirements.txt"], check=True, stdout=sys.stderr)
    return python


def fewer_patients(data: Path, folder: Path) -> Path:
    """Every other MR test patient, two of each diagnosis, since registration takes half a minute a volume."""
    shutil.copytree(data / "mr/train", folder / "mr/train")
    patients = sorted({path.name.partition("_")[0] for path in (data / "mr/test").iterdir()})
    shutil.copytree(
        data / "mr/test", folder / "mr/test", ignore=shutil.ignore_patterns(*(f"{p}_*" for p in patients[1::2]))
    )
    return folder


def entrants(shared: Path, peer: Path, mr_data: Path) -> dict[str, list]:
    def scored(task: str, app: list, *more: str) -> list:
        more += ("--set=confirm",) if task == "stills" else ()
        return [sys.executable, shared / "tools/score.py", task, "--app", shlex.join(map(str, app)), *more]

    own, scratch = [sys.executable, "-m", "echoapp"], [sys.executable, PEERS / "from_scratch.py"]
    fixmatch = [sys.executable, PEERS / "fixmatch.py"]
    nnunet = [peer, PEERS / "nnunet_in_one_file.py", shared / "tools/peer_nnunet.py"]
    one_frame = [sys.executable, PEERS / "one_frame.py", shared / "data/echo"]
    return {
        "stills: echoapp": scored("stills", own, "--untraced"),
        "stills: FixMatch, our time": scored("stills", fixmatch, "--untraced", "--train=--seconds 160"),
        "stills: FixMatch, ten times that": scored("stills", fixmatch, "--untraced", "--train=--seconds 1600"),
        "stills: from scratch, 200 steps": scored("stills", scratch, "--train=--steps 200"),
        "stills: from scratch, 2,500 steps": scored("stills", scratch, "--train=--steps 2500"),
        "stills: nnU-Net, 5 epochs": scored("stills", nnunet, "--train=--epochs 5"),
        "one frame: echoapp": [*one_frame, "echoapp"],
        "one frame: optical flow, preset": [*one_frame, "preset_flow"],
        "one frame: optical flow, tuned": [*one_frame, "tuned_flow"],
        "MR: echoapp": scored("mr", own, f"--data={mr_data}", f"--model={mr_data.parent / 'mr.safetensors'}"),
        "MR: multi-atlas": scored("mr", [peer, PEERS / "atlases.py"], f"--data={mr_data}"),
    }


if __name__ == "__main__":
    given, python = Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else installed_peers()
    shutil.rmtree(work := PEERS.parents[1] / "build" / "benchmark", ignore_errors=True)
    for name, command in entrants(given, python, fewer_patients(given / "data", work / "data")).items():
        done = run(command)
        figures = json.loads(done.output.splitlines()[-1])
        cells = [f"{key} {figures[key]:.3f}" for key in _COLUMNS if key in figures]
        print(" | ".join([name, *cells, f"peak {done.peak_gb:.2f} GB"]), flush=True)
