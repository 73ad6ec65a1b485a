"""ELAN's own file, .eaf."""

from pathlib import Path
from xml.etree.ElementTree import Element

from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.elan_tiers import Entry, collect
from harrec.data.formats.values import number
from harrec.data.formats.videos import has_video_suffix

MAX_TIER_DEPTH = 20


def recognises(document: Document) -> bool:
    return document.xml is not None and document.xml.tag == "ANNOTATION_DOCUMENT"


def read(document: Document, found: Collector) -> None:
    root = document.xml
    assert root is not None
    video, origin = _video(root, found)
    seconds = {
        slot.attrib["TIME_SLOT_ID"]: (number(slot.attrib["TIME_VALUE"]) + origin) / 1000
        for slot in root.findall("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    }
    by_id = {annotation.attrib["ANNOTATION_ID"]: annotation for annotation in root.findall("TIER/ANNOTATION/*")}
    entries = []
    for tier in root.findall("TIER"):
        name, participant = tier.attrib["TIER_ID"], tier.get("PARTICIPANT", "")
        for annotation in tier.findall("ANNOTATION/*"):
            aligned = _aligned(annotation, by_id)
            first, last = aligned.attrib["TIME_SLOT_REF1"], aligned.attrib["TIME_SLOT_REF2"]
            span = (seconds[first], seconds[last]) if first in seconds and last in seconds else None
            value = annotation.findtext("ANNOTATION_VALUE", "")
            entries.append(Entry(f"tier {name}", name, participant, value, video, span))
    collect(entries, found, [tier.attrib["TIER_ID"] for tier in root.findall("TIER")])


def _video(root: Element, found: Collector) -> tuple[Path, float]:
    """The first linked video, and the milliseconds into it at which ELAN's clock starts."""
    videos = [
        media
        for media in root.findall("HEADER/MEDIA_DESCRIPTOR")
        if media.get("MIME_TYPE", "").startswith("video") or has_video_suffix(media.get("MEDIA_URL", ""))
    ]
    if not videos:
        return found.video(), 0
    video = found.video(videos[0].get("MEDIA_URL", ""), videos[0].get("RELATIVE_MEDIA_URL", ""))
    if len(videos) > 1:
        found.note(f"it links {len(videos)} videos, and only the first is read: {video.name}")
    return video, number(videos[0].get("TIME_ORIGIN", 0))


def _aligned(annotation: Element, by_id: dict[str, Element]) -> Element:
    """An annotation that refers to another has that one's times."""
    for _ in range(MAX_TIER_DEPTH):
        if annotation.tag != "REF_ANNOTATION":
            return annotation
        annotation = by_id[annotation.attrib["ANNOTATION_REF"]]
    raise ValueError(f"annotations refer to each other in a circle, or more than {MAX_TIER_DEPTH} deep")
