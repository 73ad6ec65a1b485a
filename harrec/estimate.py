"""A rough forecast of a run's time and disk, from rates measured on two cores without a GPU."""

from collections.abc import Sequence
from dataclasses import dataclass

from harrec.datasets.clips import Clip, Protocol
from harrec.parallel import CORES
from harrec.settings import Settings

# Seconds for one frame of 224x224.
NETWORK = {"rgb": 0.018, "flow": 0.017, "resnet": 0.05}
FLOW = {"tvl1": 0.007, "opencv": 0.45, "dis": 0.005}
DEEPLAB, TRAINING_FACTOR = 0.012, 3.0
PAINTED = 0.35  # What is left of the flow network's time with from_rgb, which halves its input.
COMPRESSION = {"rgb": 0.8, "flow": 0.15, "resnet": 0.8}  # Stored bytes for each raw one.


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
    area = (settings.frame_size / 224) ** 2
    stored = area * (1.75 if settings.framing == "crop" else 1)
    fits = sum(len(fold.train) for fold in protocol.folds) / len(clips) + protocol.refit
    preparing = training = disk = 0.0
    for stream in settings.streams:
        steps = sum(_steps(stream, settings, clip) for clip in clips)
        network = NETWORK[stream] * area * settings.width
        if stream == "flow":
            network *= PAINTED if settings.flow_weights == "from_rgb" else 1
            preparing += steps * (
                FLOW[settings.flow] * stored + DEEPLAB * (settings.segmenter not in ("motion", "none"))
            )
        if settings.tunes(stream):
            seen = steps if stream == "resnet" else len(clips) * settings.clip_frames
            training += seen * network * TRAINING_FACTOR * settings.epochs * fits
        else:
            preparing += steps * network * (1 + (settings.flip is not False and stream != "resnet"))
        if stream == "flow" or settings.tunes(stream):
            disk += steps * stored * 224 * 224 * 3 * COMPRESSION[stream]
    return Estimate(preparing * 2 / CORES, training * 2 / CORES, disk)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def _steps(stream: str, settings: Settings, clip: Clip) -> float:
    if stream == "resnet":
        return min(settings.frames_per_clip or clip.frames, clip.frames)
    return clip.seconds * settings.sample_fps or settings.clip_frames * max(1, clip.seconds / 10)
