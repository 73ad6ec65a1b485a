"""The player's clock: which packets are shown, in what order, and when."""

from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer

from harrec.video.container import frame_rate
from harrec.video.packets import Packets

# FFmpeg's own thresholds, in seconds. A smaller step back is jitter, and a shorter leap is footage that was lost.
RESTART_SECONDS = 0.1
LEAP_SECONDS = 10.0
# These formats store no presentation times. FFmpeg guesses some, and with B-frames it guesses wrongly.
WITHOUT_PTS = ("avi", "asf")


@dataclass(frozen=True)
class Schedule:
    """One entry for each frame, in the order of showing."""

    packets: np.ndarray  # The number of the packet that holds it.
    times: np.ndarray  # Seconds on the player's clock.
    end: float


def schedule(packets: Packets, first_key: int, container: InputContainer, stream: av.VideoStream) -> Schedule:
    """Shows the packets from `first_key` on. Where the clock restarts or leaps, the footage is joined without a gap."""
    step = 1 / frame_rate(stream)
    shown = first_key + np.flatnonzero(~packets.is_hidden[first_key:])
    if not len(shown):
        return Schedule(shown, np.empty(0), 0.0)
    tick = float(stream.time_base or 0)  # Some formats give one tick as the duration when they know none.
    durations = np.where(packets.durations[shown] > 1.5 * tick, packets.durations[shown], step)
    pts, dts = packets.pts[shown], packets.dts[shown]
    if container.format.name in WITHOUT_PTS:
        pts = dts = _filled(dts, durations)
    elif np.isnan(pts).any():
        delay = np.nan_to_num(pts[0] - dts[0])
        pts = dts = _filled(dts, durations) + delay

    may_leap = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
    if may_leap:
        steps = np.diff(_filled(dts, durations))
        breaks = (steps < -RESTART_SECONDS) | (steps - durations[:-1] > LEAP_SECONDS)
    else:  # A key frame is never shown before a frame that was stored before it.
        breaks = packets.is_key[shown[1:]] & (np.diff(pts) < -RESTART_SECONDS)

    runs = np.split(np.arange(len(shown)), np.flatnonzero(breaks) + 1)
    end = _late_start(float(pts[runs[0]].min()), container, may_leap)
    order, times = [], []
    for run in runs:
        order.append(run[np.argsort(pts[run], kind="stable")])
        times.append(pts[order[-1]] - pts[run].min() + end)
        end = float(times[-1][-1] + durations[order[-1][-1]])
    # Clocks that count from 1970 leave noise below a microsecond.
    return Schedule(shown[np.concatenate(order)], np.concatenate(times).round(6), round(end, 6))


def _filled(stamps: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """A packet without a time follows the one before it."""
    elapsed = np.cumsum(durations) - durations
    known = np.flatnonzero(~np.isnan(stamps))
    if not len(known):
        return elapsed
    latest = known[np.maximum(np.searchsorted(known, np.arange(len(stamps)), side="right") - 1, 0)]
    return stamps[latest] + (elapsed - elapsed[latest])


def _late_start(first_stamp: float, container: InputContainer, may_leap: bool) -> float:
    """Seconds for which a player shows no picture, because another stream starts earlier."""
    if container.start_time is None:
        return 0.0
    zero = container.start_time / av.time_base
    if not may_leap:  # Sound before 0 only primes its decoder, and is not played.
        zero = max(zero, 0.0)
    delay = first_stamp - zero
    if delay < 1e-5 or (may_leap and delay > LEAP_SECONDS):  # FFmpeg rounds the start to a microsecond.
        return 0.0
    return delay
