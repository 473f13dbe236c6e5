import cv2
import numpy as np
import pytest

from echoapp.echo.loops.loaded_loop import LoadedLoop
from echoapp.errors import InputError
from echoapp.formats import volumes
from echoapp.formats.burned_in import without_text
from echoapp.formats.cine import Cine
from echoapp.phantom.mr import MrScan


def written(frames, words, shade, at, size=0.45, shown=slice(None)):
    cover = cv2.putText(np.zeros(frames.shape[1:], np.uint8), words, at, 0, size, 255, 1) / 255
    result = frames.copy()
    result[shown] = frames[shown] * (1 - cover) + shade * cover
    return result


def assert_illegible(frames, *where, **how):
    """Nothing tells two names apart once they are painted out, but for smooth patches of slightly different sizes."""
    one, other = (written(frames, words, *where, **how) for words in ("QUILLFEATHER 0417", "BRAMBLEWORT 9265"))
    before, after = one.astype(float) - other, without_text(one).astype(float) - without_text(other)
    assert (before * after).sum() < 0.03 * (before**2).sum()


@pytest.mark.parametrize("shade", [255, 150, 90, 0])
def test_steady_text_of_any_shade_is_painted_out(loop, shade):
    assert_illegible(loop[0].frames[::2], shade, (120, 230))


@pytest.mark.parametrize("shade", [255, 170])
def test_text_in_a_few_frames_or_in_a_still_is_painted_out(loop, shade):
    assert_illegible(loop[0].frames[:8], shade, (120, 150), shown=slice(3, 5))
    assert_illegible(loop[0].frames[:1], shade, (120, 150))


def test_walls_stay_as_they_were(loop):
    frames = loop[0].frames
    np.testing.assert_array_equal(without_text(frames), frames)
    painted = without_text(written(frames[::4], "QUILLFEATHER", 255, (130, 270)))
    np.testing.assert_array_equal(painted[:, :235], frames[::4, :235])


def test_text_in_cine_mr_is_painted_out():
    scan = MrScan.random(np.random.default_rng(5))
    plane = scan.image(scan.long_axis(0, size=192, pixel_mm=1.4), np.arange(3) / 6)[0].pixels[:, 0]
    plane = (plane * (900 / plane.max())).astype(np.uint16)
    np.testing.assert_array_equal(without_text(plane), plane)
    for shade in (4095, 450):
        assert_illegible(plane, shade, (20, 30), size=0.35)


def test_a_beating_heart_is_no_letter_and_faint_text_in_one_phase_is_found():
    scan = MrScan.random(np.random.default_rng(2))
    plane = scan.image(scan.short_axis(), np.arange(3) / 6)[0].pixels[:, 5]
    np.testing.assert_array_equal(without_text(plane), plane)
    assert_illegible(plane, 90, (8, 30), size=0.3, shown=slice(1, 2))


def test_a_page_of_text_is_refused(loop):
    page = loop[0].frames[:1]
    for row in range(20, 300, 22):
        page = written(page, "QUILLFEATHER, ODALYS 0417 SEEN 14.06.2019", 255, (20, row))
    with pytest.raises(InputError, match="Too much"):
        without_text(page)


def test_anonymous_loops_and_thumbnails_show_no_name(loop, tmp_path):
    loaded = []
    for index, words in enumerate(("QUILLFEATH", "BRAMBLEW")):
        frames = written(written(loop[0].frames[::2], words, 200, (5, 20)), words, 255, (120, 170), size=0.8)
        volumes.write_cine(path := tmp_path / f"{index}.nii", Cine(frames=frames))
        loaded.append(LoadedLoop.read(path))
    assert not loaded[0].anonymous().cine.frames[:, :30, :120].any()
    before = np.subtract(
        *(cv2.resize(one.scans[0], (96, 80), interpolation=cv2.INTER_AREA) for one in loaded), dtype=float
    )
    after = np.subtract(*(cv2.imdecode(np.frombuffer(one.thumbnail, np.uint8), 0) for one in loaded), dtype=float)
    assert (before * after).sum() < 0.05 * (before**2).sum()


@pytest.mark.parametrize("contrast", [-25, 25])
def test_text_in_one_frame_that_is_nearly_the_tissues_grey_is_painted_out(loop, contrast):
    frames = loop[0].frames[:5]
    shade = max(frames[2, 138:152, 120:260].mean() + contrast, 0)
    assert_illegible(frames, shade, (120, 150), shown=slice(2, 3))
