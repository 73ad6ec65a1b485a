"""One file's content as JSON, as XML or as a table. It is parsed once, however many formats look at it."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from harrec.core.errors import HarrecError
from harrec.core.files import read_text
from harrec.data.cells import MAX_BYTES, WORKBOOK_SUFFIXES, IsFirstRow, Row, csv_rows, read_lines, workbook_rows

MAX_XML_TAGS, MAX_XML_DEPTH = 5_000_000, 100
JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{])')
XML_START = re.compile(r"\s*<[?!\w]")


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
        self._text = "" if self._is_workbook else read_text(path, MAX_BYTES)
        self._tables: dict[IsFirstRow, list[Row]] = {}

    @property
    def is_table(self) -> bool:
        return self.json is None and self.xml is None

    @cached_property
    def json(self) -> Any:
        """None if the file is something else."""
        if not JSON_START.match(self._text):
            return None
        try:
            return json.loads(self._text)
        except (ValueError, RecursionError) as error:
            raise HarrecError(f"{self.path} is not JSON that can be read: {error}. Export it again.") from error

    @cached_property
    def xml(self) -> Element | None:
        """None if the file is something else."""
        if not XML_START.match(self._text):
            return None
        try:
            return parse_xml(self._text)
        except ValueError as error:
            raise HarrecError(f"{self.path}: {error}.") from error

    def rows(self, is_first: IsFirstRow) -> list[Row]:
        """The table from the row that `is_first` accepts. It is empty if there is no such row near the top."""
        if not self.is_table:
            return []
        if is_first not in self._tables:
            if self._is_workbook:
                self._tables[is_first] = workbook_rows(self.path, is_first)
            else:
                self._tables[is_first] = csv_rows(self.path, self._lines, is_first)
        return self._tables[is_first]

    @cached_property
    def _lines(self) -> list[str]:
        return read_lines(self.path)


def parse_xml(text: str) -> Element:
    """Raises `ValueError`, with the remedy, for XML that is damaged or could exhaust the machine."""
    if text.count("<") > MAX_XML_TAGS:
        raise ValueError(f"the XML is past the limit of {MAX_XML_TAGS:,} tags. Export it in parts")
    parser = DefusedXMLParser(target=_ShallowTreeBuilder(), forbid_dtd=True)
    try:
        parser.feed(text.lstrip())
        return parser.close()
    except DefusedXmlException as error:
        raise ValueError("the XML has a DOCTYPE, which no annotation tool writes. Export it again") from error
    except ParseError as error:
        raise ValueError(f"the XML is damaged ({error}). Export it again") from error


class _ShallowTreeBuilder(TreeBuilder):
    depth = 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self.depth += 1
        if self.depth > MAX_XML_DEPTH:
            raise ValueError(f"the XML is nested past the limit of {MAX_XML_DEPTH} levels. Export it again")
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag)
