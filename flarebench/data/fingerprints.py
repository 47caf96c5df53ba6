"""What identifies the part of a pack that a model uses."""

from data_prep.channels import NOAA
from data_prep.pack import Pack
from data_prep.pack.noaa_file import NoaaInput
from data_prep.pack.reading import Channel


def pack_fingerprints(pack: Pack, channels: tuple[str, ...]) -> dict[str, str]:
    return {"table": pack.fingerprint} | {name: _input(pack, name).fingerprint for name in channels}


def is_synthetic(pack: Pack, channels: tuple[str, ...]) -> bool:
    return any(_input(pack, name).synthetic for name in channels)


def _input(pack: Pack, name: str) -> Channel | NoaaInput:
    return pack.noaa() if name == NOAA else pack.channel(name)
