import datetime
import os
import shutil
import time
import zipfile

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from harrec.data import manifest
from harrec.data.times import parse_time, to_seconds
from harrec.video.recording import Recording
from harrec.workflows.check import inspect
from tests.making import MOTIONS, scene, write

ROWS = [(f"{label}/p{person}.mp4", label, f"p{person}") for label in MOTIONS for person in range(4)]


@pytest.fixture
def data(clips, tmp_path):
    return shutil.copytree(clips, tmp_path / "dätä [1] (x)")


def listed(data, text, **flags):
    (data / "list.csv").write_bytes(text.encode())
    return inspect(Settings.create(dataset=data / "list.csv", **flags))


def sides(inspection, key):
    for fold in inspection.protocol.folds:
        yield ({key(inspection.dataset.clips[i]) for i in side} for side in (fold.train + fold.validation, fold.test))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffpath,label,group\r\n" + "".join(f"{p},{c},{g}\r\n" for p, c, g in ROWS),
        "My clips;;\n\n Group ; PATH ;Label\n;;\n" + "".join(f"{g}; {p} ;{c}\n\n" for p, c, g in ROWS),
        "File name\tClass\tgroup\tnotes\n" + "".join(f"{p}\t{c}\t{g}\t\n".replace("/", "\\") for p, c, g in ROWS),
        "sep=,\npath, label, group\r" + "".join(f'"C:\\Users\\a b\\{p}", "{c}", {g}\r' for p, c, g in ROWS),
    ],
)
def test_manifests_as_people_save_them(data, text):
    found = listed(data, text)
    assert not found.problems
    assert [(clip.name, clip.label, clip.group) for clip in found.dataset.clips] == ROWS


def test_mmaction2_lists(data):
    (data / "down/p0.mp4").rename(data / "down/p0 (2).mp4")
    names = [path.replace("down/p0", "down/p0 (2)") for path, _, _ in ROWS]
    found = listed(data, "".join(f"{name} {i // 4}\n" for i, name in enumerate(names)))
    assert not found.problems
    assert found.dataset.classes == ("0", "1", "2")
    assert [clip.name for clip in found.dataset.clips] == names


def test_segments_of_a_recording_stay_together_unless_told_otherwise(tmp_path):
    for take in range(3):
        write(tmp_path / f"{take}.mp4", scene("down", take, seconds=3))
    rows = [f"{take}.mp4;{row}" for take in range(3) for row in ("a;0;0,8", "b;0:01;0:00:02.2")]
    found = listed(tmp_path, "\n".join(["path;label;start (s);end", *rows]))
    assert [clip.frames for clip in found.dataset.clips] == [20, 30] * 3
    assert all(not train & test for train, test in sides(found, lambda clip: clip.path))
    rows = [f"{row};{side}" for row, side in zip(rows, ["train"] * 3 + ["test"] * 3, strict=True)]
    told = listed(tmp_path, "\n".join(["path;label;start;end;split", *rows]))
    assert told.protocol.folds[0].test == (3, 4, 5)
    assert "both sides" in told.protocol.caveats[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("down/p0.mp4,,,", "line 2: the row needs"),
        ("down/p0.mp4,a,soon,", "neither seconds"),
        ('down/p0.mp4,a,"1,500",', "decimal mark"),
        ("down/p0.mp4,a,2,1", "not after the start"),
        ("down/p0.mp4,a,0,5,1,5", "more cells"),
        ("http://127.0.0.1:9/a.mp4,a,,", "only files are read"),
    ],
)
def test_bad_rows_are_named(data, row, message):
    assert message in listed(data, f"path,label,start,end\n{row}\n").problems[0]


def test_a_misspelt_group_column_is_not_ignored(data):
    assert "Did you mean group" in listed(data, "path,label,gruop\ndown/p0.mp4,a,1\n").problems[0]


def test_manifests_that_cannot_be_read(tmp_path):
    path = tmp_path / "list.csv"
    path.write_bytes("path,label\né.mp4,a".encode("utf-16"))
    with pytest.raises(HarrecError, match="CSV UTF-8"):
        manifest.read_manifest(path, None)
    os.truncate(path, 10**10)
    with pytest.raises(HarrecError, match="limit of 100 MB"):
        manifest.read_manifest(path, None)


@given(st.integers(0, 10**8))
def test_times_round_trip(milliseconds):
    minutes, seconds = divmod(milliseconds / 1000, 60)
    for text in (f"{milliseconds / 1000}", f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"):
        assert parse_time(text) == pytest.approx(milliseconds / 1000)


def steady(fps=25, seconds=100):
    """A recording that needs no file."""
    return Recording(None, np.arange(round(fps * seconds)) / fps, seconds, fps, 8, 8)


def read(folder, header, *rows, video=None):
    """Reads a table of one video, given what follows the path and the label in each line."""
    (folder / "list.csv").write_text("\n".join([f"path,label,{header}", *(f"a.mp4,x,{row}" for row in rows)]), "utf-8")
    return manifest.read_manifest(folder / "list.csv", None, lambda _: video or steady())


def names(listing):
    assert not listing.problems
    return [clip.name for clip in listing.clips]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Begin Time,End Time", "2,3"),
        ("start_timestamp,stop_timestamp", "00:00:02.00,00:00:03.00"),
        ("time_start,time_end", "2,3"),
        ("tstart,tend", "2,3"),
        ("onset,offset", "2,3"),
        ("onset,duration", "2,1"),
        ("end,length in seconds", "3,1"),
        ("from,to", "0:02,0:03"),
        ("In,Out", "00:00:02:00,00:00:03:00"),
        ("start (ms),end [ms]", "2000,3000"),
        ("start (ms),end (ms)", '2 000,"3,000.0"'),
        ("start (ms),end (s)", '"2.000,0",\uff13'),
        ("startMs,ENDMS", "2000,3000"),
        ("start_offset_ms,end_offset_ms", "2000,3000"),
        ("start,duration_ms", "2,1000"),
        ("start (s),end (min)", "2,0.05"),
        ("start (mm:ss),end (min:sec)", "0:02,0:03"),
        ("start,end", "2000 ms,0m 3s"),
        ("start,end", "50f,75 frames"),
        ("start_frame,stop_frame", "50,75"),
        ("start (frame),end (frame)", "50.0,75.0"),
        ("first_frame,last_frame", "50,74"),
        ("start_frame_idx,num_frames", "50,25"),
        ("start frame (from 1),end frame (inclusive)", "51,75"),
        ("start_frame,end_frame,start,end,fps", "51,76,2,3,25"),
        ("start,end,duration", "2,3,100"),
        (
            "Begin Time - hh:mm:ss.ms,Begin Time - ss.msec,Begin Time - msec,End Time - hh:mm:ss:ff,Duration - ss.msec",
            "00:00:02.000,2.0,2000,00:00:03:00,1.0",
        ),
    ],
)
def test_every_spelling_gives_the_same_span(tmp_path, header, row):
    listing = read(tmp_path, header, row)
    assert names(listing) == ["a.mp4#2-3"]
    assert (listing.clips[0].start, listing.clips[0].end) == (2, 3)


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("time", "2", "column time looks like a time"),
        ("Timestamp", "2024-03-01 10:00:02", "column Timestamp looks"),
        ("frame", "50", "column frame looks"),
        ("when", "0:02-0:03", "column when looks"),
        ("start,kick_end", "2,3", "column kick_end looks"),
        ("strat,end", "2,3", "column strat looks"),
        ("start_index,end_index", "50,75", "column end_index looks"),
        ("start (samples),end", "2,3", "column start (samples) looks"),
        ("Anfang,Ende", "2,3", "column Anfang looks"),
        ("out", "1", "column out looks"),
        (",", "2,3", "column number 3 looks"),
        ("offset,duration", "2,1", "column offset may change"),
        ("start,end,Time offset (s)", "2,3,10", "column Time offset (s) may change"),
        ("start,end,unit", "20,30,frames", "column unit may change"),
        ("start_frame,duration", "50,25", "column duration names no unit"),
        ("start (ms),end", "20,30", "column end names no unit"),
    ],
)
def test_a_doubtful_column_is_refused_by_name(tmp_path, header, row, words):
    with pytest.raises(HarrecError) as refusal:
        read(tmp_path, header, row)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("header", "row", "words"),
    [
        ("begin,end", "2024-03-01 10:00:02,", "column begin, 2024-03-01 10:00:02 is a date"),
        ("begin,end", "2:03 PM,", "time of day"),
        ("start,start_frame,end", "2,60,3", "start 2 is at 2 s, but start_frame 60 is at 2.4 s"),
        ("start,end,duration", "2,3,2", "duration 2 is not the time from the start to the end"),
        ("duration", "2", "duration 2 is not the video's length"),
        ("end,duration", "3,5", "before the video's start"),
        ("start_frame,end_frame", "2.5,75", "whole number"),
        ("start_frame,end_frame", "0:02,0:03", "not in frames"),
        ("start_frame (1-based),end_frame", "0,75", "counted from 1"),
        ("start_frame,end_frame,fps", "50,75,30", "counted at 30 frames a second"),
        ("start_ms,end_ms", "2.000,3.000", "thousands mark"),
        ("start_ms,end_ms", "2s,3s", "not in the column's unit"),
        ("start (mm:ss),end (mm:ss)", "1.30,1.45", "with colons"),
        ("start,end", "00:00:02:25,", "has frame 25"),
        ("start,end", "00:00:02;00,", "drop-frame"),
    ],
)
def test_a_doubtful_cell_is_refused_by_name(tmp_path, header, row, words):
    listing = read(tmp_path, header, row)
    assert not listing.clips
    assert words in listing.problems[0]


def test_moments_are_not_taken_for_spans(tmp_path):
    assert "column onset marks 2 moments" in read(tmp_path, "onset", "2", "7").problems[0]


def test_ordinary_columns_stop_nothing(tmp_path):
    ordinary = {
        **{"notes": "1:30 is blurred", "age": "31", "id": "7", "fps": "30", "take": "2", "gender": "1", "state": "3"},
        **{"sport": "judo", "from": "archive", "time": "night", "date": "2024-03-01", "frame_width": "640"},
        **{"attend": "1", "stops": "2", "created": "2024-03-01 10:00", "video_length": "7", "note onset": "2"},
    }
    listing = read(
        tmp_path, ",".join([*ordinary, "duration", "num_frames"]), ",".join([*ordinary.values(), "100,2500"])
    )
    assert names(listing) == ["a.mp4"]
    assert len(listing.notes) == len(ordinary)


def test_a_further_time_beside_a_whole_span_is_named(tmp_path):
    listing = read(tmp_path, "onset,offset,peak_time", "2,3,2.5")
    assert names(listing) == ["a.mp4#2-3"]
    assert "peak_time is not used" in listing.notes[0]


@pytest.mark.parametrize("line", ["a.mp4 wave 2 3", "a.mp4\twave\t2.0\t3.0", "a.mp4 0:02-0:03 wave"])
def test_times_with_no_header_do_not_become_a_label(tmp_path, line):
    (tmp_path / "list.txt").write_text(line)
    assert "header row" in manifest.read_manifest(tmp_path / "list.txt", None).problems[0]


@given(gaps=st.lists(st.integers(1, 9), min_size=2, max_size=30), data=st.data())
def test_frame_numbers_pick_those_frames_however_they_are_spaced(tmp_path_factory, gaps, data):
    times = np.cumsum(gaps) / 25
    video = Recording(None, times, times[-1] + 0.04, 25, 8, 8)
    first = data.draw(st.integers(0, len(gaps) - 1))
    stop = data.draw(st.integers(first + 1, len(gaps)))
    for header, row in (
        ("start_frame,end_frame", f"{first},{stop}"),
        ("start_frame,frames", f"{first},{stop - first}"),
    ):
        (clip,) = read(tmp_path_factory.getbasetemp(), header, row, video=video).clips
        assert video.frames_between(clip.start, clip.end) == range(first, stop)


@pytest.mark.parametrize(
    ("code", "fps", "frame"),
    [
        ("00:01:00:05", 30, 1805),
        ("00:01:00:05", 30000 / 1001, 1805),
        ("00:00:59;29", 30000 / 1001, 1799),
        ("00:01:00;02", 30000 / 1001, 1800),
        ("01:00:00;00", 30000 / 1001, 107892),
        ("00:10:00;00", 60000 / 1001, 35964),
        ("01:00:00:00", 24000 / 1001, 86400),
    ],
)
def test_timecodes_count_frames(code, fps, frame):
    assert to_seconds(parse_time(code), lambda: steady(fps)) * fps == pytest.approx(frame, abs=1e-6)


def test_frames_of_real_videos_and_of_unreadable_ones(tmp_path):
    write(tmp_path / "good.mp4", scene("down", seconds=1))
    (tmp_path / "bad.mp4").write_text("not a video")
    rows = [f"{name}.mp4,a,{span}" for name in ("good", "bad", "gone") for span in ("0,5", "5,20")]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,start_frame,end_frame", *rows]))
    found = inspect(Settings.create(dataset=tmp_path / "list.csv", skip_unreadable=True), split=False)
    assert not found.problems
    assert [clip.frames for clip in found.dataset.clips] == [5, 15]
    assert len(found.dataset.skipped) == 4


@pytest.mark.parametrize(("header", "opens"), [("start_frame,end_frame", 2), ("onset,offset", 0)])
def test_long_tables_are_quick_and_open_a_video_once_at_most(tmp_path, header, opens):
    rows, opened = [f"{i % 2}.mp4,a,{i + 1},{i + 9}" for i in range(10_000)], []
    (tmp_path / "list.csv").write_text("\n".join([f"path,label,{header}", *rows]))
    began = time.process_time()
    listing = manifest.read_manifest(tmp_path / "list.csv", None, lambda path: opened.append(path) or steady())
    assert time.process_time() - began < 2
    assert (len(listing.clips), len(opened)) == (10_000, opens)


def workbook(path, change=None, **sheets):
    """Writes sheets of rows, with durations in the format of a time. `change` gets the last sheet."""
    with xlsxwriter.Workbook(path, {"default_date_format": "[h]:mm:ss.00"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if change:
            change(sheet)
    return path


def test_a_workbook_as_people_keep_it(tmp_path):
    header, clock = ["Video", "Class", "Group", "Start", "End"], datetime.timedelta(seconds=3.5)
    rows = [["My clips"], [], header, ["a.mp4", 1, 7, 2, clock], ["", 2.5, 7, "0:04", datetime.timedelta(hours=25)]]
    path = workbook(
        tmp_path / "list.XLSX", lambda sheet: sheet.merge_range("A4:A5", "a.mp4"), about=[["Read me"]], clips=rows
    )
    listing = manifest.read_manifest(path, None)
    assert names(listing) == ["a.mp4#2-3.5", "a.mp4#4-90000"]
    assert [(clip.label, clip.group) for clip in listing.clips] == [("1", "7"), ("2.5", "7")]


def test_an_error_in_a_workbook_is_not_a_blank(tmp_path):
    rows = [["path", "label", "start"], ["a.mp4", "x"]]
    path = workbook(tmp_path / "list.xlsx", lambda sheet: sheet.write_formula("C2", "=1/0", None, "#DIV/0!"), a=rows)
    assert "line 2: in the column start" in manifest.read_manifest(path, None).problems[0]


def test_minutes_that_a_spreadsheet_may_have_made_of_seconds(tmp_path):
    row = ["a.mp4", "x", datetime.timedelta(minutes=2)]
    with pytest.raises(HarrecError, match="column start holds only whole minutes"):
        manifest.read_manifest(workbook(tmp_path / "a.xlsx", a=[["path", "label", "start"], row]), None)
    told = workbook(tmp_path / "b.xlsx", a=[["path", "label", "start (h:mm:ss)"], row])
    assert names(manifest.read_manifest(told, None)) == ["a.mp4#120-"]


def test_workbooks_that_cannot_be_read(tmp_path):
    rows = [["path", "label"], ["a.mp4", "x"]]
    (tmp_path / "text.xlsx").write_text("path,label")
    with zipfile.ZipFile(tmp_path / "huge.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(100_000_001))
    for path, words in (
        (workbook(tmp_path / "two.xlsx", train=rows, test=rows), "several sheets: train, test"),
        (workbook(tmp_path / "none.xlsx", about=[["Read me"]], empty=[]), "no sheet with a header"),
        (workbook(tmp_path / "far.xlsx", lambda sheet: sheet.write("XFD900000", 1), a=rows), "reaches to XFD900000"),
        (tmp_path / "text.xlsx", "is no Excel workbook"),
        (tmp_path / "huge.xlsx", "limit of 100 MB"),
        (tmp_path / "gone.xlsx", "Check the path"),
    ):
        with pytest.raises(HarrecError, match=words):
            manifest.read_manifest(path, None)
    hidden = workbook(tmp_path / "hidden.xlsx", lambda sheet: sheet.hide(), new=rows, old=rows)
    assert names(manifest.read_manifest(hidden, None)) == ["a.mp4"]


def test_rows_name_their_subject_by_track_or_box(data):
    (data / "a.csv").write_text(
        "path,label,start,end,track,box,origin\n"
        "down/p0.mp4,'=wave,0.2,0.4,person 2,4 2 20.5 40,marked\n"
        'down/p1.mp4,wave,,,,"[4, 2, 20, 40]",\n'
        "down/p1.mp4,kick,,,,24 2 40 40,\n"
        "down/p2.mp4,kick,,,,24 2 10 40,\n"
    )
    listing = manifest.read_manifest(data / "a.csv", None)
    first, second, third = listing.clips
    assert (first.label, first.subject, first.origin) == ("=wave", "person 2", "marked")
    assert (first.drawn.times.tolist(), first.drawn.boxes.tolist()) == ([pytest.approx(0.3)], [[4, 2, 20.5, 40]])
    assert second.drawn.start == pytest.approx(0.32)
    assert len({second.subject, third.subject, None}) == 3
    assert ["line 5: the box 24 2 10 40 is not" in problem for problem in listing.problems] == [True]


def test_a_box_column_that_numbers_cages_is_not_used(data):
    (data / "a.csv").write_text("path,label,box\ndown/p0.mp4,wave,3\n")
    listing = manifest.read_manifest(data / "a.csv", None)
    assert (listing.problems, listing.clips[0].drawn) == ([], None)
    assert "the column box is not used" in listing.notes[0]
