"""Serve a session's page until Ctrl-C."""

import contextlib
import os
import secrets
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from harrec.app.guard import Guard
from harrec.app.routes import ERROR_HANDLERS, routes_of
from harrec.core.errors import HarrecError
from harrec.core.progress import say, show
from harrec.workflows.label.session import Session

HOST = "127.0.0.1"


def serve(session: Session, port: int, opens_browser: bool) -> None:
    """Starts reading the recordings, prints the address, and returns at Ctrl-C or when it is told to end."""
    for number in (signal.SIGINT, signal.SIGTERM):  # A shell starts background jobs with the first one ignored.
        signal.signal(number, signal.default_int_handler)
    with serving(session, port) as address, contextlib.suppress(KeyboardInterrupt):
        for note in session.notes:
            say(note)
        show(f"Label at {address}")
        say(f"Every change is saved in {session.file.path}. Ctrl-C ends this.")
        if "SSH_CONNECTION" in os.environ:
            used = address.split("/")[2].partition(":")[2]
            say(f"To reach it from your own machine, run there: ssh -N -L {used}:{HOST}:{used} {socket.gethostname()}")
        elif opens_browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        session.start_indexing()
        session.start_job("read")
        while True:
            time.sleep(3600)
    say(f"\nThe labels are in {session.file.path}")


@contextlib.contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Answers on a thread while the block lasts. Yields the page's address, which holds a new token."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise HarrecError(f"--port={port} cannot be used: {os.strerror(error.errno or 0)}. Choose another.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each small answer would wait for 40 ms.
    token, closing = secrets.token_urlsafe(18), threading.Event()
    app = Starlette(routes=[Mount(f"/{token}", routes=routes_of(session, closing))], exception_handlers=ERROR_HANDLERS)
    config = uvicorn.Config(Guard(app, token), log_level="error", lifespan="off", ws="none", proxy_headers=False)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        finally:
            closing.set()
            server.should_exit = True
            thread.join(timeout=5)


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    return sys.stdout.isatty() and (sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)))
