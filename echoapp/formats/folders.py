"""Finding images in folders, and pairing them with their labels as data sets lay them out."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from echoapp.errors import InputError
from echoapp.formats.files import COMPANION_SUFFIXES, as_input_error, is_picture, is_volume, name_of, suffix_of

_LABEL_WORDS = ("gt", "groundtruth", "label", "labels", "lbl", "mask", "masks", "annotation", "segmentation", "seg")
"""Where an image has several label files, the one with the first of these is used."""
_LABEL_END = re.compile(rf"[-_. ]({'|'.join(_LABEL_WORDS)})$", re.IGNORECASE)
_IMAGE_END = re.compile(r"[-_. ](0000|image|img)$")
"""`_0000` is nnU-Net's first channel."""
_FOLDER = r"(^|[-_ ])({})(?=(tr|ts|va?l)?($|[-_ ]))"
_LABEL_FOLDER = re.compile(_FOLDER.format("gts?|ground[-_ ]?truths?|labels?|masks?|annotations?|segmentations?|segs?"))
_IMAGE_FOLDER = re.compile(_FOLDER.format("images?|imgs?|volumes?|frames|scans?"))
_FOLDER_DEPTH = 3
"""How far above a file its `images` or `masks` folder may be."""


@dataclass(frozen=True)
class Pairing:
    pairs: list[tuple[Path | None, Path]]
    """Each label file, after its image if it has one."""
    unlabelled: list[Path]
    surplus: list[str]
    """Label files that are not used, and why."""


def is_labels(path: Path) -> bool:
    """By the end of its name, or by lying in a folder of masks that has one of images beside it."""
    return (is_volume(path) or is_picture(path)) and bool(
        _LABEL_END.search(name_of(path)) or _counterparts(path.absolute().parent, _LABEL_FOLDER, _IMAGE_FOLDER)
    )


def is_output(path: Path) -> bool:
    """Whether it is named as the masks that we write."""
    return name_of(path).endswith("_seg") and is_volume(path)


def is_own_result(path: Path) -> bool:
    """Whether it is a mask that we wrote, as the JSON beside it or beside its folder shows. dcm2niix writes one too."""
    reports = (path.with_name(f"{image_name(path)}.json"), Path(f"{path.absolute().parent}.json"))
    return is_output(path) and any(
        report.is_file() and b'"ConversionSoftware"' not in report.read_bytes() for report in reports
    )


def image_name(path: Path) -> str:
    """The name that an image shares with its labels."""
    return _LABEL_END.sub("", name_of(path))


def labels_of(image: Path) -> Path | None:
    """An image's label file, beside it or in the matching folder of masks. Our own results are none."""
    pairs = paired(file for file in _namesakes(image, _IMAGE_FOLDER, _LABEL_FOLDER) if not is_own_result(file)).pairs
    return next((labels for own, labels in pairs if own == image), None)


def image_of(labels: Path) -> Path | None:
    """A label file's image, beside it or in the matching folder of images."""
    images = [path for path in _namesakes(labels, _LABEL_FOLDER, _IMAGE_FOLDER) if not is_labels(path)]
    return paired([labels, *images]).pairs[0][0] if is_labels(labels) else None


def paired(files: Iterable[Path]) -> Pairing:
    """Sort images and label files into pairs. Case never matters."""
    images, label_files = list[Path](), list[Path]()
    for path in files:
        (label_files if is_labels(path) else images).append(path)
    by_name = defaultdict[tuple, list[Path]](list)
    for image in images:
        name = name_of(image).casefold()
        for stem in {name, _IMAGE_END.sub("", name)}:
            by_name[_without_roles(image.absolute().parent), stem].append(image)
    used, surplus = dict[Path, Path](), list[str]()
    for labels in sorted(label_files, key=_preference):
        place, names = _without_roles(labels.absolute().parent), (name_of(labels), image_name(labels))
        candidates = [image for name in names for image in by_name.get((place, name.casefold()), ())]
        key = min(
            candidates, key=lambda one: (one.parent != labels.parent, one.suffix != labels.suffix), default=labels
        )
        if used.setdefault(key, labels) != labels:
            surplus.append(f"{labels}: {key.name} takes its labels from {used[key].name}")
    pairs = sorted(((None if key == labels else key, labels) for key, labels in used.items()), key=lambda pair: pair[1])
    return Pairing(pairs, [image for image in images if image not in used], surplus)


def labelled_pairs(folder: Path, skipped: list[str], *, may_be_empty: bool = False) -> list[tuple[Path | None, Path]]:
    """The pairs in a training folder. Whatever else it holds is noted in `skipped`."""
    found = paired(usable_files(folder, skipped))
    if not found.pairs and not may_be_empty:
        raise InputError(
            f"{folder}: no labels were found; an image NAME.ext needs its labels in NAME_gt.ext or NAME_mask.ext, "
            "or in a folder masks or labels beside its folder images"
        )
    skipped += [*found.surplus, *(f"{image}: it has no label file" for image in found.unlabelled)]
    return found.pairs


def images_without_labels(folder: Path, skipped: list[str]) -> list[Path]:
    """The images in a folder of untraced studies. Whatever else it holds is noted in `skipped`."""
    images = []
    for path in usable_files(folder, skipped):
        if is_labels(path):
            skipped.append(f"{path}: masks are not used in a folder of untraced images")
        else:
            images.append(path)
    if not images:
        raise InputError(f"{folder}: there are no images in this folder")
    return images


def usable_files(folder: Path, skipped: list[str]) -> Iterator[Path]:
    """The images and label files in a folder. Other files are noted in `skipped`, unless they only go with an image."""
    for path in files_in(folder, skipped):
        try:
            if not is_companion(path):
                yield checked_image(path)
        except InputError as error:
            skipped.append(str(error))


def files_in(folder: Path, skipped: list[str] | None = None) -> Iterator[Path]:
    """The files in a folder and below it, in order. Hidden ones are left out.

    A subfolder that cannot be read is an `InputError`, unless there is a list `skipped` to note it in. That list also
    gets broken links and links to folders, which are not followed as they may lead in a circle.
    """
    with as_input_error(folder):
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for path in paths:
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            try:
                yield from files_in(path, skipped)
            except InputError as error:
                if skipped is None:
                    raise
                skipped.append(str(error))
        elif skipped is not None:
            skipped.append(f"{path}: {'links to folders are not followed' if path.is_dir() else 'it leads to no file'}")


def is_index(path: Path) -> bool:
    """A DICOMDIR lists the files beside and below it, which are found without it."""
    return path.name.upper() == "DICOMDIR"


def is_companion(path: Path) -> bool:
    return is_index(path) or path.name.lower().endswith((*COMPANION_SUFFIXES, ".raw.gz"))


def is_image(path: Path) -> bool:
    if is_companion(path) or path.suffix.lower() == ".zip":
        return False
    if suffix_of(path):
        return True
    from echoapp.formats.dicom.dataset import looks_like_dicom

    with as_input_error(path):
        return looks_like_dicom(path)


def checked_image(path: Path) -> Path:
    if not is_image(path):
        cause = "an archive is unpacked only when opened itself" if suffix_of(path) else "this is no image"
        raise InputError(f"{path}: {cause}")
    return path


def images_in(folder: Path, skipped: list[str] | None = None) -> Iterator[Path]:
    """The images and label files among `files_in`."""
    return filter(is_image, files_in(folder, skipped))


def _preference(labels: Path) -> int:
    word = _LABEL_END.search(name_of(labels))
    return _LABEL_WORDS.index(word[1].casefold()) if word else 0


@lru_cache(maxsize=256)
def _without_roles(folder: Path) -> tuple[str, ...]:
    """The same for `imagesTr/a` and `labelsTr/a`, and for a folder and its own `masks`."""
    names = (_IMAGE_FOLDER.sub("", _LABEL_FOLDER.sub("", name.casefold())) for name in folder.parts[-_FOLDER_DEPTH:])
    return (*folder.parts[:-_FOLDER_DEPTH], *filter(None, names))


def _counterparts(folder: Path, role: re.Pattern[str], other_role: re.Pattern[str]) -> list[Path]:
    """For `masks/train`, `images/train`; or the other way round."""
    return [
        sibling / folder.relative_to(above)
        for above in (folder, *folder.parents)[:_FOLDER_DEPTH]
        if role.search(above.name.casefold())
        for name in _listing(above.parent)
        if other_role.search(name.casefold())
        and not role.search(name.casefold())
        and _without_roles(sibling := above.parent / name) == _without_roles(above)
        and sibling.is_dir()
    ]


def _namesakes(path: Path, role: re.Pattern[str], other_role: re.Pattern[str]) -> list[Path]:
    start = _IMAGE_END.sub("", image_name(path).casefold())
    places = (path.parent, *_counterparts(path.absolute().parent, role, other_role))
    named = (place / name for place in places for name in _listing(place) if name.casefold().startswith(start))
    return [file for file in named if file.is_file() and is_image(file)]


def _listing(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))  # noqa: PTH208 (thousands of paths are slow to make)
    except OSError:
        return []
