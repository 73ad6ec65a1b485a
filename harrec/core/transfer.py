"""Bring a URL's bytes into a partial file, carrying on after a dropped connection or a killed process."""

import json
import time
import warnings
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3
from tqdm import tqdm

from harrec.core.progress import say

CONNECT_SECONDS = 5.0
FIRST_ANSWER_SECONDS = 10.0  # Short, so that a machine with no way out learns so quickly.
SILENCE_SECONDS = 60.0  # Once the server has answered.
PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0)  # Seconds between tries. A try that gets further starts them afresh.
RETRIES_WITH_NO_BYTES = 3
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
CHUNK_BYTES = 1 << 16
CUT_OFF = "the connection was cut off"


class TransferError(Exception):
    """Its message is the reason, as a clause. `passing` says whether another try may succeed."""

    def __init__(self, reason: str, passing: bool = False) -> None:
        super().__init__(reason)
        self.passing = passing


class CertificateError(TransferError):
    """The server could not prove who it is."""


class Transfer:
    """One URL on its way to `path`. The caller holds a lock on `path`, and moves `partial` there."""

    def __init__(self, url: str, path: Path, pinned: bool) -> None:
        """`pinned` says that the caller will check a hash, which would expose a join of two different files."""
        self.partial = path.with_name(f".{path.name}.harrec-partial")
        self.check_certificate = True
        self.resumed = False  # Whether the partial file came from more than one answer.
        self._note = path.with_name(f".{path.name}.harrec-source")  # Says what the partial file is a part of.
        self._url, self._name, self._pinned = url, path.name, pinned
        self._answered = False

    def complete(self) -> None:
        """Makes `partial` whole, or raises `TransferError` and keeps what came."""
        furthest, failures = self._size(), 0
        while True:
            try:
                return self._try()
            except TransferError as error:
                if self._size() > furthest:
                    furthest, failures = self._size(), 0
                if not error.passing or failures >= (len(PAUSES) if furthest else RETRIES_WITH_NO_BYTES):
                    raise
            time.sleep(PAUSES[failures])
            failures += 1

    def discard(self) -> None:
        self.partial.unlink(missing_ok=True)
        self._note.unlink(missing_ok=True)

    def _try(self) -> None:
        # The last byte is asked for again, so that the range is valid even when the partial file is whole.
        offset = max(self._size() - 1, 0)
        try:
            with self._request(offset) as response:
                self._receive(response, offset)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise self._explain(error) from error

    def _request(self, offset: int) -> requests.Response:
        headers = {"Accept-Encoding": "identity"}  # Ranges must count the file's own bytes.
        if offset:
            headers["Range"] = f"bytes={offset}-"
        timeout = CONNECT_SECONDS, SILENCE_SECONDS if self._answered else FIRST_ANSWER_SECONDS
        with warnings.catch_warnings(action="ignore", category=urllib3.exceptions.InsecureRequestWarning):
            return requests.get(self._url, headers=headers, stream=True, timeout=timeout, verify=self.check_certificate)

    def _receive(self, response: requests.Response, offset: int) -> None:
        status = response.status_code
        if status == HTTPStatus.OK:  # A server may ignore the range, and send it all.
            offset = 0
        elif status not in (HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):
            raise TransferError(f"HTTP status {status}", status in PASSING_STATUSES)
        elif not self._continues(response, offset):
            self.discard()
            raise TransferError("the file changed on the server", passing=True)
        if not self._answered:
            say(f"Downloading {self._url}")
        self._answered, self.resumed, total = True, offset > 0, _whole_size(response)
        progress = tqdm(desc=self._name[:30], total=total, initial=offset, unit="B", unit_scale=True, disable=None)
        with self.partial.open("ab") as file, progress:
            file.truncate(offset)
            self._note.write_text(self._identity(response))
            for chunk in response.raw.stream(CHUNK_BYTES, decode_content=False):
                file.write(chunk)
                progress.update(len(chunk))
        if total is not None and self._size() != total:
            raise TransferError(CUT_OFF, passing=True)

    def _continues(self, response: requests.Response, offset: int) -> bool:
        """Whether this is the rest of the very file whose start is held."""
        return (
            response.headers.get("Content-Range", "").startswith(f"bytes {offset}-")
            and (self._pinned or _version(response) is not None)
            and self._note.is_file()
            and self._note.read_text() == self._identity(response)
        )

    def _identity(self, response: requests.Response) -> str:
        """Mirrors give one file different versions, so a pinned file goes by its size alone."""
        return json.dumps([self._url, _whole_size(response), None if self._pinned else _version(response)])

    def _explain(self, error: Exception) -> TransferError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return CertificateError("the server's certificate cannot be verified")
        if isinstance(error, ValueError | requests.TooManyRedirects):
            return TransferError("the address leads nowhere")
        never_connected = any(isinstance(cause, urllib3.exceptions.MaxRetryError) for cause in error.args)
        if never_connected or isinstance(error, requests.Timeout):
            return TransferError("the server cannot be reached", passing=self._answered)
        return TransferError(CUT_OFF, passing=True)

    def _size(self) -> int:
        return self.partial.stat().st_size if self.partial.exists() else 0


def _version(response: requests.Response) -> str | None:
    return response.headers.get("ETag") or response.headers.get("Last-Modified")


def _whole_size(response: requests.Response) -> int | None:
    if response.status_code == HTTPStatus.OK:
        size = response.headers.get("Content-Length", "")
    else:
        size = response.headers.get("Content-Range", "").rpartition("/")[2]
    return int(size) if size.isdecimal() else None
