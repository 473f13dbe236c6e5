import numpy as np
import pytest
from pydicom import Dataset

from echoapp.clinical.views import View
from echoapp.formats import ecg
from echoapp.formats.dicom.examination import examination_of, view_of
from echoapp.formats.echo import read_cine
from echoapp.formats.view_names import view_in_name, without_view

PIXELS = np.random.default_rng(0).integers(0, 256, (50, 8, 8), dtype=np.uint8)


def header(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def code(value, meaning=""):
    return [header(CodeValue=value, CodeMeaning=meaning)]


def heartbeats(times_ms, beats_ms):
    waves = ((-160, 25, 0.15), (0, 12, 1), (28, 10, -0.25), (260, 55, 0.45))
    return sum(
        height * np.exp(-(((times_ms - beat - at) / width) ** 2)) for beat in beats_ms for at, width, height in waves
    )


@pytest.mark.parametrize(
    ("view", "names"),
    [
        (View.A4C, ["patient0001_4CH_half_sequence", "a4c", "Apical four chamber", "x-AP4-2", "4-ch 12"]),
        (View.A2C, ["patient0004_2CH_ED", "rest A2C", "two_chamber"]),
        (View.A3C, ["APLAX", "p_3ch", "apical long axis"]),
        (View.A5C, ["A5C", "Apical 5 chamber"]),
        (View.OTHER, ["plax", "PSAX-1", "subcostal_4ch", "A4C RV focused", "TEE_4CH", "ME 2 chamber", "subc_4ch"]),
        (None, ["a4c_and_a2c", "0X1A4C77", "figure 4c", "patient24ch", "IM_0004", "4 channels"]),
    ],
)
def test_views_in_names(view, names):
    assert [view_in_name(name) for name in names] == [view] * len(names)


def test_a_pair_has_one_name_without_its_views():
    assert without_view("patient01_4CH_half") == without_view("Patient01_2ch_half") == "patient01_half"
    assert without_view("patient02_2CH_half") == "patient02_half"


@pytest.mark.parametrize(
    ("tags", "view"),
    [
        ({"ViewCodeSequence": code("399339008")}, View.A3C),
        ({"ViewCodeSequence": code("G-A19B"), "ViewName": "View 4"}, View.A2C),
        ({"ViewCodeSequence": code("G-0397")}, View.OTHER),
        ({"ViewCodeSequence": code("V17", "Apical Five Chamber")}, View.A5C),
        ({"ViewName": "4C", "ViewCodeSequence": []}, View.A4C),
        ({"ViewName": "2CH", "ViewCodeSequence": code("399214001")}, None),
    ],
)
def test_views_in_headers(tags, view):
    assert view_of(header(**tags)) == view


@pytest.mark.parametrize(
    ("tags", "stage", "at_rest"),
    [
        ({"StageNumber": 0}, "", True),
        ({"StageName": "Baseline", "StageNumber": 1}, "rest", True),
        ({"StageCodeSequence": code("128975004")}, "rest", True),
        ({"StageName": "PEAK", "StageNumber": 3}, "peak", False),
        ({"StageCodeSequence": code("F-05028")}, "peak", False),
        ({"StageCodeSequence": code("432655005"), "StageNumber": 2}, "stage 2 stress", False),
        ({"StageCodeSequence": code("X", "Low Dose")}, "low dose", False),
        ({"StageName": "LOW_DOSE"}, "low dose", False),
    ],
)
def test_stages(tags, stage, at_rest):
    examination = examination_of(header(**tags))
    assert (examination.stage, examination.at_rest) == (stage, at_rest)


@pytest.mark.parametrize(("day", "years"), [("20190614", 28), ("20190615", 29)])
def test_age_is_in_completed_years(day, years):
    found = examination_of(header(PatientBirthDate="19900615", StudyDate=day, IssuerOfPatientID="North"))
    assert (found.age_years, found.birth_date, found.issuer) == (years, "1990-06-15", "North")


def test_the_header_outranks_the_name_and_trimmed_frames_keep_their_numbers(write_dicom):
    cine = read_cine(write_dicom("a4c.dcm", PIXELS, ViewName="APLAX", HeartRate=61, StartTrim=5, StopTrim=30))
    assert (cine.view, cine.heart_rate_bpm, cine.trim, len(cine)) == (View.A3C, 61, range(4, 30), 50)
    cine = read_cine(write_dicom("a4c.dcm", PIXELS, HeartRate=0, StartTrim=1, StopTrim=99))
    assert (cine.view, cine.heart_rate_bpm, cine.trim) == (View.A4C, None, None)


def test_r_waves_come_from_times_frames_or_the_waveform(write_dicom):
    samples = (-1000 * heartbeats(np.arange(-200, 2000, 2), (200, 1000, 1800))).astype("<i2")
    waveform = header(
        MultiplexGroupTimeOffset=-200,
        NumberOfWaveformChannels=1,
        NumberOfWaveformSamples=len(samples),
        SamplingFrequency=500,
        WaveformBitsAllocated=16,
        WaveformSampleInterpretation="SS",
        ChannelDefinitionSequence=[header(ChannelSourceSequence=code("2:0", "Unspecified lead"))],
    )
    waveform.add_new("WaveformData", "OW", samples.tobytes())
    for tags in (
        {"RWaveTimeVector": [200.0, 1000.0, 1800.0, 2600.0]},
        {"RWavePointer": [6, 26, 46]},
        {"WaveformSequence": [waveform]},
    ):
        cine = read_cine(write_dicom("a", PIXELS, FrameTime=40, **tags))
        assert cine.r_waves_ms == (200, 1000, 1800)
    assert cine.ecg[[0, 100, -1]].tolist() == [
        [0, samples[100]],
        [200, samples.min()],
        [cine.times_ms[-1], cine.ecg[-1, 1]],
    ]


def test_noise_and_breathing_have_no_r_waves():
    for signal in (np.random.default_rng(0).normal(size=1000), np.sin(np.arange(1000) / 100), np.zeros(1000)):
        assert not len(ecg.r_waves(signal, 2))
