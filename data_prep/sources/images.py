"""One image file to 256 × 256 grey bytes, and the marks that it carries."""

import io
import warnings
from pathlib import Path

import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from data_prep.channels import SIZE

MAX_BYTES = 2 * 2**20
FLAGGED = "flagged"  # the dataset's mark of an eclipse or a calibration frame
SYNTHETIC = "synthetic"  # our mark of a generated frame


def decode(data: bytes, out: np.ndarray) -> str:
    """Decode into `out` and return the image's description. Raises ValueError or OSError if unusable."""
    if data.startswith(b"\xff\xd8"):
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        _check_size(width, height)
        # simplejpeg, unlike Pillow, also rejects damage in the middle of a file.
        if colours == "Gray":
            simplejpeg.decode_jpeg(data, "GRAY", buffer=out)
        else:
            out[:] = _grey(simplejpeg.decode_jpeg(data, "RGB"))
        if b"Exif" not in data[:256]:
            return ""
        with Image.open(io.BytesIO(data)) as image:
            return _description(image)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=["PNG"]) as image:
            _check_size(*image.size)
            out[:] = _png_pixels(image)
            return _description(image)
    except Image.UnidentifiedImageError:
        raise ValueError("not a JPEG or PNG image") from None
    except (Image.DecompressionBombError, SyntaxError) as error:
        raise ValueError(error) from None


def encode(pixels: np.ndarray, description: str = "") -> bytes:
    """A frame as the dataset stores it: JPEG at Pillow's default quality."""
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.ImageDescription] = description
    Image.fromarray(pixels).save(file, "JPEG", exif=exif if description else b"")
    return file.getvalue()


def save(path: Path, pixels: np.ndarray, description: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(pixels, description))


def _check_size(width: int, height: int) -> None:
    if (width, height) != (SIZE, SIZE):
        raise ValueError(f"{width} × {height} pixels, not {SIZE} × {SIZE}")


def _png_pixels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        pixels = np.asarray(image)
        # Converters either stretch 8 bits to 16 or store them unchanged.
        return pixels >> 8 if pixels.max() > 255 else pixels
    return np.asarray(image) if image.mode == "L" else _grey(np.asarray(image.convert("RGB")))


def _grey(rgb: np.ndarray) -> np.ndarray:
    if np.ptp(rgb, axis=2).max() > 2:
        raise ValueError("in colour, not grey")
    return rgb[..., 1]


def _description(image: Image.Image) -> str:
    return str(image.getexif().get(ExifTags.Base.ImageDescription, ""))
