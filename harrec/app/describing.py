"""A session as the JSON that the page draws from."""

from collections import Counter
from typing import Any

from harrec.labelling.labels import ACCEPTED, Coverage, Span, View
from harrec.labelling.library import on_frames
from harrec.workflows.label.session import Session

Json = dict[str, Any]
MOST_REMARKS = 12


def state(session: Session) -> Json:
    version, revision = session.version, session.ledger.revision  # Taken first, so the rest is never older than them.
    ledger, labels = session.ledger, session.ledger.labels
    counts, labelled = Counter(span.label for span in labels.spans), dict[str, float]()
    for span in Coverage(span._replace(view=View(span.view.recording)) for span in labels.spans).spans:
        labelled[span.view.recording] = labelled.get(span.view.recording, 0) + span.seconds
    recordings = [
        {
            "name": name,
            "seconds": session.lengths.get(name),
            "labelled": labelled.get(name, 0),
            "read": session.share_read(name),
            "people": len(session.tracks[name]) if name in session.tracks else None,
            "problem": session.problems.get(name),
        }
        for name in session.library.paths
    ]
    return {
        "version": version,
        "revision": revision,
        "passages": len(session.adviser.passages),
        "folder": session.library.folder.name,
        "file": str(session.file.path),
        "notes": session.notes,
        "byPerson": session.by_person,
        "hasRun": bool(session.settings.run_dir),
        "classes": [{"name": name, "spans": counts[name]} for name in labels.classes],
        "accepted": sum(span.origin == ACCEPTED for span in labels.spans),
        "mayOverlap": labels.may_overlap,
        "canUndo": bool(ledger.past),
        "canRedo": bool(ledger.future),
        "recordings": recordings,
        "jobs": {name: _job(session, name) for name in session.jobs},
    }


def _job(session: Session, name: str) -> Json:
    job, result = session.jobs[name], session.results.get(name)
    made = result and {"lines": result.lines, "folder": str(result.folder), "files": list(result.files)}
    progress = {"text": job.progress.text, "share": job.progress.share, "remarks": job.remarks[:MOST_REMARKS]}
    return {"state": job.state, "result": made} | progress


def recording(session: Session, name: str) -> Json:
    opened = session.library.open(name)
    sizes = {"width": opened.width, "height": opened.height, "stretch": opened.stretch}
    return {"name": name, "start": float(opened.times[0]), "end": float(opened.end), "fps": float(opened.fps)} | sizes


def spans(session: Session, name: str) -> list[Json]:
    by_view = session.ledger.labels.by_view
    return [span_json(span) for view, own in by_view.items() if view.recording == name for span in own]


def tracks(session: Session, name: str) -> list[Json]:
    return [
        {
            "subject": subject,
            "end": float(track.end),
            "times": track.times.tolist(),
            "boxes": track.boxes.round(1).tolist(),
        }
        for subject, track in session.tracks.get(name, {}).items()
    ]


def proposals(session: Session, name: str) -> list[Json]:
    opened, found = session.library.open(name), session.adviser.proposals(session.ledger.labels, name)
    placed = ((on_frames(span, opened), sureness) for span, sureness in found)
    return [
        span_json(span) | {"origin": "proposed", "sureness": round(sure, 2)} for span, sure in placed if span.seconds
    ]


def quality(session: Session) -> Json | None:
    found = session.adviser.quality(session.ledger.labels)
    if found is None:
        return None
    classes = [
        {"name": name, "tested": each.tested, "right": each.right, "needsMore": each.needs_more}
        for name, each in found.classes.items()
    ]
    return {"accuracy": found.accuracy, "acrossRecordings": found.across_recordings, "classes": classes}


def span_json(span: Span) -> Json:
    return span.view._asdict() | {"start": span.start, "end": span.end, "label": span.label, "origin": span.origin}
