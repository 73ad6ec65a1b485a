import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harrec.heads.decoding import LEAST_COST, likeliest_states, log_chances, switching_costs


@given(st.integers(0, 1000))
def test_the_path_is_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    evidence, ease = 2 * random.normal(size=(6, 3)), random.normal(size=6)
    switching = switching_costs(random.uniform(2, 9, 3))

    def worth(path):
        steps = zip(itertools.pairwise(path), ease[1:], strict=True)
        costs = (switching[a, b] if a == b else -np.logaddexp(LEAST_COST, -switching[a, b] - e) for (a, b), e in steps)
        return evidence[range(6), path].sum() + sum(costs)

    found = likeliest_states(evidence[:, None], switching[None], ease)[:, 0]
    assert tuple(found) == max(itertools.product(range(3), repeat=6), key=worth)


def test_a_lively_picture_does_not_make_labels_flicker():
    evidence = log_chances(np.tile([[0.55, 0.45], [0.46, 0.54]], (10, 1)))[:, None]
    assert not likeliest_states(evidence, switching_costs(np.array([[8, 8]])), np.full(20, 20.0)).any()
