"""Write python.md from the docstrings: python docs/make_reference.py"""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harrec
from harrec.data.annotation import Annotation
from harrec.inference.people import PeopleRecognizer
from harrec.inference.recognizer import Prediction, Recognizer
from harrec.inference.timeline import Segment, Timeline
from harrec.workflows.train import Run

PAGE = Path(__file__).with_name("python.md")
OPENING = """\
# Python reference

Keywords are the flags' names. Bad input raises `harrec.HarrecError`. Import harrec before TensorFlow: it turns on
TensorFlow's oneDNN kernels, which are much faster on a CPU.

This page is made from the docstrings by `docs/make_reference.py`."""
METHODS = (Recognizer.predict, PeopleRecognizer.predict, PeopleRecognizer.find_people, Run.load)
RESULTS = (Run, Prediction, Timeline, Segment, Annotation)
SECTION = re.compile(r"^(Args|Returns|Raises|Example):\n", re.MULTILINE)
FIELD = re.compile(r"^    (\w+): [^#\n]*(?:# (.*))?$", re.MULTILINE)


def page() -> str:
    blocks = [OPENING]
    for name in sorted(set(harrec.__all__) - {"HarrecError"}, key=str.swapcase):
        blocks += _call(f"harrec.{name}", getattr(harrec, name))
    for method in METHODS:
        blocks += _call(method.__qualname__, method)
    for result in RESULTS:
        blocks += _result(result)
    return "\n\n".join(blocks) + "\n"


def _call(name: str, function: Any) -> Iterator[str]:
    parameters = (each for each in inspect.signature(function).parameters.values() if each.name != "self")
    yield f"## {name}"
    yield f"`{name}({', '.join(str(each.replace(annotation=each.empty)) for each in parameters)})`"
    summary, *sections = SECTION.split(inspect.getdoc(function))
    yield summary.strip()
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        text = textwrap.dedent(indented).strip()
        if title == "Args":
            yield re.sub(r"^([*\w]+):", r"- `\1`:", text, flags=re.MULTILINE)
        elif title == "Example":
            yield f"```pycon\n{text}\n```"
        else:
            yield f"**{title}:** {text}"


def _result(kind: type) -> Iterator[str]:
    """Each field comes with the comment beside it."""
    comments = {}
    for base in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
        comments |= {name: text for name, text in FIELD.findall(inspect.getsource(base)) if text}
    names = (field.name for field in dataclasses.fields(kind) if field.repr)
    yield f"## {kind.__name__}"
    yield inspect.getdoc(kind)
    yield "\n".join(f"- `{name}`: {comments[name]}" if name in comments else f"- `{name}`" for name in names)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
