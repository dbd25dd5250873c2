"""Writing the same files into each kind of container."""

import io
import tarfile
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lesionfast.samples import draw_lesion
from tests.helpers import encoded


def small_jpegs(count):
    """Of the size of ISIC 2024's. A comment makes each differ, so none is stored as a repeat."""
    jpegs = [encoded(draw_lesion(seed, (128, 128)).image, "JPEG") for seed in range(20)]
    return {
        f"ISIC_{index:07}.jpg": b"\xff\xd8\xff\xfe\0\x09%07d" % index + jpegs[index % 20][2:]
        for index in range(count)
    }


def write_folder(path, files):
    path.mkdir()
    for name, data in files.items():
        (path / name).write_bytes(data)
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_tar(path, files, **options):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w", **options) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(data), 0.5  # A fraction needs a header of its own.
            archive.addfile(entry, io.BytesIO(data))
    return path


def write_hdf5(path, files, form=np.bytes_):
    """As ISIC 2024 does: a string under each id."""
    with h5py.File(path, "w") as file:
        for name, data in files.items():
            file[name.removesuffix(".jpg")] = form(data)
    return path


def write_parquet(path, files, **options):
    """As Hugging Face does."""
    images = [{"bytes": data, "path": name} for name, data in files.items()]
    pq.write_table(pa.table({"label": range(len(files)), "image": images}), path, **options)
    return path


WRITERS = {
    "zip": write_zip,
    "tar": write_tar,
    "tar.gz": write_tar,
    "hdf5": write_hdf5,
    "parquet": write_parquet,
}


def write_container(path, files):
    return WRITERS[path.name.partition(".")[2]](path, files)
