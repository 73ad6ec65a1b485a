"""Scenes of bright figures on a dim ground, and a stand-in for DETR that finds them."""

import cv2
import numpy as np

from harrec.extraction.detector import Detector
from harrec.networks import detr_weights, sources
from tests.making import texture

WIDTH, HEIGHT = 16, 32  # A figure's.
RED, GREEN, BLUE = range(3)


def ground(count, height=96, width=128, seed=0):
    return np.repeat(texture(height, width, seed)[None] // 4, count, 0)


def draw(frames, colour, corners, rolls=(0, 0), first=0, seed=0):
    """Draws a figure at each left and top of `corners`, from frame `first`. Its pattern moves by `rolls` a frame."""
    body = texture(HEIGHT, WIDTH, seed + colour) // 2
    body[..., colour] = 240
    for step, (frame, (left, top)) in enumerate(zip(frames[first:], corners, strict=False)):
        frame[top : top + HEIGHT, left : left + WIDTH] = np.roll(body, np.multiply(rolls, step), (0, 1))
    return frames


def _detect(self, image):
    rows, (height, width) = [], image.shape[:2]
    for colour in (RED, GREEN, BLUE):
        for left, top, wide, high, area in cv2.connectedComponentsWithStats(np.uint8(image[..., colour] > 185))[2][1:]:
            if area > 100:
                rows.append((left / width, top / height, (left + wide) / width, (top + high) / height, 0.99))
    return np.reshape(rows, (-1, 5))


def replace_detr(monkeypatch):
    monkeypatch.setattr(sources, "detector_file", lambda settings: settings.detector_weights)
    monkeypatch.setattr(detr_weights, "load", lambda name: {"name": np.frombuffer(name.encode(), np.uint8)})
    monkeypatch.setattr(Detector, "detect", _detect)
