"""Set echoapp up in `.venv` and run it: `python3 packaging/run.py [ARGUMENT ...]`, or `--test` for the tests.

Only the first run, and the first after the dependencies change, needs a network.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
QT_PACKAGES = """fontconfig libdbus-1-3 libegl1 libgl1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1
libxcb-render-util0 libxcb-shape0 libxcb-xkb1 libxkbcommon-x11-0"""
TEST_PACKAGES = "dicom3tools libgl1-mesa-dri xauth xvfb"


def install_system_packages(names: list[str]) -> None:
    """On Debian and Ubuntu, add the libraries that Qt's wheels leave to the system."""
    if not shutil.which("apt-get"):
        return
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n", *names]
    known = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    if missing := [name for name in names if f"installed {name}" not in known]:
        print(f"Installing system packages: {' '.join(missing)}", file=sys.stderr)
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        subprocess.run([*apt, "update", "-qq"], check=True)
        subprocess.run([*apt, "install", "-qq", "--yes", *missing], check=True, stdout=sys.stderr)


def install_python_packages(*, for_tests: bool) -> None:
    constraints = ROOT / "packaging" / "constraints.txt"
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + constraints.read_bytes()).hexdigest()
    stamp = VENV / ("installed-for-tests" if for_tests else "installed")
    if stamp.exists() and stamp.read_text() == digest:
        return
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    project = f"{ROOT}[dev]" if for_tests else str(ROOT)
    install = [PYTHON, "-m", "pip", "install", "--constraint", constraints, "--editable", project]
    subprocess.run(install, check=True, stdout=sys.stderr)
    for done in {stamp, VENV / "installed"}:
        done.write_text(digest)


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("echoapp needs Python 3.11 or newer.")
    testing = words[:1] == ["--test"]
    install_system_packages(QT_PACKAGES.split() + (TEST_PACKAGES.split() if testing else []))
    install_python_packages(for_tests=testing)
    if not testing:
        return subprocess.call([PYTHON, "-m", "echoapp", *words])
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x900x24"] if shutil.which("xvfb-run") else []
    pytest = [PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadgroup"]
    return subprocess.call([*screen, *pytest, *words[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
