"""What each stream's own file provides. Those files import TensorFlow only inside their functions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays

if TYPE_CHECKING:
    from harrec.streams.stream import Stream

Needs = dict[str, Callable[[], Path]]  # From the name of some weights to the call that fetches them.


@dataclass(frozen=True)
class Cost:
    """A rough forecast for one clip, on two cores without a GPU."""

    preparing: float  # Seconds, once.
    training: float  # Seconds, for each epoch.
    disk: float  # Bytes.


class Kind(Protocol):
    SEES: str  # For the report.

    def describe(self, settings: Settings) -> "Stream":
        """The stream that the settings ask for."""

    def needs(self, settings: Settings) -> Needs:
        """The published weights that it starts from."""

    def read_weights(self, settings: Settings) -> Arrays | None:
        """Its network's published weights, or None for random ones."""

    def cost(self, settings: Settings, seconds: float, frames: int) -> Cost:
        """For a clip of this length."""


def network_cost(settings: Settings, steps: float, seconds_a_step: float, trained_steps: float | None) -> Cost:
    """From the time for one step of 224x224 at full width. `trained_steps` is None for a frozen network."""
    area = (settings.frame_size / 224) ** 2
    seconds = seconds_a_step * area * settings.width
    if trained_steps is None:
        return Cost(steps * seconds, 0, 0)
    return Cost(0, 3 * trained_steps * seconds, steps * stored_pixels(settings) * 3 * 0.8)


def stored_pixels(settings: Settings) -> float:
    """Of a usual frame, once it is framed."""
    return settings.frame_size**2 * (1.75 if settings.framing == "crop" else 1)
