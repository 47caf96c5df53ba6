"""What identifies the part of a pack that a model uses."""

from data_prep.pack import Pack


def pack_fingerprints(pack: Pack, channels: tuple[str, ...]) -> dict[str, str]:
    return {"table": pack.fingerprint} | {name: pack.channel(name).fingerprint for name in channels}


def is_synthetic(pack: Pack, channels: tuple[str, ...]) -> bool:
    return any(pack.channel(name).synthetic for name in channels)
