"""A pack's file of what NOAA's reports say about each sample: a line of JSON after `#`, and then CSV."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import xxhash

from data_prep.noaa.features import FEATURES, READABLE

FORMAT_VERSION = 1


@dataclass(frozen=True)
class NoaaInput:
    table: pd.DataFrame  # as `describe` gives it, in the order of the pack's samples
    fingerprint: str
    synthetic: bool


def noaa_text(described: pd.DataFrame, ids: list[str], table_fingerprint: str, synthetic: bool) -> str:
    body = described.set_axis(ids).to_csv(index_label="id", float_format="%.4f", lineterminator="\n")
    return _header(body, table_fingerprint, synthetic) + body


def parse_noaa(path: Path, table_fingerprint: str) -> NoaaInput:
    """Raises ValueError with the cause, unless the file is as it was written for that table of samples."""
    first, _, body = path.read_bytes().decode(errors="replace").partition("\n")
    synthetic = '"synthetic": true' in first
    if f"{first}\n" != _header(body, table_fingerprint, synthetic):
        raise ValueError("it doesn't match its fingerprint, or samples.csv was edited")
    types = dict.fromkeys([*READABLE, *FEATURES], float) | {"mcintosh": str, "hale": str}
    table = pd.read_csv(io.StringIO(body), usecols=list(types), dtype=types)
    return NoaaInput(table, _fingerprint(body, synthetic), synthetic)


def _header(body: str, table_fingerprint: str, synthetic: bool) -> str:
    attributes = {
        "format_version": FORMAT_VERSION,
        "synthetic": synthetic,
        "table_fingerprint": table_fingerprint,
        "fingerprint": _fingerprint(body, synthetic),
    }
    return f"# {json.dumps(attributes)}\n"


def _fingerprint(body: str, synthetic: bool) -> str:
    return xxhash.xxh3_128_hexdigest(f"{synthetic}\n{body}".encode())
