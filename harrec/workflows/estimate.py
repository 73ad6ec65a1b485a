"""A rough forecast of a run's time and disk, from rates measured on two cores without a GPU."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from harrec.core.parallel import CORES
from harrec.core.settings import Settings
from harrec.data.clips import Clip, Protocol
from harrec.streams.catalog import KINDS


@dataclass(frozen=True)
class Estimate:
    preparing: float  # Seconds.
    training: float
    disk: float  # Bytes.

    def __str__(self) -> str:
        training = f", then up to {duration(self.training)} of fine-tuning" if self.training else ""
        return (
            f"From an empty cache, roughly {duration(self.preparing)} to prepare{training} on {CORES} cores (less on a "
            f"GPU), and {self.disk / 1e9:,.2f} GB of cache."
        )


def estimate(settings: Settings, clips: Sequence[Clip], protocol: Protocol) -> Estimate:
    fits = sum(len(fold.train) for fold in protocol.folds) / len(clips) + (1 if protocol.refit else 0)
    lengths = Counter((clip.seconds, clip.frames) for clip in clips)
    preparing = training = disk = 0.0
    for (length, count), name in itertools.product(lengths.items(), settings.streams):
        cost = KINDS[name].cost(settings, *length)
        preparing += count * cost.preparing
        training += count * cost.training * settings.epochs * fits
        disk += count * cost.disk
    return Estimate(preparing * 2 / CORES, training * 2 / CORES, disk)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
