"""Leaving out of the bundle what it never loads."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

Entry = tuple[str, str, str]
"""As PyInstaller lists a file: its place in the bundle, where it comes from, and its kind."""

UNUSED_MODULES = [
    *["PyInstaller", "readline", "tkinter", "dbm", "pip", "setuptools", "scipy.io", "PIL._avif", "PySide6.QtNetwork"],
    # PyTorch's compiler, exporters and training across machines, and what only they need.
    *["torch._dynamo", "torch._inductor", "torch.onnx", "sympy", "mpmath", "networkx", "fsspec", "jinja2"],
    *(f"torch.distributed.{name}" for name in ("tensor", "fsdp", "checkpoint", "elastic", "pipelining")),
    # scikit-image is here for its contours and surfaces alone.
    *(f"skimage.{name}" for name in ("data", "draw", "feature", "filters", "io", "morphology", "restoration")),
    *["skimage.transform", "imageio", "tifffile"],
]
_UNUSED_FILES = [
    # Qt's plug-ins that are not needed, some of which bring libraries under the GPL, and what the GTK one brings.
    *["virtualkeyboard", "Qt6Quick", "Qt6Qml", "Qt6Pdf", "libqpdf", "libqvnc", "eglfs", "libqgtk3", "tuiotouch"],
    *["libgtk", "libgdk", "libatk", "libatspi", "libcairo", "libpango", "libpixman", "libepoxy", "libthai"],
    *["libdatrie", "Qt6Network", "PySide6/Qt/translations/", "PySide6/translations/"],
    # The system's graphics driver needs the system's own of these.
    *["libstdc++.so", "libgcc_s.so", "libgbm.so"],
    *["torch/bin/", "torch/test/", "torch/_dynamo/", "torch/_inductor/", "_test.so", "mpl-data/sample_data/"],
]
_READS_OWN_SOURCE = (b"_overload", b"install_config_module")
"""The marks of those of PyTorch's modules that do so as they are imported. The others are needed only compiled."""


def used(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if _is_used(Path(entry[0]), Path(entry[1]))]


def _is_used(place: Path, source: Path) -> bool:
    if any(part.lower() in place.as_posix().lower() for part in _UNUSED_FILES):
        return place.name == "torch_shm_manager"
    if place.parts[:2] == ("qtawesome", "fonts"):
        return place.name.startswith("materialdesignicons6")
    if place.parts[0] == "torch" and place.suffix == ".py":
        return any(mark in source.read_bytes() for mark in _READS_OWN_SOURCE)
    return True


def shrink(folder: Path) -> None:
    """Drop the indentation of highdicom's tables and, on Linux, the symbols that only a debugger reads."""
    for table in folder.glob("highdicom/**/*.json"):
        table.write_text(json.dumps(json.loads(table.read_bytes()), separators=(",", ":")), encoding="ascii")
    if sys.platform == "linux" and shutil.which("strip"):
        subprocess.run(["strip", *filter(_may_be_stripped, folder.rglob("*.so*"))], check=True)


def _may_be_stripped(library: Path) -> bool:
    """Those under the LGPL are handed out unchanged, and `strip` can break those that were grafted into a wheel."""
    kept = library.parent.suffix == ".libs" or {"PySide6", "shiboken6"} & set(library.parts)
    of_the_system = library.parent.name == "_internal" and library.name.startswith("lib")
    return not (library.is_symlink() or kept or (of_the_system and not library.name.startswith("libpython")))
