"""Maps of evidence, drawn over their image."""

import numpy as np

from texbench.arrays import Array
from texbench.models.explain import Explanation
from texbench.report.in_colour import fitted_shape, in_colour

#: Orange and blue stay apart under the common kinds of colour blindness.
_FOR, _AGAINST, _NOT_COUNTED = (255, 110, 0), (0, 110, 255), (235, 235, 235)
_MOST_TINT = 0.55
#: Falls below this are rounding errors, and must not be stretched into a pattern.
_LEAST_FALL = 1e-6


def panels(explanation: Explanation, side: int) -> tuple[list[Array], float]:
    """RGB pictures with this longer side: the image, and then each class's map. And the fall that gets full colour."""
    shape = fitted_shape(explanation.stored.shape, side)
    image = in_colour(explanation.stored, shape, explanation.prepared)
    evidence = explanation.evidence(shape)[..., None]
    strongest = max(float(np.nanmax(np.abs(evidence), initial=0)), _LEAST_FALL)
    # In grey, so that no colour of the tissue passes for evidence.
    grey = image.mean(axis=2, keepdims=True)
    pictures = [image]
    for falls in evidence:
        tint = np.where(np.isnan(falls), 1, _MOST_TINT * np.abs(falls) / strongest)
        colour = np.select([falls > 0, falls <= 0], [_FOR, _AGAINST], _NOT_COUNTED)
        pictures.append(grey * (1 - tint) + colour * tint)
    return [np.rint(picture).astype(np.uint8) for picture in pictures], strongest
