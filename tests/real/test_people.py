"""--subjects=people with DETR's own weights."""

import numpy as np
import pytest

import harrec
from benchmarks import crowds, tracking
from harrec.core.cache import Cache
from harrec.core.runtime import Machine, this_machine
from harrec.core.settings import Settings
from harrec.extraction.footage import Footage
from harrec.extraction.people import PeopleFinder
from harrec.inference.people import main_person
from tests.making import served_without_harrec

# What DetrForObjectDetection of transformers 5.27.1 gives for the four surest people: centre, width and height.
INDEPENDENT_BOXES = [
    (0.74142, 0.62585, 0.24296, 0.50308),
    (0.52235, 0.62348, 0.18185, 0.39229),
    (0.17321, 0.62471, 0.15330, 0.61163),
    (0.36582, 0.58907, 0.08753, 0.28784),
]
ACTIONS, TRAINED_ON = ("bend", "jack", "walk"), ("daria", "denis", "eli", "ido", "ira", "lyova")
UNSEEN = ("lena_bend", "moshe_jack", "shahar_walk")


@pytest.fixture(scope="module")
def finder(assets):
    return PeopleFinder.start(Settings(), this_machine("auto"), Cache(Settings()))


def test_detr_agrees_with_an_independent_implementation(assets, finder):
    exact = PeopleFinder.with_weights(finder.detector.weights, Settings(), Machine(), finder.cache).detector
    found = exact.detect(harrec.read_video(assets / "datasets/mot/TUD-Campus.mp4", 0, 0.03)[0][0, :470, :630])
    surest = found[np.argsort(-found[:, 4])[:4]]
    boxes = np.hstack([(surest[:, :2] + surest[:, 2:4]) / 2, surest[:, 2:4] - surest[:, :2]])
    np.testing.assert_allclose(boxes, INDEPENDENT_BOXES, atol=5e-4)


@pytest.mark.parametrize("scene", ["TUD-Campus", "TUD-Stadtmitte"])
def test_tracks_survive_crossings(finder, scene):
    assert tracking.scene_idf1(finder, scene) >= 0.65


@pytest.fixture(scope="module")
def three(assets, weights, tmp_path_factory):
    """A run on 18 plain clips, and a scene of three other actors."""
    clips, tmp_path = crowds.weizmann_clips(), tmp_path_factory.mktemp("three")
    rows = (f"{c.path},{c.label},{c.group}\n" for c in clips if c.label in ACTIONS and c.group in TRAINED_ON)
    (tmp_path / "clips.csv").write_text("".join(["path,label,group\n", *rows]))
    run = harrec.train(
        dataset=tmp_path / "clips.csv", run_dir=tmp_path / "run", subjects="people", xla=False, **weights
    )
    unseen = [clip for clip in clips if clip.path.stem in UNSEEN]
    scene = crowds.Scene(tmp_path / "scene.mp4", unseen, np.array([(60, 500), (600, 40), (1050, 300)]))
    field = np.full((crowds.HEIGHT, crowds.WIDTH, 3), 128, np.uint8)
    crowds.write_scene(scene, field, [harrec.read_video(clip.path)[0] for clip in unseen])
    return run, scene


def test_three_unseen_people_are_found_and_are_nearest_to_their_actions(three):
    recognizer, scene = three[0].load(), three[1]
    people = sorted(recognizer.predict(scene.path).people, key=lambda person: person.box[0])
    assert [person.label for person in people] == [clip.label for clip in scene.clips]
    assert recognizer.predict(np.full((12, crowds.HEIGHT, crowds.WIDTH, 3), 128, np.uint8)).label == "nobody"


def test_none_of_the_three_is_unknown(three):
    counts = crowds.score(three[0].load(), three[1])
    assert (counts["right by predict"], counts["right by timeline"], counts["spare tracks"]) == (3, 3, 0)


def test_the_saved_model_labels_a_view(three, tmp_path):
    run, scene = three
    person = run.load().find_people(scene.path)[0]
    view = np.stack(list(person.video.frames(range(len(person.video.times)))))
    served = served_without_harrec(run.run_dir / "saved_model", [(view, 25)], tmp_path)
    exact = run.load("float32").predict(person)
    np.testing.assert_allclose(served["probabilities"][0], list(exact.probabilities.values()), atol=1e-3)


def test_another_class_can_be_the_subject(assets, weights, finder):
    frames = harrec.read_video(assets / "datasets/ucf101-ten/Biking/v_Biking_g02_c02.mp4", 0, 0.03)[0]
    recognizer = harrec.load(subjects="people", subject_class="bicycle", rgb_weights=weights["rgb_weights"])
    bicycle = main_person(recognizer.find_people(frames)).track
    rider = max(finder.tracks(Footage.of(frames, finder.cache)), key=lambda track: track.presence(0, 1))
    assert bicycle.subject.startswith("bicycle ")
    assert bicycle.at(0)[1] > rider.at(0)[1] + 10  # Its top lies below the rider's.
