"""From a score for each project, and a confidence in the best, to probabilities."""

import numpy as np

from pipeline.route.learned.similarity import Matrix


def lead(scores: Matrix, sharpness: float, none_fits: float) -> Matrix:
    """For each row, the log-odds of the best score against the others and the score of "none fits"."""
    ordered = np.sort(scores, axis=1) * sharpness
    rivals = np.column_stack([ordered[:, :-1], np.full(len(scores), none_fits * sharpness)])
    odds: Matrix = ordered[:, -1] - np.logaddexp.reduce(rivals, axis=1)
    return odds


def probabilities(scores: Matrix, sharpness: float, log_odds_of_best: Matrix) -> Matrix:
    """The best project gets its calibrated probability. The others follow by score, and rows sum to 1 at most."""
    relative = np.exp((scores - scores.max(axis=1, keepdims=True)) * sharpness)
    best = 1 / (1 + np.exp(-np.clip(log_odds_of_best, -30, 30)))
    others = relative.sum(axis=1) - 1
    shrink = np.minimum(best, (1 - best) / np.maximum(others, 1e-9))
    spread: Matrix = relative * shrink[:, None]
    spread[np.arange(len(scores)), scores.argmax(axis=1)] = best
    return spread
