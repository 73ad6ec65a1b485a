"""The one choice that annotation files leave: which tiers, attributes, controls or observations hold the actions."""

from collections.abc import Collection, Iterable
from pathlib import Path

from harrec.core.errors import HarrecError, suggest
from harrec.data.listing import some

MOST_CHOICES_SHOWN = 50


class Tiers:
    """The names of `--tiers`. In a folder each name needs to be in only one file."""

    def __init__(self, wanted: Iterable[str]) -> None:
        self.wanted = tuple(wanted)
        self._offered: dict[str, None] = {}

    def choose(self, path: Path, kind: str, offered: Collection[str], default: Collection[str] | None) -> set[str]:
        """The names to read among those `offered`. A `default` of None means that the user must choose."""
        self._offered |= dict.fromkeys(offered)
        if self.wanted:
            return set(self.wanted).intersection(offered)
        if default is None:
            raise HarrecError(
                f"{path} has several {kind}: {some(list(offered), MOST_CHOICES_SHOWN)}. "
                f"Name those that hold the actions with --tiers, as in --tiers={next(iter(offered))!r}."
            )
        return set(default)

    def require_all_found(self, path: Path) -> None:
        for name in self.wanted:
            if not self._offered:
                raise HarrecError(f"{path} has no tiers to choose from. Leave out --tiers.")
            if name not in self._offered:
                raise HarrecError(
                    f"--tiers names {name}, which is not in {path}.{suggest(name, self._offered)} "
                    f"Choose from: {some(list(self._offered), MOST_CHOICES_SHOWN)}."
                )
