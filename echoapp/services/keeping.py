"""Copying beside the project the images that would not stay put: those in archives and on removable media."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import psutil

from echoapp.errors import InputError
from echoapp.formats import archives, folders
from echoapp.formats.files import COMPANION_SUFFIXES, as_input_error, file_name, name_of, replacing
from echoapp.formats.survey import Survey, survey

COPIES_SUFFIX = " images"
_REMOVABLE_ROOTS = (Path("/media"), Path("/run/media"), Path("/Volumes"))
_REMOVABLE = {"removable", "cdrom", "iso9660", "udf"}
_NETWORK = {"remote", "smbfs", "cifs", "smb3", "nfs", "nfs4", "afpfs", "webdav", "fuse.sshfs", "fuse.gvfsd-fuse"}
"""macOS mounts shares where it mounts sticks. Their images stay on the hospital's server."""


def surveyed(path: Path, project: Path, *, volumes_are_mr: bool = False) -> Survey:
    """What a path holds, at the places that the project is to read it from."""
    found = survey(kept(path, project), volumes_are_mr=volumes_are_mr)
    if not (found.loops or found.studies or found.skipped):
        raise InputError(f"{path}: there are no images in this folder")
    return found


def copies_folder(project: Path) -> Path:
    return project.with_name(project.stem + COPIES_SUFFIX)


def kept(path: Path, project: Path) -> Path:
    """The path to read from now on."""
    path = path.parent if folders.is_index(path) else path
    if archives.is_archive(path):
        if not (home := _home(path, [path], project)).exists():
            archives.unpack(path, home)
        return home
    if not path.exists() or not is_removable(path) or is_removable(project):
        return path
    with as_input_error(path := path.absolute()):
        files = list(folders.files_in(path, [])) if path.is_dir() else _with_companions(path)
    home = _home(path, files, project)
    root = path if path.is_dir() else Path(os.path.commonpath([file.parent for file in (path, *files)]))
    for file in files:
        wanted = file.suffix.lower() in COMPANION_SUFFIXES or folders.is_image(file)
        if wanted and not (copy := home / file.relative_to(root)).exists():
            with replacing(copy) as draft:
                shutil.copyfile(file, draft)
    return home / path.relative_to(root)


def is_removable(path: Path) -> bool:
    place = path.resolve()
    mounts = [one for one in psutil.disk_partitions(all=True) if place.is_relative_to(one.mountpoint)]
    mount = max(mounts, key=lambda one: len(one.mountpoint), default=None)
    marks = {*mount.opts.split(","), mount.fstype} if mount else set()
    return not marks & _NETWORK and (bool(marks & _REMOVABLE) or any(map(place.is_relative_to, _REMOVABLE_ROOTS)))


def _with_companions(path: Path) -> list[Path]:
    """With its mask or its image, which may lie in a folder beside its own."""
    stem, partner = folders.image_name(path), (folders.image_of if folders.is_labels(path) else folders.labels_of)(path)
    namesake = re.compile(rf"{re.escape(stem)}(?![^\W_])")  # `IM10` is not `IM1`'s
    beside = {file for file in path.parent.iterdir() if file.is_file() and namesake.match(file.name)}
    return sorted(beside | {partner.absolute()} if partner else beside)


def _home(path: Path, files: list[Path], project: Path) -> Path:
    """The same files get the same folder, so that nothing is copied twice."""
    with as_input_error(path):
        stamps = [(os.fsencode(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return (
        copies_folder(project) / f"{file_name(name_of(path))}-{hashlib.sha256(repr(stamps).encode()).hexdigest()[:8]}"
    )
