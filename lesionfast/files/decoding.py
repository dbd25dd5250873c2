"""Decoding a file of any format to the pixels that it holds, for photographs and masks alike."""

from lesionfast.core.errors import ImageError
from lesionfast.files import dicom, heif, pillow, tiff
from lesionfast.files.jpeg.integrity import check_integrity
from lesionfast.files.pixels import Picture, load_whole
from lesionfast.files.signatures import format_of

_PLUGINS = {
    "PNG": "Png",
    "BMP": "Bmp",
    "WebP": "WebP",
    "GIF": "Gif",
    "JPEG 2000": "Jpeg2K",
    "AVIF": "Avif",
    "Netpbm": "Ppm",
    "Photoshop": "Psd",
}


def decode(data: bytes) -> Picture:
    """The first full-size picture in a file. Errors do not name the file."""
    if not data:
        raise ImageError("the file is empty")
    kind = format_of(data)
    match kind:
        case None:
            raise ImageError(
                "not a JPEG, PNG, TIFF, HEIC or DICOM image, nor one of another format that "
                "lesionfast reads; if it is a picture, save it as a PNG"
            )
        case "RAW":
            raise ImageError(tiff.RAW_ADVICE)
        case "JPEG XL":
            raise ImageError("JPEG XL is not supported; convert it to a PNG, as `djxl` does")
        case "DICOM" | "bare DICOM":
            return Picture(dicom.decode(dicom.read(data)))
        case "HEIC":
            return heif.decode(data)
        case "TIFF":
            return tiff.decode(data)
        case "JPEG":
            check_integrity(data)  # Pillow would fill in what is damaged.
            return load_whole(lambda: pillow.open_as("Jpeg", data))
        case _:
            return load_whole(lambda: pillow.open_as(_PLUGINS[kind], data))
