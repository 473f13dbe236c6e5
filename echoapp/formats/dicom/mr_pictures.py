"""The single pictures in MR DICOM files, classic, enhanced or converted."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.pixels import pixel_array
from pydicom.uid import EnhancedMRImageStorage, LegacyConvertedEnhancedMRImageStorage, MRImageStorage

from echoapp.errors import InputError
from echoapp.formats.dicom.dataset import check_picture, dicom_file, frame_count
from echoapp.formats.dicom.mr_series import Attributes, Series, series_of, shows_anatomy
from echoapp.formats.files import MAX_BYTES, as_input_error
from echoapp.geometry.stack import Source

_IMAGES = (MRImageStorage, EnhancedMRImageStorage, LegacyConvertedEnhancedMRImageStorage, None)
"""The kinds of file that are damaged if they have no picture. Scanners write many others beside them."""
_BEAT_MS = (250, 2500)


@dataclass(frozen=True, kw_only=True, eq=False)
class Picture:
    pixels: np.ndarray
    """`(rows, columns)`, as stored."""
    rescale: tuple[float, float]
    """Slope and intercept."""
    negative: bool
    axes: np.ndarray
    """`(3, 2)`: the steps along a row and down a column, in millimetres."""
    corner_mm: np.ndarray
    frame_of_reference: str
    series: Series
    anatomy: bool
    trigger_ms: float
    beat_ms: float | None
    number: int
    """Its place in the series, as the scanner counted."""
    clock_ms: float | None
    """The time of day, where there is no trigger time."""
    echo_ms: float | None
    """Where there is no trigger time."""
    image: str
    source: Source


_STUDY_OF: dict[tuple, str] = {}
"""Of each file as it was last read. Without it, each examination in a folder would parse the files of all others."""


def read_pictures(paths: Sequence[Path], uid: str | None, only: Collection[str] | None) -> list[Picture]:
    """A damaged picture fails the study, as its series would otherwise be wrong without a sign."""
    wanted, total = None if only is None else set(only), 0
    pictures: list[Picture] = []
    patients, damaged, series = set[tuple[str, str]](), list[InputError](), dict[tuple, Series]()
    decoded: dict[tuple, object] = {}
    for path in paths:
        try:
            with as_input_error(path):
                version = (path, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            if uid not in (None, _STUDY_OF.get(version, uid)):
                continue
            with dicom_file(path) as dataset:
                study, image = str(dataset.get("StudyInstanceUID", "")), str(dataset.get("SOPInstanceUID") or path.name)
                _STUDY_OF[version] = study
                if uid not in (None, study) or (wanted is not None and image not in wanted):
                    continue
                if own := _pictures(dataset, path, image, series, decoded):
                    patients.add((str(dataset.get("PatientID", "")), study))
        except InputError as error:
            if wanted is None:
                raise
            damaged.append(error)
            continue
        pictures += own
        if (total := total + sum(picture.pixels.nbytes for picture in own)) > MAX_BYTES:
            raise InputError(f"its pictures are beyond the limit of {MAX_BYTES >> 30} GiB")
    if wanted and (gone := wanted - {picture.image for picture in pictures}):
        cause = f" ({damaged[0]})" if damaged else ""
        raise InputError(f"{len(gone)} of the study's {len(wanted)} images are gone or damaged{cause}")
    if not pictures:
        raise InputError("it holds no MR pictures with a position in the patient")
    if len(patients) > 1:
        raise InputError("it holds more than one examination; open each one's own folder")
    return _despite_anonymisers(pictures)


def _pictures(
    dataset: Dataset, path: Path, image: str, known: dict[tuple, Series], decoded: dict[tuple, object]
) -> list[Picture]:
    kind = dataset.file_meta.get("MediaStorageSOPClassUID")
    if dataset.get("Modality") not in ("MR", None) or (kind not in _IMAGES and "PixelData" not in dataset):
        return []
    check_picture(dataset)
    frames = [Attributes(dataset, index, decoded) for index in range(frame_count(dataset))]
    places = [list(map(one.get, ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"))) for one in frames]
    if dataset.get("SamplesPerPixel", 1) > 1 or not all(map(all, places)):
        return []
    pixels, pictures = pixel_array(dataset).reshape(len(frames), dataset.Rows, dataset.Columns), []
    for index, (frame, (corner, directions, spacing)) in enumerate(zip(frames, places, strict=True)):
        axes = np.reshape(np.array(directions, float), (2, 3)).T * np.array(spacing, float)[::-1]
        if not (np.linalg.det(axes.T @ axes) > 0 and np.isfinite(corner_mm := np.array(corner, float)).all()):
            raise InputError("its position, orientation or pixel spacing is impossible")
        if (key := (frame.get("SeriesInstanceUID"), frame.get("SeriesNumber"))) not in known:
            known[key] = series_of(frame)
        trigger = frame.number("TriggerTime", "NominalCardiacTriggerDelayTime") or 0
        pictures.append(
            Picture(
                pixels=pixels[index],
                rescale=(frame.number("RescaleSlope") or 1, frame.number("RescaleIntercept") or 0),
                negative=dataset.PhotometricInterpretation == "MONOCHROME1",
                axes=axes,
                corner_mm=corner_mm,
                frame_of_reference=frame.text("FrameOfReferenceUID"),
                series=known[key],
                anatomy=shows_anatomy(frame),
                trigger_ms=trigger,
                beat_ms=_beat_ms(frame),
                number=int(frame.number("TemporalPositionIndex", "InstanceNumber", "TemporalPositionIdentifier") or 0),
                clock_ms=None if trigger else _clock_ms(frame),
                echo_ms=None if trigger else frame.number("EchoTime", "EffectiveEchoTime"),
                image=image,
                source=Source(path, index),
            )
        )
    return pictures


def _beat_ms(frame: Attributes) -> float | None:
    beat = frame.number("NominalInterval", "RRIntervalTimeNominal", "CardiacRRIntervalSpecified")
    if not beat and (rate := frame.number("HeartRate")):
        beat = 60_000 / rate
    return beat if beat and _BEAT_MS[0] <= beat <= _BEAT_MS[1] else None


def _clock_ms(frame: Attributes) -> float | None:
    time = frame.text("FrameAcquisitionDateTime")[8:] or frame.text("AcquisitionTime")
    parts = re.match(r"(\d\d):?(\d\d):?(\d\d(?:\.\d+)?)", time)
    return 1000 * (3600 * int(parts[1]) + 60 * int(parts[2]) + float(parts[3])) if parts else None


def _despite_anonymisers(pictures: list[Picture]) -> list[Picture]:
    """Some give each file or series a frame of reference of its own, or each file a series. Those then say nothing."""
    if len({picture.series.uid for picture in pictures}) == len(pictures):
        by_number = {picture.series.order[1]: picture.series for picture in reversed(pictures)}
        pictures = [replace(picture, series=by_number[picture.series.order[1]]) for picture in pictures]
    references = defaultdict[Series, set[str]](set)
    for picture in pictures:
        references[picture.series].add(picture.frame_of_reference)
    each_its_own = len(set().union(*references.values())) == len(references) > 2
    if each_its_own or any(len(own) > 1 for own in references.values()):
        pictures = [replace(picture, frame_of_reference="") for picture in pictures]
    return pictures
