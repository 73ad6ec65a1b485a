"""Download a public data set and unpack it."""

from pathlib import Path

from harrec.core.downloads import download
from harrec.core.progress import say
from harrec.core.unpacking import download_unpacked
from harrec.data.catalog import Published

REMEDY = "Or unpack the publisher's archives in --data_dir, and drop --download."


def fetch(published: Published, root: Path) -> None:
    """Each archive becomes a folder of its name in `root`. One that is already there is not fetched again."""
    say(f"{published.credit}\nTerms: {published.terms}")
    for url, checksum in published.files.items():
        name = url.rsplit("/", 1)[1]
        if name.endswith(".txt"):
            download(url, root / name, checksum, REMEDY)
        else:
            download_unpacked(url, root / name, checksum, REMEDY)
