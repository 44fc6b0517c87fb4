"""From chances to a decision."""

from collections.abc import Iterable
from itertools import accumulate

# However well the others go, no filing may be more than this many times as risky as the mean that is wanted.
_RISKIEST = 5


def least_chance(chances: Iterable[float], precision: float) -> float:
    """The chance from which to file, so that the mean of those filed, in a sample like this one, is `precision`."""
    floor = max(0.5, 1 - _RISKIEST * (1 - precision))
    ordered = sorted((chance for chance in chances if chance >= floor), reverse=True)
    spare = accumulate(chance - precision for chance in ordered)
    return min([precision, *(chance for chance, left in zip(ordered, spare, strict=True) if left >= 0)])
