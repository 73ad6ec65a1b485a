"""The annotation formats that are read."""

from collections.abc import Callable
from dataclasses import dataclass

from harrec.data.formats import (
    activitynet,
    boris_events,
    boris_project,
    boris_table,
    cvat,
    elan,
    elan_table,
    label_studio,
    timeline,
)
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Document], bool]
    read: Callable[[Document, Collector], None]
    may_be_predicted: bool = False  # Its annotations may be a recogniser's, which nobody has corrected.


# The first that recognises a file reads it. ELAN's table comes last, as it may have no header to know it by.
FORMATS = (
    Format("a harrec timeline", timeline.recognises, timeline.read, may_be_predicted=True),
    Format("a BORIS project", boris_project.recognises, boris_project.read),
    Format("a BORIS export", boris_table.recognises, boris_table.read),
    Format("a table for BORIS to import", boris_events.recognises, boris_events.read, may_be_predicted=True),
    Format("a Label Studio export", label_studio.recognises, label_studio.read),
    Format("ActivityNet JSON", activitynet.recognises, activitynet.read),
    Format("CVAT for video", cvat.recognises, cvat.read),
    Format("an ELAN file", elan.recognises, elan.read),
    Format("an ELAN export", elan_table.recognises, elan_table.read),
)
