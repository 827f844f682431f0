"""PPV and NPV at a prevalence, from sensitivity and specificity and from their intervals."""

import math

Bounded = tuple[float, float, float]


def predictive_value(right: float, other_right: float, share: float) -> float:
    """PPV from sensitivity, specificity and prevalence; NPV from specificity, sensitivity and 1 - prevalence.

    >>> round(predictive_value(0.9, 0.8, 0.05), 3)
    0.191
    """
    true, false = right * share, (1 - other_right) * (1 - share)
    return true / (true + false) if true + false > 0 else math.nan


def predictive_interval(right: Bounded, other_right: Bounded, share: float) -> tuple[float, float]:
    """From each rate with its interval's ends, through Donner and Zou's interval for the likelihood ratio.

    Where one rate is certain, the other's ends carry over:

    >>> [round(end, 3) for end in predictive_interval((0.9, 0.9, 0.9), (0.8, 0.7, 0.9), 0.5)]
    [0.75, 0.9]
    """
    value, low, high = other_right
    false = 1 - value, 1 - high, 1 - low
    lowest_odds = _lowest_ratio(right, false) * share / (1 - share)
    lowest_inverse = _lowest_ratio(false, right) * (1 - share) / share
    return lowest_odds / (1 + lowest_odds), 1 / (1 + lowest_inverse)


def _lowest_ratio(numerator: Bounded, denominator: Bounded) -> float:
    (top, top_low, _), (bottom, _, bottom_high) = numerator, denominator
    shrunk, grown = top_low * (2 * top - top_low), bottom_high * (2 * bottom - bottom_high)
    below = top * bottom + math.sqrt(max((top * bottom) ** 2 - shrunk * grown, 0))
    return shrunk / below if below > 0 else 0
