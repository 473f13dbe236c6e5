"""What all formats share: names, size limits, clear failures and writes that cannot be left half done."""

import math
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from echoapp.errors import Cancelled, InputError

MAX_SIDE = 4096
MAX_PLANES = 5000
MAX_BYTES = 2**31
VOLUME_SUFFIXES = (".nii.gz", ".nii", ".mha", ".mhd", ".nrrd", ".nhdr")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".mpg", ".mpeg")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".webp")
COMPANION_SUFFIXES = (".raw", ".zraw", ".cfg", ".json")
"""Of files that only go with an image."""
NUMBER = "#"
"""In the name of a picture that does not exist, this stands for the numbers of a series."""
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]|[. ]$')
_DEVICE = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)
"""Windows allows no file these names, whatever its extension."""
_WINDOWS_LONGEST_PATH = 259
_WINDOWS_IN_USE = (5, 32)
"""Its error codes for a file that another program has open."""
_PAUSES_S = (0.05, 0.1, 0.2, 0.4, 0.8)


def as_paths(given: Sequence[Path | str] | Path) -> list[Path]:
    """A bare string is one path, and no list of letters."""
    return [Path(given)] if isinstance(given, str | Path) else [Path(path) for path in given]


def suffix_of(path: Path) -> str:
    """The extension of a known format, as the name spells it; empty for any other name."""
    known = (
        suffix
        for suffix in (*VOLUME_SUFFIXES, *DICOM_SUFFIXES, *VIDEO_SUFFIXES, *PICTURE_SUFFIXES, ".zip")
        if path.name.lower().endswith(suffix)
    )
    return next((path.name[-len(suffix) :] for suffix in known), "")


def name_of(path: Path) -> str:
    """The name without its format's extension."""
    return (path.resolve().name if path.name in ("", "..") else path.name).removesuffix(suffix_of(path))


def is_volume(path: Path) -> bool:
    return suffix_of(path).lower() in VOLUME_SUFFIXES


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def files_of(path: Path) -> list[Path]:
    """A numbered series' files, in order; for any other path, itself."""
    start, mark, end = path.name.rpartition(NUMBER)
    if not (mark and is_picture(path)) or path.exists() or not path.parent.is_dir():
        return [path]
    numbers = {file: file.name.removeprefix(start).removesuffix(end) for file in path.parent.iterdir()}
    found = [file for file, number in numbers.items() if number.isdecimal() and file.name == start + number + end]
    return sorted(found, key=lambda file: int(numbers[file])) or [path]


def file_name(text: str) -> str:
    """Any text, made fit to be a file's name on any system."""
    return portable("".join(letter if letter.isalnum() else "_" for letter in text)[:60])


def portable(name: str) -> str:
    """A name as it is, unless Windows forbids it."""
    return _DEVICE.sub(r"\1_", _FORBIDDEN.sub("_", name)) or "_"


def patient_of(path: Path | str) -> str:
    """Files with no header that says so belong to one patient if their names agree up to the first underscore."""
    return name_of(Path(path)).partition("_")[0]


def unique_names(paths: Sequence[Path]) -> list[str]:
    """Each path's portable name, numbered where an earlier path has it too, even on a disk that ignores case."""
    stems = [portable(name_of(path)) for path in paths]
    own, names = {stem.casefold() for stem in stems}, dict[str, str]()
    for stem in stems:
        name, number = stem, 1
        while name.casefold() in names or (number > 1 and name.casefold() in own):
            number += 1
            name = f"{stem}-{number}"
        names[name.casefold()] = name
    return list(names.values())


def unused_path(out: Path, stem: str, suffix: str = "") -> Path:
    """Nothing is overwritten, so no file of an earlier export can pass for part of this one."""
    names = (out / (f"{stem}{suffix}" if number == 1 else f"{stem}-{number}{suffix}") for number in count(1))
    return next(path for path in names if not path.exists())


def check_size(*, planes: int, rows: int, columns: int, bytes_per_pixel: int) -> None:
    """Refuse, from the header alone, a picture too large to be real."""
    sizes = (planes, rows, columns)
    if min(sizes) < 1:
        raise InputError("it holds no pixels")
    if planes > MAX_PLANES or max(rows, columns) > MAX_SIDE or math.prod(sizes) * bytes_per_pixel > MAX_BYTES:
        raise InputError(
            f"{planes} × {rows} × {columns} pixels is beyond the limit of {MAX_PLANES} frames, "
            f"{MAX_SIDE} pixels a side and {MAX_BYTES >> 30} GiB decoded"
        )


@contextmanager
def as_input_error(path: Path, what: str = "the file is damaged or truncated") -> Iterator[None]:
    """Turn any failure inside into an `InputError` that starts with `path`.

    Decoders raise errors of every type on damaged files, so `what` is said of them all. Running out of memory and
    being cancelled are not the file's fault, and pass.
    """
    try:
        yield
    except (MemoryError, Cancelled):
        raise
    except OSError as error:
        raise InputError(f"{path}: {_reason(error)}") from error
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except Exception as error:
        detail = (str(error).strip() or type(error).__name__).splitlines()[-1]
        raise InputError(f"{path}: {what} ({detail[:200]})") from error


def _reason(error: OSError) -> str:
    """Unless long paths are turned on, Windows says of one only that it does not exist."""
    reason = error.strerror or str(error)
    if getattr(error, "winerror", None) in _WINDOWS_IN_USE:
        return f"{reason.rstrip('.')}. If another program has it open, close it there"
    if sys.platform == "win32" and isinstance(error, FileNotFoundError):
        length = len(str(Path(str(error.filename)).absolute()))
        if length > _WINDOWS_LONGEST_PATH - len("/12345678.123"):  # a folder must leave room for a short name
            return (
                f"{reason.rstrip('.')}. Its path of {length} characters may be too long for Windows; use a shorter one"
            )
    return reason


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once it is complete and on the disk."""
    draft = path.parent / f".{os.getpid()}.{path.name}"
    with as_input_error(path, "it could not be written"):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            move_into_place(draft, path)
            sync_folder(path.parent)
        finally:
            draft.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Windows moves nothing that is open, and its virus scanners open every new file for a moment."""
    for pause in _PAUSES_S:
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(pause)
    draft.replace(path)


def sync_folder(folder: Path) -> None:
    """Make a new name in a folder outlast a power cut. Windows and some network drives cannot, and need not."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
