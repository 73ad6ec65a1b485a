import io

import numpy as np
import pytest

from harrec.reporting import drawing

GREY = np.full((300, 400, 3), 128, np.uint8)


def in_a_caption(text):
    return drawing.caption(GREY, text).tobytes()


def in_a_figure(text):
    target = io.BytesIO()
    with drawing.figure(1, 0.5, target) as page:
        page.suptitle(text)
    return target.getvalue()


@pytest.mark.parametrize("draw", [in_a_caption, in_a_figure])
@pytest.mark.parametrize("letters", ["走跳", "あぬ", "걷기", "कम", "กม", "கம", "কম", "ሀመ", "بم", "жф"])
def test_letters_are_not_boxes(draw, letters):
    # Letters of one script that a font lacks all get the same box. No font has the last character.
    assert len({draw(letter) for letter in [*letters, "\u0378"]}) == 3


@pytest.mark.parametrize("text", ["wave", "$\\nothing$", "two\nlines", "caf\udce9", "long " * 2000])
def test_a_caption_stays_in_its_corner(text):
    captioned = drawing.caption(GREY, text)
    assert captioned[:24].max() > 200
    assert (captioned[24:] == 128).all()
    assert (GREY == 128).all()
    assert drawing.caption(GREY[:4, :4], text).shape == (4, 4, 3)
