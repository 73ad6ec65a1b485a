"""ActivityNet's JSON, which many other data sets copy: segments in seconds, under each video's id."""

from typing import Any

from harrec.data.folders import SPLITS
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.values import number
from harrec.data.listing import some


def recognises(document: Document) -> bool:
    return any(isinstance(entry, dict) and "annotations" in entry for entry in _entries(document.json).values())


def read(document: Document, found: Collector) -> None:
    withheld = []
    for name, entry in _entries(document.json).items():
        with found.at(f"video {name}"):
            split = SPLITS.get(str(entry.get("subset")).lower(), "")
            if split == "test" and not entry.get("annotations"):
                withheld.append(name)
                continue
            # The official list has bare YouTube ids, and the official files have v_ before them.
            video = found.video(name, f"v_{name}", name.removeprefix("v_"))
            for annotation in entry["annotations"]:
                start, end = map(number, annotation["segment"])
                label = annotation["label"]
                found.add(video, str(label) if isinstance(label, int) else label, start, end, split=split)
            found.listing.throughout.add(video)
    if withheld:
        found.note(f"test videos whose annotations are withheld are left out: {some(withheld)}")


def _entries(content: Any) -> dict[str, Any]:
    entries = content.get("database", content) if isinstance(content, dict) else None
    return entries if isinstance(entries, dict) else {}
