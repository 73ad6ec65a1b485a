"""A row's start and end on the player's clock, from all the time columns that it fills in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harrec.data.time_columns import Role, TimeColumn
from harrec.data.times import Frames, Time, parse_time, shifted, to_seconds
from harrec.video.recording import Recording

# Two spellings of one time may differ by rounding to tenths, or by how their frames were counted.
AGREE_SECONDS, AGREE_FRAMES = 0.11, 1.5
WHOLE_VIDEO_WITHIN_SECONDS = 1.0  # A video's length is often noted in whole seconds.


@dataclass(frozen=True)
class Reading:
    """One filled cell of a time column."""

    column: TimeColumn
    text: str
    time: Time

    def __str__(self) -> str:
        return f"{self.column.name} {self.text}"


def read_times(columns: Sequence[TimeColumn], cells: Sequence[str]) -> list[Reading]:
    """The row's times, those in seconds first. Raises `ValueError` that names the column of a bad one."""
    readings = [_read(column, cells[column.index]) for column in columns if cells[column.index]]
    return sorted(readings, key=lambda reading: not isinstance(reading.time, float))


def find_span(readings: Sequence[Reading], recording: Callable[[], Recording]) -> tuple[float | None, float | None]:
    """Start and end in seconds, with None for the video's own. Raises `ValueError` if the readings disagree."""
    start, end = _agreed(readings, Role.START, recording), _agreed(readings, Role.END, recording)
    for length in (reading for reading in readings if reading.column.role is Role.DURATION):
        if start is None and end is None:
            if not _is_whole_video(length.time, recording):
                raise ValueError(
                    f"{length} is not the video's length, and the row has no start. "
                    f'Give it one, or call the column "note {length.column.name}"'
                )
        elif end is None:
            end = shifted(start or 0, length.time, 1, recording)
        elif start is None and not _is_whole_video(length.time, recording):
            start = shifted(end, length.time, -1, recording)
            if start < -AGREE_SECONDS:
                raise ValueError(f"{length} reaches back before the video's start. Correct it")
            start = max(start, 0)
        else:
            gap = shifted(start or 0, length.time, 1, recording) - end
            if not _is_rounding(gap, readings, recording) and not _is_whole_video(length.time, recording):
                raise ValueError(f"{length} is not the time from the start to the end. Correct it, or remove it")
    if end is not None and end <= (start or 0):
        raise ValueError(f"the end is not after the start ({', '.join(map(str, readings))}). Correct one of them")
    return start or None, end


def _read(column: TimeColumn, text: str) -> Reading:
    try:
        time = parse_time(text, column.unit)
        if isinstance(time, Frames) and column.role is not Role.DURATION:
            if time.count < column.first_frame:
                raise ValueError("there is a frame 0, but frames are counted from 1. Correct it, or the column's name")
            time = Frames(time.count - column.first_frame + int(column.inclusive))
    except ValueError as error:
        raise ValueError(f"in the column {column.name}, {error}") from error
    return Reading(column, text, time)


def _agreed(readings: Sequence[Reading], role: Role, recording: Callable[[], Recording]) -> float | None:
    """The first reading of that role, in seconds, if all others agree with it."""
    same = [reading for reading in readings if reading.column.role is role]
    moments = []
    for reading in same:
        try:
            moments.append(to_seconds(reading.time, recording))
        except ValueError as error:
            raise ValueError(f"in {reading}, {error}") from error
        if not _is_rounding(moments[-1] - moments[0], same, recording):
            raise ValueError(
                f"{same[0]} is at {moments[0]:.6g} s, but {reading} is at {moments[-1]:.6g} s. "
                "Remove the column that is wrong"
            )
    return moments[0] if moments else None


def _is_rounding(gap: float, readings: Sequence[Reading], recording: Callable[[], Recording]) -> bool:
    if abs(gap) <= AGREE_SECONDS:
        return True
    counts_frames = any(not isinstance(reading.time, float) for reading in readings)
    return counts_frames and abs(gap) <= AGREE_FRAMES / recording().fps


def _is_whole_video(length: Time, recording: Callable[[], Recording]) -> bool:
    """Many tables have a duration column that tells of the file, not of the action."""
    return abs(to_seconds(length, recording) - recording().end) < WHOLE_VIDEO_WITHIN_SECONDS
