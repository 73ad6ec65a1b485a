import csv
import io
import json
import math
import time

import numpy as np
import pytest
import xlsxwriter

import harrec
from harrec.core.errors import HarrecError, VideoError
from harrec.data.formats.listing import read_listing
from harrec.data.manifest import read_manifest
from harrec.video.recording import Recording
from tests.making import scene, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def ten_seconds(path):
    if not path.exists():
        raise VideoError(f"{path}: there is no such file. Check the path.")
    return Recording(path, np.arange(250) / 25, 10.0, 25.0, 8, 8)


def put(folder, name, content=""):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


@pytest.fixture
def listed(tmp_path):
    """Reads some content beside the videos a, b and c."""
    for name in "abc":
        put(tmp_path, f"{name}.mp4")
    return lambda content, *tiers: read_listing(put(tmp_path, "a.txt", content), None, tiers, ten_seconds)


def spans(listing):
    assert not listing.problems
    return sorted((clip.path.stem, clip.label, clip.start, clip.end, clip.subject or "") for clip in listing.clips)


def stems(paths):
    return "".join(sorted(path.stem for path in paths))


def observation(events, **fields):
    lengths = {f"C:/films/{name}.mp4": 10 for name in "abc"}
    rows = [[time, subject, code, "", ""] for time, subject, code in events]
    return {"type": "MEDIA", "file": {"1": list(lengths)}, "media_info": {"length": lengths}, "events": rows} | fields


def project(**observations):
    ethogram = {"0": {"code": "run", "type": "State event"}, "1": {"code": "peck", "type": "Point event"}}
    return {"behaviors_conf": ethogram, "observations": observations}


def eaf(tiers, media='MEDIA_URL="file:///D:/films/b.mp4" TIME_ORIGIN="500"'):
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{i}" TIME_VALUE="{i}000"/>' for i in range(4))
    return (
        f"<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR {media}/></HEADER>"
        f'<TIME_ORDER>{slots}<TIME_SLOT TIME_SLOT_ID="t9"/></TIME_ORDER>{tiers}</ANNOTATION_DOCUMENT>'
    )


def tier(name, value, times='TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2"', kind="ALIGNABLE"):
    return (
        f'<TIER TIER_ID="{name}" PARTICIPANT="p1"><ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{name}" {times}>'
        f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></{kind}_ANNOTATION></ANNOTATION></TIER>"
    )


def region(label, first, last, control="actions"):
    value = {"ranges": [{"start": first, "end": last}], "timelinelabels": [label]}
    return {"type": "timelinelabels", "from_name": control, "value": value}


def task(video, *annotations, **data):
    return {"id": video, "data": {"video": video, **data}, "annotations": list(annotations)}


def box(frame, outside=0, **attributes):
    inside = "".join(f'<attribute name="{name}">{value}</attribute>' for name, value in attributes.items())
    return f'<box frame="{frame}" outside="{outside}">{inside}</box>'


def timeline(video, *segments):
    return {"video": video, "segments": [dict(zip(("start", "end", "label"), one, strict=True)) for one in segments]}


SOURCE = "player #1:D:/a.mp4;D:/b.mp4|player #2:c.mp4"
BOTH = [("a", "run", 1.25, 2.125, "p1"), ("a", "run", 8.5, 10, ""), ("b", "run", 0, 2.5, ""), ("b", "sit", 3, 4, "")]
ONE = [("a", "run", 1.25, 2.125, "p1"), ("a", "sit", 3, 4.5, "p1")]
TABLES = {
    "new aggregated": (
        "Observation id\tSource\tTime offset (s)\tMedia duration (s)\tSource\tSubject\tBehavior\tStart (s)\tStop (s)\n"
        f"o\t{SOURCE}\t100\t10.000;10.000|9.000\tzoo\tp1\trun\t101.250\t102.125\n"
        f"o\t{SOURCE}\t100\t10.000;10.000|9.000\tzoo\tNo focal subject\trun\t108.500\t112.500\n"
        f"o\t{SOURCE}\t100\t10.000;10.000|9.000\tzoo\tNo focal subject\tsit\t113.000\t114.000\n",
        BOTH,
    ),
    "old aggregated": (
        "Observation id\tMedia file\tTotal length\tSubject\tBehavior\tBehavior type\tStart (s)\tStop (s)\n"
        "o\tb.mp4\t20.000\t\tsit\tSTATE\t13.000\t14.000\no\ta.mp4\t20.000\tp1\trun\tSTATE\t1.250\t2.125\n"
        "o\ta.mp4\t20.000\t\trun\tSTATE\t8.500\t12.500\nlive\tNA\t5.000\t\trun\tSTATE\t1.000\t2.000\n",
        BOTH,
    ),
    "new tabular": (
        "Observation id\tSource\tMedia duration (s)\tSubject\tBehavior\tModifier #1\tBehavior type\tTime\n"
        + "".join(
            f"o\t{SOURCE}\t10.000;10.000\t\trun\t{row}\n"
            for row in ("x\tSTART\t1.000", "y\tSTART\t2.000", "y\tSTOP\t3.000", "x\tSTOP\t4.125")
        ),
        [("a", "run", 1, 4.125, ""), ("a", "run", 2, 3, "")],
    ),
    "old tabular": (
        "Observation id\to\n\nPlayer #1\ta.mp4\nPlayer #1\tb.mp4\nPlayer #2\tc.mp4\nTime offset (s)\t-1.5\n"
        + "variable\tvalue\n" * 40
        + "Time\tMedia file path\tTotal length\tSubject\tBehavior\tStatus\n"
        "10.125\tb.mp4\t20.000\tp1\trun\tSTART\n11.500\tb.mp4\t20.000\tp1\trun\tSTOP\n",
        [("b", "run", 1.625, 3, "p1")],
    ),
    "ELAN in every form": (
        '"#file:///D:/my films/a.mp4 -- offset: 0, duration: 00:00:10.000 / 10.000 / 10000, ms per sample: 40.0"\n\n'
        "t\tp1\t00:00:01.250\t1.25\t1250\t00:00:01:06\t00:00:02.125\t2.125\t2125\t00:00:02:03\trun [a1]\n"
        "t\tp1\t00:00:03.000\t3.0\t3000\t00:00:03:00\t00:00:04.500\t4.5\t4500\t00:00:04:12\tsit [a2]\n",
        ONE,
    ),
    "ELAN with rounded clocks": (
        "t\tp1\t00:01.3\t1.25\t00:02.1\t2.125\t00:00.9\t0.875\trun\nt\tp1\t00:03.0\t3\t00:04.5\t4.5\t00:01.5\t1.5\tsit",
        ONE,
    ),
    "ELAN in milliseconds": ("t\tp1\t1250\t2125\t875\trun\nt\tp1\t3000\t4500\t1500\tsit\n", ONE),
    "ELAN with numbers for names": (
        "t\t1\t1.25\t2.125\t7\nt\t2\t3.0\t4.5\t8\n",
        [("a", "7", 1.25, 2.125, "1"), ("a", "8", 3, 4.5, "2")],
    ),
    "ELAN of several files": (
        "t\t1.25\t2.125\trun\tb.eaf\tD:\\x\\b.eaf\nt\t3.0\t4.5\tsit\tc.eaf\tD:\\x\\c.eaf\n",
        [("b", "run", 1.25, 2.125, ""), ("c", "sit", 3, 4.5, "")],
    ),
    "ELAN by tier": (
        '"#file:///D:/b.mp4 -- offset: 0, duration: 00:00:10.000 / 10.000 / 10000"\n'
        "Begin Time - msec\tEnd Time - msec\tDuration - msec\tmoves\tempty\n1250\t2125\t875\trun\t\n",
        [("b", "run", 1.25, 2.125, "")],
    ),
    "timeline": (
        "start\tend\tlabel\tconfidence\tunknown\tunknown_reason\n"
        "0.0\t1.125\t'=run\t0.9\tFALSCH\t\n1.125\t3.0\tsit\t0.2\tWAHR\tunsure\n3\t4\tsit\t0.2\tTRUE\t\n",
        [("a", "=run", 0, 1.125, "")],
    ),
}


def as_number(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


@pytest.mark.parametrize("saved_as", ["itself", "commas", "semicolons", "workbook"])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_the_same_after_a_spreadsheet(listed, tmp_path, name, saved_as):
    text, expected = TABLES[name]
    rows = [list(map(as_number, row)) for row in csv.reader(io.StringIO(text), delimiter="\t")]
    if saved_as == "workbook":
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
        assert spans(read_listing(tmp_path / "a.xlsx", None, (), ten_seconds)) == expected
        return
    if saved_as != "itself":
        delimiter, mark = {"commas": ",.", "semicolons": ";,"}[saved_as]
        saved, width = io.StringIO(), max(map(len, rows))
        for row in rows:
            cells = [f"{cell:g}".replace(".", mark) if isinstance(cell, float) else cell for cell in row]
            csv.writer(saved, delimiter=delimiter).writerow(cells + [""] * (width - len(row)))
        text = "\ufeff" + saved.getvalue()
    assert spans(listed(text)) == expected


def test_boris_offsets_intervals_points_and_unclosed_states(listed):
    events = [(108, "p1", "run"), (112, "p1", "run"), (110, "", "peck"), (117, "p2", "run")]
    fields = {"time offset": 100, "observation time interval": [2, 25]}
    listing = listed(project(one=observation(events, **fields), live={"type": "LIVE", "events": [[1]]}))
    assert spans(listing) == [("a", "run", 8, 10, "p1"), ("b", "peck", 0, 0.5, ""), ("b", "run", 0, 2, "p1")]
    assert stems(listing.throughout) == "abc"
    unseen = sorted((path.stem, start, end) for path, start, end in listing.unseen)
    assert unseen == [("a", 0, 2), ("b", 7, 10), ("c", 0, 10), ("c", 5, 10)]
    assert all(words in " ".join(listing.notes) for words in ("never stopped", "left out: live", "1 point"))
    assert listing.from_annotation_tool and not any(clip.group for clip in listing.clips)


def test_boris_times_that_are_dates(listed):
    one = observation([(5001, "", "run"), (5002, "", "run")], media_creation_date_as_offset=True)
    one["media_info"]["media_creation_time"] = dict(zip(one["file"]["1"], (9000, 5000, 1000), strict=True))
    assert spans(listed(project(one=one))) == [("b", "run", 1, 2, "")]


def test_two_coders_are_a_choice_and_two_subjects_are_not(listed):
    first, second, other = (observation([(t, who, "run"), (5, who, "run")]) for t, who in ((1, ""), (2, ""), (1, "x")))
    assert len(spans(listed(project(first=first, other=other)))) == 2
    with pytest.raises(HarrecError, match=r"first, second.*--tiers"):
        listed(project(first=first, second=second))
    assert spans(listed(project(first=first, second=second), "second")) == [("a", "run", 2, 5, "")]


def test_an_old_boris_export_needs_all_but_its_last_video(listed, tmp_path):
    text = TABLES["old aggregated"][0]
    assert "lists every video" in listed(text.replace("20.000", "30.000")).problems[0]
    (tmp_path / "b.mp4").unlink()
    assert spans(listed(text)) == BOTH
    (tmp_path / "a.mp4").unlink()
    with pytest.raises(HarrecError, match=r"length of each video.*a\.mp4"):
        listed(text)


def test_elan_tiers(listed):
    unaligned = tier("loose", "x", 'TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t9"')
    text = eaf(tier("move", "run") + tier("how", "fast", 'ANNOTATION_REF="move"', "REF") + tier("nod", "") + unaligned)
    with pytest.raises(HarrecError, match=r"move, how, nod, loose.*--tiers"):
        listed(text)
    with pytest.raises(HarrecError, match="Did you mean move"):
        listed(text, "mvoe")
    listing = listed(text, "how", "nod", "loose")
    assert spans(listing) == [("b", "fast", 1.5, 2.5, "p1"), ("b", "nod", 1.5, 2.5, "p1")]
    assert [clip.name for clip in listing.clips] == ["b.mp4#1.5-2.5 'fast' by p1", "b.mp4#1.5-2.5 'nod' by p1"]
    assert "not aligned" in listing.notes[0] and not listing.throughout


def test_a_mark_in_milliseconds_parts_the_thousands(listed):
    text, expected = TABLES["ELAN by tier"]
    assert spans(listed(text.replace("1250\t2125", "1,250\t2.125"))) == expected


def test_label_studio_export(listed):
    old, new = ({"result": [region(label, 26, 50)], "updated_at": day} for label, day in (("sit", "1"), ("run", "2")))
    listing = listed(
        [
            task("/data/upload/3/0a1b2c3d-a.mp4", new, old),
            task("/data/local-files/?d=my%20films/b.mp4", old | {"ground_truth": True}, new, fps=50),
            task("https://example.invalid/x/c.mp4?token=1", {"result": []}),
            task("d.mp4", new | {"was_cancelled": True}),
            task("e.mp4") | {"predictions": [new]},
        ]
    )
    assert spans(listing) == [("a", "run", 1, 2, ""), ("b", "sit", 0.5, 1, "")]
    assert stems(listing.throughout) == "abc" and all(path.exists() for path in listing.throughout)
    assert "own is used: a.mp4." in listing.notes[-1]


def test_label_studio_other_layouts_and_controls(listed):
    minimal = [{"id": 1, "annotation_id": 1, "video": "a.mp4", "actions": [region("run", 26, 50)["value"]]}]
    assert spans(listed(minimal)) == [("a", "run", 1, 2, "")]
    message = {
        "annotation": {"result": [region("run", 25, 48), region("dark", 1, 2, "light")]},
        "task": {"data": {"video": "a.mp4"}},
        "project": {"label_config": '<View><Video name="video"/></View>'},
    }
    with pytest.raises(HarrecError, match=r"actions, light.*--tiers"):
        listed(message)
    assert spans(listed(message, "actions")) == [("a", "run", 1, 2, "")]


def test_cvat_steps_gaps_and_checkboxes(listed):
    boxes = box(25, pose="run", wave="false") + box(30, pose="sit", wave="true") + box(35, outside=1) + box(45)
    text = (
        "<annotations><meta><task><name>b</name><frame_filter>step=5</frame_filter></task></meta>"
        f'<track id="7" label="dog">{boxes}</track></annotations>'
    )
    with pytest.raises(HarrecError, match=r"pose, wave, label.*--tiers"):
        listed(text)
    runs = [("b", "run", 1, 1.2, "dog 7"), ("b", "sit", 1.2, 1.4, "dog 7"), ("b", "sit", 1.8, 2, "dog 7")]
    assert spans(listed(text, "pose")) == spans(listed(text.replace("pose", "Action"))) == runs
    assert [one[1:4] for one in spans(listed(text, "wave"))] == [("wave", 1.2, 1.4), ("wave", 1.8, 2)]
    assert [one[1:4] for one in spans(listed(text, "label"))] == [("dog", 1, 1.4), ("dog", 1.8, 2)]


def test_a_cvat_project_numbers_frames_on_within_each_subset(listed):
    tasks, tracks = "", ""
    for name, subset, frame in (("a", "Test", 25), ("b", "Train", 25), ("c", "Train", 275)):
        tasks += f"<task><id>{name}</id><size>250</size><subset>{subset}</subset><source>{name}.mp4</source></task>"
        tracks += f'<track id="0" label="run" task_id="{name}">{box(frame)}</track>'
    listing = listed(f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>")
    assert spans(listing) == [(name, "run", 1, 1.04, "run 0") for name in "abc"]
    assert [clip.split for clip in listing.clips] == ["test", "train", "train"]


def test_activitynet(listed, tmp_path):
    video = put(tmp_path, "v_x.1.mkv")
    entries = {
        "x.1": {"subset": "training", "annotations": [{"segment": ["1.5", 2], "label": "run"}]},
        "v_a": {"subset": "validation", "annotations": []},
        "b": {"subset": "testing", "annotations": []},
    }
    listing = listed({"version": "1", "database": entries})
    assert [(clip.name, clip.split) for clip in listing.clips] == [("v_x.1.mkv#1.5-2", "train")]
    assert listing.throughout == {video, tmp_path / "a.mp4"}


def test_an_older_timeline_is_found_by_its_stem(tmp_path):
    video = put(tmp_path, "films/day.1.avi")
    segments = [{"start": 0, "end": 2, "label": "run"}, {"start": 2, "end": 3, "label": "sit", "unknown": True}]
    file = put(tmp_path, "out/day.1.timeline.json", {"segments": segments, "windows": []})
    listing = read_listing(file, tmp_path / "films")
    assert [clip.name for clip in listing.clips] == ["day.1.avi#0-2"]
    assert (listing.throughout, listing.unseen) == ({video}, [(video, 2, 3)])


@pytest.mark.parametrize(
    "written",
    ["C:\\me\\two\\my film.mp4", "file:///C:/two/my%20film.mp4", "/gone/two/my film.mp4", "../films/two/my film.mp4"],
)
def test_namesakes_are_told_apart_by_their_folders(tmp_path, written):
    put(tmp_path, "films/one/my film.mp4")
    video = put(tmp_path, "films/two/my film.mp4")
    file = put(tmp_path, "notes/x.json", timeline(written, (0, 1, "run")))
    assert harrec.read_annotations(file, tmp_path / "films")[0].path == video
    put(tmp_path, "notes/x.json", timeline(written.replace("two", "three"), (0, 1, "run")))
    with pytest.raises(HarrecError, match=r"2 videos could be my film\.mp4"):
        harrec.read_annotations(file, tmp_path / "films")
    assert harrec.read_annotations(file)[0].path.name == "my film.mp4"


def test_a_folder(tmp_path):
    put(tmp_path, "films/a.mp4")
    put(tmp_path, "a.timeline.json", timeline("a.mp4", (0, 1.00001, "run")))
    put(tmp_path, "a.timeline.csv", "start,end,label,unknown\n0,1,run,False")
    put(tmp_path, "deep/one.eaf", eaf(tier("move", "sit") + tier("talk", "hello"), 'MEDIA_URL="../b.mp4"'))
    put(tmp_path, "deep/two.eaf", eaf(tier("talk", "hello")))
    put(tmp_path, "list.csv", "path,label\nc.mp4,hop")
    put(tmp_path, "readme.txt", "Hello.")
    listing = read_listing(tmp_path, None, ["move"])
    assert [clip.name for clip in listing.clips] == ["films/a.mp4#0-1", "b.mp4#1-2", "c.mp4"]
    assert not listing.problems and "readme.txt" in listing.notes[-1]
    put(tmp_path, "a.timeline.csv", "start,end,label,unknown\n0,1,walk,False")
    assert "annotate a.mp4 differently" in read_listing(tmp_path, None, ["move"]).problems[0]
    with pytest.raises(HarrecError, match="no annotation files"):
        read_listing(tmp_path / "films")


@pytest.mark.parametrize(
    "text",
    [
        "path,label,start,end,group\nframes,run,1,2,p1\n",
        "path,label,Begin Time - ss.msec,End Time - ss.msec\na.mp4,run,1,2\n",
        "path,label,start,end,unknown\na.mp4,run,1,2,True\n",
        "[old] a.mp4 1\n",
    ],
)
def test_a_manifest_stays_a_manifest(listed, tmp_path, text):
    listing = listed(text)
    assert listing.clips and listing == read_manifest(tmp_path / "a.txt", None)
    assert not listing.from_annotation_tool


def test_a_manifest_may_give_a_span_two_labels_but_not_a_file(listed):
    listing = listed("path,label,start,end\na.mp4,run,1,2\na.mp4,wave,1,2\na.mp4,wave,1,2\n")
    assert [clip.name for clip in listing.clips] == ["a.mp4#1-2 'run'", "a.mp4#1-2 'wave'"] and not listing.problems
    assert "Keep one" in listed("path,label\na.mp4,run\na.mp4,wave\n").problems[0]
    assert "Keep one" in listed("path,label,end,split\na.mp4,run,2,train\na.mp4,wave,2,test\n").problems[0]


def test_the_public_reader_gives_seconds_points_and_warnings(tmp_path):
    write(tmp_path / "a.mp4", scene("down"))
    (whole,) = harrec.read_annotations(str(put(tmp_path, "list.csv", "path,label\na.mp4,run")))
    assert (whole.start, whole.end) == (0, pytest.approx(0.64))
    file = put(tmp_path, "x.boris", project(one=observation([(12, "", "peck"), (13, "", "run")])))
    with pytest.warns(UserWarning, match="never stopped"):
        (point,) = harrec.read_annotations(file)
    assert (point.path.name, point.start, point.end, point.subject) == ("b.mp4", 2, 2, None)


LAUGHS = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
BAD = {
    "entities": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><annotations>&e12;</annotations>', "DOCTYPE"),
    "outside entity": ('<!DOCTYPE a [<!ENTITY e SYSTEM "a.mp4">]><annotations>&e;</annotations>', "DOCTYPE"),
    "deep XML": ("<a>" * 1_000_000, "100 levels"),
    "wide XML": ("<a>" + "<b/>" * 5_000_000, "5,000,000 tags"),
    "cut XML": (eaf("")[:-9], "damaged"),
    "deep JSON": ("[" * 1_000_000, "not JSON"),
    "other JSON": ({"segments": []}, "no format"),
    "circle": (eaf(tier("x", "run", 'ANNOTATION_REF="x"', "REF")), "circle"),
    "images": ("<annotations><meta/><image/></annotations>", "CVAT for video"),
    "boxes": ([task("a.mp4", {"result": [{"type": "videorectangle"}]})], "no timeline labels"),
    "backwards": (timeline("a.mp4", (2, 1, "run")), "segment 1: run ends"),
    "infinite": (timeline("a.mp4", (0, math.inf, "run")), "segment 1: inf"),
    "no label": (timeline("a.mp4", (0, 1, None)), "segment 1: a field"),
    "no project": ({"behaviors_conf": 1, "observations": []}, "seems to be a BORIS project"),
    "past the videos": (project(one=observation([(99, "", "peck")])), "outside the videos"),
    "no ethogram": (project(one=observation([(1, "", "fly")])), "not in the ethogram"),
    "lone stop": (TABLES["new tabular"][0].replace("x\tSTART", "z\tSTART"), "line 5: run has a STOP"),
    "offset": (TABLES["ELAN by tier"][0].replace("offset: 0", "offset: 40"), "Give the .eaf"),
    "timecode": ("t\t\t00:00:01:00\t00:00:02:00\trun", "ss.msec"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_refused_quickly_and_by_name(tmp_path, name):
    content, words = BAD[name]
    file, began = put(tmp_path, "bad.txt", content), time.process_time()
    with pytest.raises(HarrecError) as refusal:
        harrec.read_annotations(file)
    assert time.process_time() - began < 3
    assert words in str(refusal.value) and str(file) in str(refusal.value)


def test_tiers_for_a_file_that_has_none(listed):
    with pytest.raises(HarrecError, match="Leave out --tiers"):
        listed(timeline("a.mp4"), "move")
