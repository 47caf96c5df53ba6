"""The official archives, fetched only when asked for by name."""

from pathlib import Path

from data_prep.plumbing.errors import InputError

ARCHIVES = {"example": "data-example.zip", "full": "data-full.zip"}
BASE_URL = "https://github.com/i4Ds/SDOBenchmark/archive"


def download(name: str, folder: Path, base_url: str = BASE_URL) -> Path:
    """The archive in `folder`, fetched unless it is there. No checksums are published; zips carry CRCs."""
    import pooch

    url = f"{base_url.rstrip('/')}/{ARCHIVES[name]}"
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, known_hash=None, fname=ARCHIVES[name], path=folder, progressbar=True))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). Fetch it yourself and give its path instead."
        ) from None
