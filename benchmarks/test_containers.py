"""JPEGs from a container or from DICOM, beside the same JPEGs as files."""

import itertools

import numpy as np
import pytest
from PIL import Image

import lesionfast
from tests.containers import small_jpegs, write_container, write_folder
from tests.files.test_formats import dicom

COUNT = 1000
EXTENSIONS = {"tar": "tar", "HDF5": "hdf5", "Parquet": "parquet"}


@pytest.mark.parametrize("contender", ["lesionfast", "lesionfast on files"])
@pytest.mark.parametrize("kind", EXTENSIONS)
def test_container(race, tmp_path, kind, contender):
    """Masks of 1,000 small JPEGs in one {kind} file"""
    files = small_jpegs(COUNT)
    if contender == "lesionfast":
        source = write_container(tmp_path / f"set.{EXTENSIONS[kind]}", files)
    else:
        source = write_folder(tmp_path / "files", files)
    outputs = (tmp_path / f"out{number}" for number in itertools.count())
    summary = race(lambda: lesionfast.segment_files(source, next(outputs), workers=1), rounds=3)
    assert summary.segmented == COUNT


@pytest.mark.parametrize("contender", ["lesionfast", "lesionfast on the bare JPEG"])
def test_dicom(race, data, contender):
    """The mask of a large JPEG inside a DICOM file"""
    path = min((data / "large/images").iterdir())
    file = path.read_bytes()
    if contender == "lesionfast":
        file = dicom(np.asarray(Image.open(path)), file)
    assert race(lesionfast.segment, file).area
