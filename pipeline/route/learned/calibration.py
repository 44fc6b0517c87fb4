"""From which chance on a note is filed. Importing this loads nothing heavy."""

from collections.abc import Iterable
from itertools import accumulate

_RISKIEST = 5


def least_chance(chances: Iterable[float], precision: float, riskiest: float = _RISKIEST) -> float:
    """The chance from which to file, so that the mean of those filed, in a sample like this one, is `precision`."""
    floor = lowest_chance(precision, riskiest)
    ordered = sorted((chance for chance in chances if chance >= floor), reverse=True)
    # Equal chances are filed together, so the last of them counts.
    spare = dict(zip(ordered, accumulate(chance - precision for chance in ordered), strict=True))
    return min([precision, *(chance for chance, left in spare.items() if left >= 0)])


def lowest_chance(precision: float, riskiest: float) -> float:
    """However well the others go, no filing may be more than `riskiest` times as risky as the mean that is wanted."""
    return max(0.5, 1 - riskiest * (1 - precision))
