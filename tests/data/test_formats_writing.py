import itertools
import time
from pathlib import Path

import pympi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

import harrec
from harrec.data.annotation import Annotation
from harrec.data.cells import tidy
from harrec.data.formats.writing import write_boris, write_eaf

NAMES = st.text("ab =+-@\"',;<&#é走\t\n", min_size=1, max_size=5).map(tidy).filter(bool)
LENGTHS = st.sampled_from([0, 1, 500, 1000, 1234, 4_000_000])
ROWS = st.sets(
    st.tuples(st.sampled_from(["run", "1"]) | NAMES, LENGTHS, LENGTHS, st.none() | NAMES), min_size=1, max_size=12
)


def annotations(video, rows):
    return [
        Annotation(path=video, label=label, start=start / 1000, end=(start + length) / 1000, subject=subject)
        for label, start, length, subject in rows
    ]


def write(path, video, written):
    if path.suffix == ".eaf":
        write_eaf(path, video, written)
    else:
        write_boris(path, video, 9000, 25, written)
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("films") / "my fïlm #1 100%25.mp4"
    path.touch()
    return path


@pytest.mark.parametrize("suffix", [".eaf", ".tsv", ".xlsx"])
@given(rows=ROWS)
def test_what_is_written_is_read_back(video, suffix, rows):
    written = annotations(video, rows)
    read = harrec.read_annotations(write(video.parent / "out" / f"other{suffix}", video, written))
    assert len(read) == len(written) and set(read) == set(written)


@given(rows=ROWS)
def test_pympi_reads_the_same_and_no_tier_overlaps(video, rows):
    document = pympi.Eaf(str(write(video.parent / "x.eaf", video, annotations(video, rows))))
    read = set()
    for name in document.get_tier_names():
        entries = sorted(document.get_annotation_data_for_tier(name))
        assert all(before[1] <= after[0] for before, after in itertools.pairwise(entries))
        subject = document.get_parameters_for_tier(name).get("PARTICIPANT")
        read |= {(label, start, end - start, subject) for start, end, label in entries}
    assert read == rows
    assert document.media_descriptors[0]["RELATIVE_MEDIA_URL"] == f"./{video.name}"


@pytest.mark.parametrize("suffix", [".eaf", ".tsv", ".xlsx"])
def test_no_annotations(video, tmp_path, suffix):
    assert harrec.read_annotations(write(tmp_path / f"x{suffix}", video, [])) == []


def test_the_tables_have_the_shape_that_boris_takes(tmp_path):
    video = Path("/films/a.mp4")
    written = annotations(video, [("=run", 1000, 2000, None), ("=run", 2000, 2000, None)])
    assert write(tmp_path / "x.tsv", video, written).read_text().split("\n") == [
        "time\tsubject\tcode\tmodifier\tcomment\tframe index",
        "1.0\t\t'=run\t\tSTART /films/a.mp4\t25",
        "2.0\t\t'=run\toverlap 2\tSTART /films/a.mp4\t50",
        "3.0\t\t'=run\t\tSTOP /films/a.mp4\t75",
        "4.0\t\t'=run\toverlap 2\tSTOP /films/a.mp4\t100",
    ]
    sheet = CalamineWorkbook.from_path(write(tmp_path / "x.xlsx", video, written)).get_sheet_by_name(
        "events", load_merged_cells=False
    )
    assert sheet.to_python()[1] == [1, "", "=run", "", "START /films/a.mp4", 25]


@pytest.mark.parametrize("suffix", [".eaf", ".tsv"])
def test_time_grows_in_step_with_the_events(video, tmp_path, suffix):
    def seconds(count):
        written, began = annotations(video, [("run", i, 500, None) for i in range(count)]), time.process_time()
        assert len(harrec.read_annotations(write(tmp_path / f"x{suffix}", video, written))) == count
        return time.process_time() - began

    assert seconds(20_000) < 30 * seconds(2_000)
