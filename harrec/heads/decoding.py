"""Choose the likeliest sequence of states, so that a label does not flicker from moment to moment."""

import numpy as np

LEAST_CHANCE = 1e-4  # No moment alone can rule a state out.
LEAST_COST = 1.0  # However likely a boundary looks, a change of state costs this much, or labels would flicker there.


def switching_costs(moments_in_state: np.ndarray) -> np.ndarray:
    """From each state's mean length in moments, `[..., S]`, to the log chances of going from state to state."""
    states = moments_in_state.shape[-1]
    leaving = 1 / np.maximum(moments_in_state, 2)[..., None]
    return np.log(np.where(np.eye(states, dtype=bool), 1 - leaving, leaving / (states - 1)))


def likeliest_states(evidence: np.ndarray, switching: np.ndarray, ease: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm on `B` sequences at once.

    Args:
        evidence: `[T, B, S]`: each moment's log chance of each state.
        switching: `[B, S, S]`: the log chance of going from the first state to the second.
        ease: `[T]`: what is added to that for any change of state just before each moment.

    Returns:
        `[T, B]`: each moment's state.
    """
    best, came_from = evidence[0].astype(float), np.zeros(evidence.shape, np.int16)
    is_change = np.eye(evidence.shape[2]) == 0
    for moment in range(1, len(evidence)):
        changing = -np.logaddexp(LEAST_COST, -switching - ease[moment])
        routes = best[:, :, None] + np.where(is_change, changing, switching)
        came_from[moment] = routes.argmax(1)
        best = routes.max(1) + evidence[moment]
    states, sequences = np.empty(evidence.shape[:2], int), np.arange(evidence.shape[1])
    states[-1] = best.argmax(1)
    for moment in range(len(evidence) - 1, 0, -1):
        states[moment - 1] = came_from[moment, sequences, states[moment]]
    return states


def log_chances(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, LEAST_CHANCE))


def runs_of(present: np.ndarray) -> np.ndarray:
    """bool `[T]` to the first position and the stop of each run of true, `[runs, 2]`."""
    return np.flatnonzero(np.diff(present, prepend=False, append=False)).reshape(-1, 2)
