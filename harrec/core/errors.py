"""Errors that a user can act on. The command line prints their message and no traceback."""

import difflib
from collections.abc import Iterable


class HarrecError(Exception):
    """Bad input. The message names the file or flag, and the remedy."""


class VideoError(HarrecError):
    """One video cannot be used. Work on other videos may go on."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Returns " Did you mean x?" for a near miss, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]}?" if near else ""
