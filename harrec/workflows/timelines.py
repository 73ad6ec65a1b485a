"""Find the actions in many videos, going on past those that cannot be read."""

from collections.abc import Sequence
from pathlib import Path

from harrec.core.errors import VideoError
from harrec.core.outputs import Outputs
from harrec.core.progress import say, show, show_table
from harrec.data.listing import short_names
from harrec.extraction.footage import Footage
from harrec.inference import timeline
from harrec.inference.recognizer import Recognizer
from harrec.reporting.ethogram import PAGE, SUMMARY, Ethogram, write_page, write_summary
from harrec.reporting.timeline_files import TimelineFiles, ethogram_of, file_stems


def find_all(
    recognizer: Recognizer,
    videos: Sequence[Path],
    output: Path | None,
    annotate: bool,
    window: float | None,
    hop: float | None,
) -> bool:
    """Shows each timeline and writes it to `output`, a file or a folder. Returns whether every video could be read."""
    overview, folder = Outputs("a summary of timelines", videos), output if output and not output.suffix else None
    if folder:
        overview.require(folder / SUMMARY, folder / PAGE)
    names, stems = short_names(videos), file_stems(videos)
    ethograms: list[Ethogram] = []
    errors: list[str] = []
    for video in videos:
        try:
            files = TimelineFiles.at(output, video, stems[video], annotate, recognizer.cache) if output else None
            found = timeline.build(recognizer, Footage.of(video, recognizer.cache), window, hop)
            if len(videos) > 1:
                show(str(video))
            _show(found)
            ethograms += [ethogram_of(each, names[video]) for each in found.people or [found]]
            if files:
                files.write(found)
                say(f"Wrote {', '.join(map(str, files.paths))}")
        except VideoError as error:
            say(f"Error: {error}")
            errors.append(str(error))
    is_mistyped = not all(video.exists() for video in videos)
    if folder and ethograms and not (is_mistyped and (folder / SUMMARY).exists()):
        with overview.folder(folder) as drafts:
            actions = [name for i, name in enumerate(recognizer.classes) if i != recognizer.background]
            write_summary(drafts / SUMMARY, ethograms, actions, recognizer.settings.subjects == "people")
            write_page(drafts / PAGE, ethograms, errors)
        say(f"Wrote {folder / SUMMARY} and {folder / PAGE}")
    return not errors


def _show(found: timeline.Timeline) -> None:
    header = ["start, s", "end, s", "label", "confidence"]
    if found.people:
        header.append("subject")
    rows = (
        (f"{s.start:.2f}", f"{s.end:.2f}", s.in_words(), f"{s.confidence:.0%}", s.subject or "") for s in found.segments
    )
    show_table(header, (row[: len(header)] for row in rows))
