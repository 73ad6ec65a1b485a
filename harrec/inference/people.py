"""The recogniser of a run with --subjects=people. It asks the one predictor about each person's view."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from harrec.core import tensorfile
from harrec.core.cache import Cache
from harrec.core.runtime import Machine
from harrec.extraction.footage import Footage, Person, Source
from harrec.extraction.people import PeopleFinder
from harrec.inference.recognizer import Prediction, Recognizer, load_recognizer
from harrec.runs.record import DETECTOR, MODEL

NOBODY, NOBODY_IN_VIEW = "nobody", "nobody in view"  # The label and the reason.


@dataclass(frozen=True, kw_only=True)
class PersonPrediction(Prediction):
    """What a recogniser says of one person."""

    subject: str
    start: float  # When they are seen, in seconds on the player's clock.
    end: float
    box: tuple[float, ...]  # Left, top, right and bottom at the middle of that time, in pixels.

    def in_words(self) -> str:
        return f"{self.subject}, {self.start:.1f} to {self.end:.1f} s: {super().in_words()}"


@dataclass(frozen=True, kw_only=True)
class PeoplePrediction(Prediction):
    """The answer for the main person, with everyone's in `people`."""

    people: tuple[PersonPrediction, ...]

    def in_words(self) -> str:
        return "; ".join(person.in_words() for person in self.people) or NOBODY_IN_VIEW


@dataclass(frozen=True, kw_only=True)
class PeopleRecognizer(Recognizer):
    finder: PeopleFinder

    def predict(self, source: Source | Footage, fps: float = 25.0) -> PeoplePrediction:
        """Labels each person in a video, taking all the time in which they are seen as one clip.

        Args:
            source: A video file, a folder of numbered images, or uint8 RGB frames `[T, H, W, 3]`.
            fps: The rate of frames that are given as an array.

        Returns:
            `people`, each with `subject`, `start`, `end` and `box` beside the usual fields. Its own `label` and so on
            are those of the main person. With nobody in view, the label is "nobody" and `unknown` is true.

        Example:
            >>> [(each.subject, each.label) for each in harrec.load("runs/people").predict("new.mp4").people]
            [('person 1', 'wave'), ('person 2', 'walk')]
        """
        people = self.find_people(source, fps)
        if not people:
            return PeoplePrediction(NOBODY, 0.0, dict.fromkeys(self.classes, 0.0), True, {}, NOBODY_IN_VIEW, people=())
        answers = {person: self.predict_person(person) for person in people}
        main = answers[main_person(people)]
        fields = {field.name: getattr(main, field.name) for field in dataclasses.fields(Prediction)}
        return PeoplePrediction(**fields, people=tuple(answers.values()))

    def find_people(self, source: Source | Footage, fps: float = 25.0) -> list[Person]:
        """Tracks the people in a video.

        Args:
            source: A video file, a folder of numbered images, or uint8 RGB frames `[T, H, W, 3]`.
            fps: The rate of frames that are given as an array.

        Returns:
            Each person's `track`, and the `video` that the streams see of them, in the order in which they appear.

        Example:
            >>> first = harrec.load("runs/people").find_people("new.mp4")[0]
            >>> first.track.subject, first.track.at(1.0).round()
            ('person 1', array([412.,  96., 470., 260.]))
        """
        footage = Footage.of(source, self.cache, fps)
        return [footage] if isinstance(footage, Person) else self.finder.find(footage)

    def predict_person(self, person: Person) -> PersonPrediction:
        track, found = person.track, super().predict(person)
        box = tuple(track.at((track.start + track.end) / 2).round(1).tolist())
        start, end = round(track.start, 3), round(track.end, 3)
        return PersonPrediction(**vars(found), subject=track.subject, start=start, end=end, box=box)


def main_person(people: list[Person]) -> Person:
    """The one who is largest for longest."""
    return max(people, key=lambda person: person.track.presence(person.track.start, person.track.end))


def finder_of(recognizer: Recognizer) -> PeopleFinder | None:
    return recognizer.finder if isinstance(recognizer, PeopleRecognizer) else None


def load_run(run_dir: Path, machine: Machine, cache: Cache) -> Recognizer:
    """A run's recogniser, with its detector if it has one."""
    recognizer = load_recognizer(run_dir, machine, cache)
    if recognizer.settings.subjects != "people":
        return recognizer
    weights, _ = tensorfile.read(run_dir / MODEL / DETECTOR)
    return with_finder(recognizer, PeopleFinder.with_weights(weights, recognizer.settings, machine, cache))


def with_finder(recognizer: Recognizer, finder: PeopleFinder) -> PeopleRecognizer:
    fields = {field.name: getattr(recognizer, field.name) for field in dataclasses.fields(recognizer)}
    return PeopleRecognizer(**fields, finder=finder)
