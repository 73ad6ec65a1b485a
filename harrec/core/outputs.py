"""The one way in which harrec writes, replaces and deletes results in users' folders.

Each file that harrec writes gets a receipt, in a hidden folder beside it. The receipt is named after the file's name
and content, so a file that somebody else put there, or has edited since, has none. Only a file with a receipt for the
same kind of result is ever replaced or deleted, and only once its replacement is whole.
"""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from harrec.core.errors import HarrecError
from harrec.core.files import atomic, digest, file_digest, writing_to

HIDDEN = ".harrec"  # It holds receipts, and results that are not whole yet.
JOURNAL = "journal.json"  # It is there while several files are being replaced as one.
RECEIPT_NAME = re.compile(r"[0-9a-f]{32}\.receipt")
DRAFT_NAME = re.compile(r"draft-[0-9a-f]{32}")


@dataclasses.dataclass(frozen=True)
class Outputs:
    """Writes one kind of result.

    Attributes:
        kind: What the files are, as words for a message, such as "a timeline". Receipts hold it, so do not reword it.
        inputs: Files that the command reads. They are never replaced, even if harrec wrote them.
        source: For results that harrec names after their input: marks of that input, such as its path and its hash.
            An earlier result is replaced only if it shares a mark, and so is not another input's.
    """

    kind: str
    inputs: Sequence[Path] = ()
    source: Sequence[str] = ()

    def require(self, *paths: Path) -> None:
        """Raises an error unless every path may be written. Commands call this before they start to work."""
        for path in paths:
            if obstacle := self._obstacle(path):
                raise HarrecError(f"{path} {obstacle}")

    def may_write(self, path: Path) -> bool:
        return self._obstacle(path) is None

    @contextlib.contextmanager
    def file(self, path: Path) -> Iterator[Path]:
        """Yields a place to write to. If the block succeeds, what it wrote there becomes `path`."""
        self.require(path)
        with writing_to(path), _draft_folder(path.parent) as drafts:
            yield drafts / path.name
            old_receipts = self._prepare({drafts / path.name: path})
            (drafts / path.name).replace(path)
            for receipt in old_receipts:
                receipt.unlink(missing_ok=True)

    @contextlib.contextmanager
    def folder(self, folder: Path) -> Iterator[Path]:
        """Yields an empty folder. If the block succeeds, the files that it wrote there go to `folder`, as one."""
        with writing_to(folder), _draft_folder(folder) as drafts:
            yield drafts
            self.move_in(drafts, [path for path in drafts.rglob("*") if path.is_file()], folder)

    def move_in(self, drafts: Path, files: Iterable[Path], folder: Path, outdated: Iterable[Path] = ()) -> None:
        """Moves `files` from `drafts`, which lies in `folder`'s hidden one, to the same places below `folder`.

        Then it removes the `outdated` files that were not replaced. If it is killed, `finish_moving` does the rest.
        """
        names = sorted(path.relative_to(drafts).as_posix() for path in files)
        leftovers = sorted({path.relative_to(folder).as_posix() for path in outdated} - set(names))
        with writing_to(folder), FileLock(folder / HIDDEN / "lock"):
            _follow_journal(folder)
            old_receipts = self._prepare({drafts / name: folder / name for name in names})
            receipts = [receipt.relative_to(folder).as_posix() for receipt in old_receipts]
            move = _Move(self.kind, drafts.relative_to(folder).as_posix(), names, leftovers, receipts)
            with atomic(folder / HIDDEN / JOURNAL) as journal:
                journal.write_text(json.dumps(dataclasses.asdict(move)), encoding="utf-8")
            _carry_out(move, folder)

    def remove(self, path: Path) -> None:
        """Deletes the file if it is a result of this kind. Any other file stays."""
        receipt = _receipt_of(path)
        if receipt and _read_receipt(receipt)[0] == self.kind:
            path.unlink()
            receipt.unlink()
            remove_if_empty(receipt.parent)

    def adopt(self, path: Path) -> None:
        """Gives a receipt to a file that harrec is known to have written."""
        with writing_to(path):
            self._write_receipt(path, content=path)

    def wrote_in(self, folder: Path) -> bool:
        """Whether the folder holds any receipt for this kind of result."""
        receipts = (path for path in (folder / HIDDEN).glob("*") if RECEIPT_NAME.fullmatch(path.name))
        return any(_read_receipt(receipt)[0] == self.kind for receipt in receipts)

    def _obstacle(self, path: Path) -> str | None:
        """Why the path may not be written, with the remedy."""
        if not next(folder for folder in path.absolute().parents if os.path.lexists(folder)).is_dir():
            return "lies below a file. Choose another place."
        if not os.path.lexists(path):
            return None
        if path.exists() and any(source.exists() and path.samefile(source) for source in self.inputs):
            return "would replace the input. Choose another name."
        if path.is_file() and not path.is_symlink() and not path.stat().st_size:
            return None  # Scripts reserve a name by making an empty file, and there is nothing in it to lose.
        receipt = _receipt_of(path)
        if receipt is None:
            return "is in the way: harrec did not write it, or it has changed since. Move it, or choose another place."
        kind, source = _read_receipt(receipt)
        if kind != self.kind:
            return f"is {kind}, which would be lost. Choose another place."
        if source and self.source and not set(source) & set(self.source):
            return f"is {kind} of another file, {source[0]}. Choose another place."
        return None

    def _prepare(self, targets: dict[Path, Path]) -> set[Path]:
        """Does all that can fail or needs space before drafts are renamed. Returns the receipts that will be stale."""
        self.require(*targets.values())
        old_receipts = {receipt for path in targets.values() if (receipt := _receipt_of(path))}
        return old_receipts - {self._write_receipt(path, content=draft) for draft, path in targets.items()}

    def _write_receipt(self, path: Path, content: Path) -> Path:
        receipt = _receipt_place(path, content)
        with atomic(receipt) as partial:
            partial.write_text(json.dumps([self.kind, list(self.source)]), encoding="utf-8")
        return receipt


@dataclasses.dataclass(frozen=True)
class _Move:
    """What the journal holds. Paths start from the folder that the files move to."""

    kind: str
    drafts: str
    names: list[str]
    leftovers: list[str]
    old_receipts: list[str]


def finish_moving(folder: Path) -> None:
    """Completes a replacement of several files that a kill broke off. Whatever reads them calls this first."""
    if (folder / HIDDEN / JOURNAL).exists():
        with writing_to(folder), FileLock(folder / HIDDEN / "lock"):
            _follow_journal(folder)


def discard_drafts(folder: Path) -> None:
    """Frees the space of what killed commands left unfinished here. The caller knows that none is still at work."""
    for drafts in (folder / HIDDEN).glob("draft-*"):
        if DRAFT_NAME.fullmatch(drafts.name):
            shutil.rmtree(drafts, ignore_errors=True)


def remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _follow_journal(folder: Path) -> None:
    journal = folder / HIDDEN / JOURNAL
    if not journal.exists():
        return
    try:
        move = _Move(**json.loads(journal.read_text(encoding="utf-8")))
        for name in (move.drafts, *move.names, *move.leftovers, *move.old_receipts):
            (folder / name).resolve().relative_to(folder.resolve())  # The folder may have come from a stranger.
    except (ValueError, TypeError) as error:
        raise HarrecError(f"{journal} is damaged. Delete it, and run the command that wrote {folder} again.") from error
    Outputs(move.kind).require(*(folder / name for name in move.names if (folder / move.drafts / name).exists()))
    _carry_out(move, folder)


def _carry_out(move: _Move, folder: Path) -> None:
    """It needs no space, and can be repeated from any point."""
    for name in move.names:
        if (folder / move.drafts / name).exists():
            (folder / move.drafts / name).replace(folder / name)
    for name in move.old_receipts:
        (folder / name).unlink(missing_ok=True)
    for name in move.leftovers:
        Outputs(move.kind).remove(folder / name)
        for parent in Path(name).parents[:-1]:
            remove_if_empty(folder / parent)
    shutil.rmtree(folder / move.drafts, ignore_errors=True)
    (folder / HIDDEN / JOURNAL).unlink()


@contextlib.contextmanager
def _draft_folder(folder: Path) -> Iterator[Path]:
    drafts = folder / HIDDEN / f"draft-{uuid.uuid4().hex}"
    drafts.mkdir(parents=True)
    try:
        yield drafts
    finally:
        if not (folder / HIDDEN / JOURNAL).exists():  # A move that broke off still needs its drafts.
            shutil.rmtree(drafts, ignore_errors=True)
            remove_if_empty(folder / HIDDEN)


def _receipt_place(path: Path, content: Path) -> Path:
    return path.parent / HIDDEN / f"{digest(path.name, file_digest(content))[:32]}.receipt"


def _receipt_of(path: Path) -> Path | None:
    if path.is_symlink() or not path.is_file() or not (path.parent / HIDDEN).is_dir():
        return None
    receipt = _receipt_place(path, content=path)
    return receipt if receipt.is_file() else None


def _read_receipt(receipt: Path) -> tuple[str, list[str]]:
    try:
        kind, source = json.loads(receipt.read_text(encoding="utf-8"))
    except (ValueError, TypeError):
        return "a file whose receipt is damaged", []
    return kind, source
