"""Multi-atlas registration with itk-elastix, behind `mr build` and `mr fit`. It needs nothing of echoapp.

Each atlas' heart is searched for by normalised correlation, at several turns, and the best few are registered affinely.
Their vote gives the heart's place, turn and size, by which all atlases are laid over it again. The most alike are then
registered affinely and by B-splines, and vote with weights that fall with their local difference from the target.
"""

import argparse
import shutil
from pathlib import Path

import itk
import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from skimage.feature import match_template

PIXEL_MM, HALF, VOTERS = 1.5, 56, 10
COARSE, REACH, TURNS = 3, 54, range(-100, 101, 20)


def read(path: Path, order: int) -> tuple[np.ndarray, sitk.Image]:
    image = sitk.ReadImage(path)
    zoom = (1, image.GetSpacing()[1] / PIXEL_MM, image.GetSpacing()[0] / PIXEL_MM)
    array = sitk.GetArrayFromImage(image).astype(np.float32)
    return ndimage.zoom(array, zoom, order=order, grid_mode=True, mode="nearest"), image


def around(
    array: np.ndarray, centre: np.ndarray, degrees: float = 0, scale: float = 1, order: int = 1, half: int = HALF
) -> np.ndarray:
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    offset = np.array([0, *centre]) - turn @ (0, half, half)
    return ndimage.affine_transform(array, turn, offset, (len(array), 2 * half, 2 * half), order=order, mode="nearest")


def evened(array: np.ndarray) -> np.ndarray:
    """Without bright fat and the coils' shading."""
    middle = slice(HALF // 2, -HALF // 2)
    array = np.clip(array / np.percentile(array[:, middle, middle], 98), 0, 1.1)
    return np.clip(array / (ndimage.gaussian_filter(array, (1, 14, 14)) + 0.1), 0, 2.5)


def sketch(array: np.ndarray) -> np.ndarray:
    """Three coarse slices, from base to apex, without their shading."""
    chosen = np.sqrt(array[(np.array([0.25, 0.45, 0.65]) * len(array)).astype(int)].clip(min=0))
    return standardised(ndimage.gaussian_filter(chosen, (0, 1.2, 1.2)))[:, ::COARSE, ::COARSE]


def pose(labels: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The heart's middle, the direction from the LV to the RV in degrees, and the LV's radius."""
    left = labels >= 2
    rows, columns = np.argwhere(labels == 1).mean(axis=0)[1:] - np.argwhere(left).mean(axis=0)[1:]
    radius = np.sqrt(np.sort(left.sum(axis=(1, 2)))[-3:].mean())
    return np.argwhere(labels).mean(axis=0)[1:], np.degrees(np.arctan2(columns, rows)), radius


class Atlas:
    def __init__(self, labels: Path) -> None:
        self.labels, self.image = read(labels, 0)[0], read(labels.with_name(labels.name.replace("_gt", "")), 1)[0]
        self.centre, self.degrees, self.radius = pose(self.labels)
        self.sketches = [sketch(around(self.image, self.centre, turn))[:, 6:-6, 6:-6] for turn in TURNS]

    def laid(self, degrees: float, scale: float = 1) -> tuple[np.ndarray, np.ndarray]:
        return evened(around(self.image, self.centre, degrees, scale)), around(
            self.labels, self.centre, degrees, scale, 0
        )


def search(whole: np.ndarray, atlases: list[Atlas]) -> tuple[np.ndarray, list[tuple[Atlas, int]]]:
    """Where the atlases together see a heart, and those that match best there, each with its turn."""
    middle = np.array(whole.shape[1:]) // 2
    target = sketch(around(whole, middle, half=HALF + REACH))[:, 6:-6, 6:-6]
    scores = np.array([[match_template(target, own)[0] for own in atlas.sketches] for atlas in atlases])
    scores = ndimage.maximum_filter(scores, (1, 1, 3, 3))
    together = ndimage.gaussian_filter(np.sort(scores.max(axis=1), axis=0)[-len(atlases) // 2 :].mean(axis=0), 1)
    together -= 0.1 * np.square(np.indices(together.shape) * COARSE / REACH - 1).sum(axis=0)  # hearts lie mid-picture
    row, column = np.unravel_index(together.argmax(), together.shape)
    there = scores[..., row, column]
    best = [(atlases[index], TURNS[there[index].argmax()]) for index in np.argsort(-there.max(axis=1))[:VOTERS]]
    return middle + np.array([row, column]) * COARSE - REACH, best


def as_itk(array: np.ndarray, height_mm: float) -> itk.Image:
    """With its first and last slice repeated, so that the ends take part."""
    image = itk.image_from_array(np.pad(array, ((2, 2), (0, 0), (0, 0)), mode="edge").astype(np.float32))
    gap = height_mm / len(array)
    image.SetSpacing((PIXEL_MM, PIXEL_MM, gap))
    image.SetOrigin((0, 0, -1.5 * gap))
    return image


def near(labels: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~labels.any(axis=0)) < 8


def registered(
    target: np.ndarray, image: np.ndarray, labels: np.ndarray, height_mm: float, steps: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    parameters = itk.ParameterObject.New()
    for kind, iterations in steps.items():
        own = parameters.GetDefaultParameterMap(kind, 3, 12.0)
        own["MaximumNumberOfIterations"], own["FinalBSplineInterpolationOrder"] = [str(iterations)], ["1"]
        own["FixedImagePyramidSchedule"] = own["MovingImagePyramidSchedule"] = list("441221111")
        own["Metric"], own["Registration"] = ["AdvancedNormalizedCorrelation"], ["MultiResolutionRegistration"]
        own["RequiredRatioOfValidSamples"] = ["0.05"]
        if kind == "bspline":
            own["FinalGridSpacingInPhysicalUnits"], own["GridSpacingSchedule"] = ["10", "10", "20"], list("421")
        parameters.AddParameterMap(own)
    moved, transform = itk.elastix_registration_method(
        as_itk(target, height_mm),
        as_itk(image, height_mm),
        fixed_mask=as_itk(np.broadcast_to(near(labels), target.shape), height_mm).astype(itk.UC),
        parameter_object=parameters,
        log_to_console=False,
    )
    transform.SetParameter("FinalBSplineInterpolationOrder", "0")
    carried = itk.transformix_filter(as_itk(labels, height_mm), transform, log_to_console=False)
    return itk.array_from_image(moved)[2:-2], itk.array_from_image(carried)[2:-2].round()


def standardised(array: np.ndarray) -> np.ndarray:
    detail = array - ndimage.gaussian_filter(array, (0, 12, 12))
    return detail / (detail.std() + 1e-6)


def likeness(target: np.ndarray, image: np.ndarray, labels: np.ndarray) -> float:
    inside, slices = near(labels), ((np.arange(len(target)) + 0.5) * len(image) / len(target)).astype(int)
    return np.corrcoef(target[:, inside].ravel(), image[slices][:, inside].ravel())[0, 1]


def voted(target: np.ndarray, voters: list[tuple], height_mm: float, **steps: int) -> np.ndarray:
    """Each label's share of the votes."""
    votes = np.zeros((4, *target.shape))
    for own in voters:
        moved, labels = registered(target, *own, height_mm, steps)
        unlike = ndimage.gaussian_filter((moved - target) ** 2, (0, 3, 3))
        votes += (labels == np.arange(4)[:, None, None, None]) / (unlike + 0.005) ** 2
    return ndimage.gaussian_filter(votes / votes.sum(axis=0), (0, 0, 0.7, 0.7))


def fit(path: Path, atlases: list[Atlas], out: Path) -> None:
    whole, grid = read(path, 1)
    (centre, found), height_mm = search(whole, atlases), len(whole) * grid.GetSpacing()[2]
    rough = voted(evened(around(whole, centre)), [atlas.laid(turn) for atlas, turn in found], height_mm, affine=80)
    middle, degrees, radius = pose(rough.argmax(axis=0))
    centre = centre + middle - HALF
    target = evened(around(whole, centre))
    laid = [
        max(
            (
                atlas.laid(atlas.degrees - degrees + turn, scale * atlas.radius / radius)
                for turn in (-15, 0, 15)
                for scale in (0.88, 1, 1.14)
            ),
            key=lambda own: likeness(target, *own),
        )
        for atlas in atlases
    ]
    laid.sort(key=lambda own: -likeness(target, *own))
    votes = voted(target, laid[:VOTERS], height_mm, affine=80, bspline=150)
    step = np.array([1, grid.GetSpacing()[1] / PIXEL_MM, grid.GetSpacing()[0] / PIXEL_MM])
    offset = step / 2 - 0.5 + (0, *(HALF - centre))
    labels = np.argmax([ndimage.affine_transform(one, step, offset, grid.GetSize()[::-1], order=1) for one in votes], 0)
    pieces = ndimage.label(labels)[0]
    labels[pieces != np.bincount(pieces[pieces > 0]).argmax()] = 0
    result = sitk.GetImageFromArray(labels.astype(np.uint8))
    result.CopyInformation(grid)
    sitk.WriteImage(result, out / path.name.replace(".nii.gz", "_seg.nii.gz"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("area", choices=["mr"])
    parser.add_argument("verb", choices=["build", "fit"])
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    options, _ = parser.parse_known_args()
    if options.verb == "build":
        shutil.copytree(options.inputs[0], options.out)
    else:
        options.out.mkdir(exist_ok=True)
        known = [Atlas(labels) for labels in sorted(options.model.rglob("*_gt.nii.gz"))]
        for stack in options.inputs:
            fit(stack, known, options.out)
