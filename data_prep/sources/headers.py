"""What an AIA or HMI FITS header says about its image."""

from collections.abc import Mapping
from typing import Any

import astropy.units as u

from data_prep.channels import CHANNELS
from data_prep.plumbing.errors import InputError

Header = Mapping[str, Any]  # sunpy's `meta`, whose keys are in lower case
CALIBRATION_BIT = 1 << 18
COORDINATES = ("ctype1", "cdelt1", "crpix1", "crpix2")
COUNTS = (u.DN, u.ct, u.DN / u.pix, u.ct / u.pix)


class Unusable(InputError):
    """One file, or one region in it, gives no frame. The message is the reason, without the file's name."""


def channel_of(header: Header) -> str:
    """The channel of an image of the disk. Raises Unusable for any other file."""
    if "harpnum" in header:
        raise Unusable("it is a SHARP patch, not an image of the full disk")
    if not all(key in header for key in COORDINATES):
        raise Unusable("its header has no solar coordinates, as in JSOC's spikes files and 'as-is' exports")
    if not _text(header, "ctype1").startswith("HPLN"):
        raise Unusable(f"it is a map in {header['ctype1']}, not an image of the full disk")
    if _is_aia(header):
        name = _text(header, "wavelnth").removesuffix(".0")
    elif _text(header, "instrume").startswith("HMI"):
        name = _text(header, "content").lower().partition(" ")[0]
    else:
        raise Unusable(f"its instrument is '{_text(header, 'instrume')}', not AIA or HMI")
    if name not in CHANNELS:
        raise Unusable(f"'{name}' is not one of the ten channels")
    return name


def flag_of(header: Header) -> str:
    """Why a model must not use the image, or nothing. The dataset's rule, and frames with the shutter closed."""
    if not _is_aia(header):
        return ""
    faults = {
        "acs_mode": _text(header, "acs_mode") != "SCIENCE",
        "acs_eclp": _text(header, "acs_eclp") == "YES",
        "acs_sunp": _text(header, "acs_sunp") != "YES",
        "quality": int(header.get("quality", 0)) & CALIBRATION_BIT,
        "img_type": _text(header, "img_type") not in ("LIGHT", ""),
        "exptime": "exptime" in header and not float(header["exptime"]) > 0,
    }
    return ", ".join(f"{key.upper()} is {header.get(key, 'absent')}" for key, fault in faults.items() if fault)


def divisor_of(header: Header, channel: str) -> float:
    """What brings the pixels to the unit of `CLIP`: the exposure for AIA's counts, and otherwise 1."""
    written = str(header.get("bunit") or header.get("pixlunit") or "").strip()
    unit = u.Unit(written.replace("counts", "ct"), parse_strict="silent")
    if channel == "magnetogram":
        if written and unit not in (u.G, u.Mx / u.cm**2):
            raise Unusable(f"its unit is '{written}', not gauss")
        return 1
    if unit in [count / u.s for count in COUNTS] or (channel == "continuum" and not written):
        return 1
    if written and unit not in COUNTS:
        raise Unusable(f"its unit is '{written}', not DN or DN/s")
    if "exptime" not in header:
        raise Unusable("it holds counts, but its header has no EXPTIME")
    exposure = float(header["exptime"])
    return exposure if exposure > 0 else 1  # such an image is flagged


def _is_aia(header: Header) -> bool:
    return _text(header, "instrume").startswith("AIA")


def _text(header: Header, key: str) -> str:
    return str(header.get(key, "")).strip().upper()
