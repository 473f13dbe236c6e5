import pytest
from pydicom import Dataset
from pydicom.uid import UltrasoundMultiFrameImageStorage, generate_uid


@pytest.fixture
def write_dicom(tmp_path):
    def write(name, pixels, photometric="MONOCHROME2", **tags):
        dataset = Dataset()
        dataset.SOPClassUID, dataset.SOPInstanceUID = UltrasoundMultiFrameImageStorage, generate_uid()
        dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
        for keyword, value in tags.items():
            setattr(dataset, keyword, value)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
        return path

    return write
