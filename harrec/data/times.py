"""One cell's time, however it is written, and its place on the player's clock."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from harrec.video.recording import Recording


class Unit(Enum):
    MILLISECONDS = "milliseconds"
    SECONDS = "seconds"
    MINUTES = "minutes"
    HOURS = "hours"
    FRAMES = "frames"
    CLOCK = "h:mm:ss"
    TIMECODE = "HH:MM:SS:FF"


SECONDS_IN = {Unit.MILLISECONDS: 0.001, Unit.SECONDS: 1, Unit.MINUTES: 60, Unit.HOURS: 3600}
UNIT_WORDS = {
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"), Unit.MILLISECONDS),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), Unit.SECONDS),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), Unit.MINUTES),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), Unit.HOURS),
    **dict.fromkeys(("f", "fr", "frame", "frames"), Unit.FRAMES),
}
NTSC_SLOWDOWN = 1000 / 1001

DIGITS = r"(?:\d{1,15}(?:[.,]\d+)?|[.,]\d+)"
NUMBER = re.compile(rf"({DIGITS}(?:e[-+]?\d\d?)?)\s*({'|'.join(UNIT_WORDS)})?")
# As in 1 200, 1,200.5 and 1.200.000, where the mark can only part the thousands.
GROUPED_THOUSANDS = re.compile(r"(?!\d+[.,]\d+$)[1-9]\d{0,2}([ ,.'])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
CLOCK = re.compile(r"\d{1,9}:(?:[0-5]?\d:)?[0-5]?\d(?:[.,]\d+)?s?")
SPELT_OUT = re.compile(rf"(?:({DIGITS})\s*h)?\s*(?:({DIGITS})\s*m(?:in)?)?\s*({DIGITS})\s*s(?:ec)?")  # 1m 30s
TIMECODE = re.compile(r"(\d\d?)[:;]([0-5]\d)[:;]([0-5]\d)[:;](\d\d)")
DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\s*[ap]\.?m\b")


@dataclass(frozen=True)
class Frames:
    """A frame's number, from 0, or a count of frames."""

    count: int


@dataclass(frozen=True)
class Timecode:
    seconds: int
    frames: int
    drops_frames: bool


Time = float | Frames | Timecode  # A float is seconds.


def parse_time(text: str, unit: Unit | None = None) -> Time:
    """Reads a cell of a column whose name gives `unit`. With no unit in either, a number is seconds.

    Raises `ValueError` with the cause and the remedy if the cell is no time, or could be two.
    """
    text = unicodedata.normalize("NFKC", text).lower()
    if grouped := GROUPED_THOUSANDS.fullmatch(text):
        text = text.replace(grouped[1], "")
    if number := NUMBER.fullmatch(text):
        if number[2] and unit not in (None, UNIT_WORDS[number[2]]):
            raise ValueError(f"{text} is not in the column's unit. Correct one of them")
        return _from_number(number[1], UNIT_WORDS[number[2]] if number[2] else unit)
    if timecode := TIMECODE.fullmatch(text):
        hours, minutes, seconds, frames = map(int, timecode.groups())
        return Timecode(3600 * hours + 60 * minutes + seconds, frames, ";" in text)
    if CLOCK.fullmatch(text):
        parts = text.removesuffix("s").split(":")
        if unit in (Unit.FRAMES, Unit.TIMECODE):
            raise ValueError(f"{text} is not in {unit.value}. Correct it, or the column's name")
        if unit is Unit.HOURS and len(parts) == 2:
            parts.append("0")
        return _from_parts(parts)
    if spelt := SPELT_OUT.fullmatch(text):
        return _from_parts(list(spelt.groups("0")))
    if DATE.search(text):
        raise ValueError(f"{text} is a date or a time of day. Write the time since the video began")
    raise ValueError(f"the time {text} is neither seconds nor h:mm:ss. Write it as 75.5 or 0:01:15.5")


def to_seconds(time: Time, recording: Callable[[], Recording]) -> float:
    """The moment on the player's clock. `recording` is called only for frames and timecodes."""
    if isinstance(time, Frames):
        return start_of_frame(time.count, recording())
    if isinstance(time, Timecode):
        return _timecode_seconds(time, recording().fps)
    return time


def shifted(moment: float, length: Time, sign: int, recording: Callable[[], Recording]) -> float:
    """The moment that lies `length` after `moment`, or before it if `sign` is -1."""
    if not isinstance(length, Frames):
        return round(moment + sign * to_seconds(length, recording), 9)
    video = recording()
    first = int(np.searchsorted(video.times, moment - 0.1 / video.fps))
    return start_of_frame(first + sign * length.count, video)


def _from_number(digits: str, unit: Unit | None) -> Time:
    # Milliseconds and frames are whole as a rule, so there a point too may part the thousands.
    marks = "[.,]" if unit in (Unit.MILLISECONDS, Unit.FRAMES) else ","
    if re.fullmatch(rf"[1-9]\d{{0,2}}{marks}\d{{3}}", digits):
        raise ValueError(
            f"{digits} may hold a decimal mark or a thousands mark. Write it with no mark, or with four decimals"
        )
    value = float(digits.replace(",", "."))
    if unit is Unit.FRAMES:
        if not value.is_integer():
            raise ValueError(f"{digits} is not a whole number of frames. Correct it, or the column's name")
        return Frames(int(value))
    if unit is Unit.TIMECODE or (unit is Unit.CLOCK and re.fullmatch(r"\d+[.,][0-5]\d", digits)):
        raise ValueError(f"{digits} is not in {unit.value}. Write it with colons, or name the column's true unit")
    if unit in (None, Unit.SECONDS, Unit.CLOCK):
        return value
    return round(value * SECONDS_IN[unit], 9)


def _from_parts(parts: list[str]) -> float:
    """Seconds from `[minutes, seconds]` or `[hours, minutes, seconds]`."""
    return sum(float(part.replace(",", ".")) * 60**power for power, part in enumerate(reversed(parts)))


def start_of_frame(number: int, video: Recording) -> float:
    """Numbers beyond either end of the video go on at its nominal rate."""
    if number < 0:
        return number / video.fps
    if number >= len(video.times):
        return video.end + (number - len(video.times)) / video.fps
    return float(video.times[number])


def _timecode_seconds(code: Timecode, fps: float) -> float:
    """At 29.97 frames a second a timecode counts 30 to its second, so it runs slow unless it drops numbers."""
    counted = max(round(fps), 1)
    is_ntsc = abs(fps - counted * NTSC_SLOWDOWN) < 0.005 < abs(fps - counted)
    if code.frames >= math.ceil(fps - 0.005):
        raise ValueError(f"the timecode has frame {code.frames}, but the video has {fps:.4g} a second. Write seconds")
    if code.drops_frames and not (is_ntsc and counted % 30 == 0):
        raise ValueError(
            f"a semicolon marks drop-frame timecode, but the video has {fps:.4g} frames a second. Write seconds"
        )
    if not is_ntsc:
        return code.seconds + code.frames / fps
    number = code.seconds * counted + code.frames
    if code.drops_frames:  # Each minute but every tenth skips two numbers in thirty.
        minutes = code.seconds // 60
        number -= counted // 15 * (minutes - minutes // 10)
    return number / (counted * NTSC_SLOWDOWN)
