"""Join the boxes that a detector finds in a few frames into tracks. It sees each frame once, so it also works live.

As in ByteTrack (Zhang et al., 2022), only a sure box begins a track, and an unsure one may continue it. Detections lie
too far apart for their overlap to join them, so boxes are carried by optical flow, and compared by colour too.
"""

import bisect
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from harrec.data.tracks import overlaps
from harrec.perception import box_cues

# A box is sure from the first score if it has the first size, in pixels, and from the second if it has the second.
# Small boxes are more often mistakes.
SURE_SIZES, SURE_SCORES = (20, 60), (0.92, 0.8)
LEAST_SIZE = 20  # A smaller box shows too little of an action to begin a track. It may continue one, as in a crouch.
LEAST_SURE_SHARE, ENOUGH_SURE_SIGHTINGS = 0.6, 5
SAME_BOX_OVERLAP = 0.7  # Of two boxes that overlap more, the less sure one is dropped.
MEMORY_SECONDS = 3.0  # A subject who is hidden for longer comes back as another.
LONGEST_STEP = 1.0  # More time between two looks, as in a time-lapse, counts as this many seconds hidden.
SPEED_SIGHTINGS = 4  # So many of a subject's latest boxes give their speed.
CLEARANCE = 0.3  # The room that a settled subject has all round, in their own heights.
SETTLED_COLOUR_CHANGE = 0.2
NEW_COLOURS_SHARE = 0.3

# A box may continue a track if these differences, each divided by its limit, have a length below 1.
FARTHEST = 0.4  # From where the subject was expected, in their own heights,
FARTHER_A_SECOND = 0.3  # and more for each second since they were seen.
MOST_GROWTH = 0.8  # The log of the ratio of the sizes.
MOST_COLOUR_CHANGE = 0.5  # One less the cosine of the colours.
# A sure box that is left over may lie so many times farther, if its colours are as many times nearer.
LAST_CHANCE_LEEWAY = 3
COST_A_SECOND = 0.2  # Of two subjects who fit alike, the one who was seen later is preferred.


@dataclass(eq=False)
class Followed:
    """One subject's sightings so far. Boxes are in the pixels of the pictures that the tracker is given."""

    colours: np.ndarray
    carried: np.ndarray  # The latest box, moved on by the flow since.
    times: list[float] = field(default_factory=list)
    boxes: list[np.ndarray] = field(default_factory=list)
    sure_sightings: int = 0
    hidden_seconds: float = 0.0

    @property
    def is_real(self) -> bool:
        """A lone box is often a mistake, and so is a run of mostly unsure ones."""
        return self.sure_sightings >= np.clip(LEAST_SURE_SHARE * len(self.times), 2, ENOUGH_SURE_SIGHTINGS)

    def forget_before(self, time: float) -> None:
        """The sightings that give the speed stay."""
        count = max(min(bisect.bisect(self.times, time), len(self.times) - SPEED_SIGHTINGS), 0)
        del self.times[:count], self.boxes[:count]

    def add(self, time: float, detection: np.ndarray, colours: np.ndarray) -> None:
        self.times.append(time)
        self.boxes.append(detection[:4].copy())
        self.carried, self.hidden_seconds = detection[:4], 0.0
        self.sure_sightings += int(are_sure(detection))
        blend = (1 - NEW_COLOURS_SHARE) * self.colours + NEW_COLOURS_SHARE * colours
        self.colours = blend / np.linalg.norm(blend)

    def expected(self, time: float) -> np.ndarray:
        """Its centre by the flow, and by its recent speed, `[2, 2]`. The flow is misled by whoever passes in front."""
        first = -min(len(self.times), SPEED_SIGHTINGS)
        if first == -1:
            return _centres(np.stack([self.carried] * 2))
        speed = _centres(self.boxes[-1] - self.boxes[first]) / (self.times[-1] - self.times[first])
        return np.stack([_centres(self.carried), _centres(self.boxes[-1]) + speed * (time - self.times[-1])])


class Tracker:
    """Takes `carry` for each frame, and then `match` for those in which the detector looked."""

    def __init__(self) -> None:
        self.followed: list[Followed] = []
        self._grey: np.ndarray | None = None
        self._matched = 0.0

    @property
    def carried(self) -> np.ndarray:
        """Where each subject is thought to be, `[N, 4]`."""
        return np.reshape([each.carried for each in self.followed], (-1, 4))

    def carry(self, grey: np.ndarray) -> None:
        """Moves the boxes on to the next frame, which is uint8 `[H, W]`."""
        if self.followed and self._grey is not None:
            for each, shift in zip(self.followed, box_cues.shifts(self.carried, self._grey, grey), strict=True):
                each.carried = each.carried + np.tile(shift, 2)
        self._grey = grey

    def is_settled(self, picture: np.ndarray) -> bool:
        """Whether everyone is well known, is where the flow says, and keeps clear of the others and of the sides."""
        if any(each.hidden_seconds or each.sure_sightings < ENOUGH_SURE_SIGHTINGS for each in self.followed):
            return False
        boxes = self.carried
        room = boxes + CLEARANCE * _sizes(boxes)[:, None] * [-1, -1, 1, 1]
        if (room[:, 0] < 0).any() or (room[:, 2] > picture.shape[1]).any():
            return False
        pairs = zip(box_cues.colours(boxes.clip(0), picture), self.followed, strict=True)
        look_alike = all(1 - colours @ each.colours < SETTLED_COLOUR_CHANGE for colours, each in pairs)
        return look_alike and not np.triu(overlaps(room[:, None], room), 1).any()

    def coast(self, time: float) -> None:
        """In place of `match` while all is settled: the carried boxes count as sightings."""
        for each in self.followed:
            each.times.append(time)
            each.boxes.append(each.carried)

    def match(self, time: float, picture: np.ndarray, detections: np.ndarray) -> list[Followed]:
        """Takes a frame's RGB picture and its rows of box and score. Returns the subjects who are now given up."""
        for each in self.followed:
            each.hidden_seconds += min(time - self._matched, LONGEST_STEP)
        self._matched = time
        gone = [each for each in self.followed if each.hidden_seconds > MEMORY_SECONDS]
        self.followed = [each for each in self.followed if each not in gone]
        detections = _distinct(detections)
        colours, is_sure = box_cues.colours(detections[:, :4], picture), are_sure(detections)
        unused = set(range(len(detections)))
        for offered, leeway in ((is_sure, 1), (~is_sure, 1), (is_sure, LAST_CHANCE_LEEWAY)):
            candidates = [i for i in sorted(unused) if offered[i]]
            waiting = [each for each in self.followed if each.times[-1] < time]
            costs = [_costs(each, time, detections[candidates, :4], colours[candidates], leeway) for each in waiting]
            table = np.minimum(np.reshape(costs, (len(waiting), len(candidates))), 1)
            for row, column in zip(*linear_sum_assignment(table), strict=True):
                if table[row, column] < 1:
                    waiting[row].add(time, detections[candidates[column]], colours[candidates[column]])
                    unused.remove(candidates[column])
        for new in sorted(unused, key=lambda i: detections[i, 0]):
            if is_sure[new] and _sizes(detections[new, :4]) >= LEAST_SIZE:
                self.followed.append(Followed(colours[new], detections[new, :4]))
                self.followed[-1].add(time, detections[new], colours[new])
        return gone


def are_sure(detections: np.ndarray) -> np.ndarray:
    sizes = _sizes(detections[..., :4])
    return detections[..., 4] >= np.interp(sizes, SURE_SIZES, SURE_SCORES)


def _distinct(detections: np.ndarray) -> np.ndarray:
    surest_first = detections[np.argsort(-detections[:, 4], kind="stable")]
    shared = overlaps(surest_first[:, None, :4], surest_first[:, :4])
    return surest_first[np.triu(shared, 1).max(0, initial=0) <= SAME_BOX_OVERLAP]


def _costs(subject: Followed, time: float, boxes: np.ndarray, colours: np.ndarray, leeway: float) -> np.ndarray:
    """How badly each box fits as the subject's next."""
    hidden, size = subject.hidden_seconds, _sizes(subject.boxes[-1])
    distances = np.linalg.norm(_centres(boxes)[:, None] - subject.expected(time), axis=-1).min(1) / size
    differences = (
        distances / (leeway * (FARTHEST + FARTHER_A_SECOND * hidden)),
        np.log(_sizes(boxes) / size) / MOST_GROWTH,
        leeway * (1 - colours @ subject.colours) / MOST_COLOUR_CHANGE,
    )
    return np.linalg.norm(differences, axis=0) + COST_A_SECOND * hidden


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _sizes(boxes: np.ndarray) -> np.ndarray:
    """The longer side, which changes little when someone lies down."""
    return np.maximum((boxes[..., 2:] - boxes[..., :2]).max(-1), 1)
