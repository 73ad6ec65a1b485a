"""What the page can ask for. Recordings and results are named, and looked up in tables: no request holds a path."""

import asyncio
import io
import json
import threading
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from harrec.app import describing
from harrec.app.commands import Message, carry_out
from harrec.app.playback import Place, Playback
from harrec.core.errors import HarrecError
from harrec.data.listing import short_names
from harrec.labelling.ledger import SaveError
from harrec.labelling.library import on_frames
from harrec.workflows.label.session import Session

PAGE = Path(__file__).with_name("page")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
BINARY = "application/octet-stream"
REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
WAIT_SECONDS = 2  # A browser makes few connections at once, so one that waits for a change must soon be free again.
MOST_BODY_BYTES, MOST_FRAMES = 20_000_000, 64


def routes_of(session: Session, closing: threading.Event) -> list[BaseRoute]:
    playback, page_files = Playback(), {path.name: path for path in PAGE.iterdir() if path.suffix in MEDIA_TYPES}

    def page(request: Request) -> Response:
        path = page_files.get(request.path_params.get("name", "index.html"))
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix]) if path else Response(status_code=404)

    async def state(request: Request) -> Response:
        """It answers as soon as anything differs from the version that the page has."""
        seen, until = request.query_params.get("version"), time.monotonic() + WAIT_SECONDS
        while seen == str(session.version):
            if time.monotonic() > until or closing.is_set():
                return _json(None)
            await asyncio.sleep(0.05)
        return _json(await run_in_threadpool(describing.state, session))

    def about_recording(describe: Callable[[Session, str], Any]) -> Callable[[Request], Response]:
        return lambda request: _json(describe(session, request.query_params.get("name", "")))

    def times(request: Request) -> Response:
        recording = session.library.open(request.query_params.get("name", ""))
        return Response(recording.times.astype("<f8").tobytes(), media_type=BINARY)

    def frames(request: Request) -> Response:
        recording = session.library.open(request.query_params.get("name", ""))
        first, count = _number(request, "first", 0, len(recording.times) - 1), _number(request, "count", 1, MOST_FRAMES)
        place = Place(recording, first, _number(request, "stride", 1, 4096), _number(request, "height", 1, 2160))
        return Response(playback.frames(place, count), media_type=BINARY)

    def edit(message: Message) -> Any:
        carry_out(message, session)
        return describing.state(session)

    def question(message: Message) -> Any:
        labels, like = session.ledger.labels, message.spans("like")
        if name := message.get("likeClass", str):
            like = [span for span in labels.spans if span.label == name]
        span = session.adviser.question(labels, message.spans("skipped"), like)
        return span and describing.span_json(on_frames(span, session.library.open(span.view.recording)))

    def job(message: Message) -> Any:
        if (name := message.get("name", str)) not in session.jobs:
            raise HarrecError(f"There is no job {name}. Reload the page.")
        if message.get("stop", bool):
            session.jobs[name].stop()
        else:
            session.start_job(name)
        return describing.state(session)

    def posted(answer: Callable[[Message], Any]) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            return _json(await run_in_threadpool(answer, Message(await _body(request), session)))

        return endpoint

    return [
        Route("/", page),
        Route("/{name}", page),
        Route("/api/state", state),
        Route("/api/recording", about_recording(describing.recording)),
        Route("/api/spans", about_recording(describing.spans)),
        Route("/api/tracks", about_recording(describing.tracks)),
        Route("/api/proposals", about_recording(describing.proposals)),
        Route("/api/quality", lambda _: _json(describing.quality(session))),
        Route("/api/times", times),
        Route("/api/frames", frames),
        Route("/api/edit", posted(edit), methods=["POST"]),
        Route("/api/question", posted(question), methods=["POST"]),
        Route("/api/job", posted(job), methods=["POST"]),
        Route("/results/{job}/{name}", lambda request: _download(session, **request.path_params)),
    ]


def _download(session: Session, job: str, name: str) -> Response:
    result = session.results.get(job)
    paths = result.files.get(name, ()) if result else ()
    paths = [path for path in paths if result and path.is_file() and path.resolve().is_relative_to(result.folder)]
    if not paths:
        raise HarrecError(f"{name} is not there. Make it again.")
    if name.endswith(".html"):
        return Response(paths[0].read_bytes(), 200, {"Content-Security-Policy": REPORT_POLICY}, "text/html")
    content = _zipped(paths) if name.endswith(".zip") else paths[0].read_bytes()
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, BINARY)


def _zipped(paths: list[Path]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, name in short_names(paths).items():
            archive.write(path, name)
    return content.getvalue()


async def _body(request: Request) -> Any:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BODY_BYTES:
            raise HarrecError("The request is too large. Zoom in, and accept fewer proposals at once.")
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HarrecError("The request is not JSON. Reload the page.") from error


def _number(request: Request, name: str, least: int, most: int) -> int:
    text = request.query_params.get(name, "")
    if not (text.isdecimal() and len(text) < 12 and least <= int(text) <= most):
        raise HarrecError(f"{name} must be a whole number from {least} to {most}.")
    return int(text)


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value, allow_nan=False), status, media_type="application/json")


ERROR_HANDLERS: Mapping[Any, Callable[[Request, Exception], Response]] = {
    SaveError: lambda _, error: _json({"error": str(error)}, 507),
    HarrecError: lambda _, error: _json({"error": str(error)}, 400),
    ClientDisconnect: lambda *_: Response(status_code=400),
}
