"""Each operator, one pixel at a time, in Python integers and fractions; or for real numbers, with SciPy."""

import math
from fractions import Fraction

import numpy as np
from scipy import linalg, ndimage

RADII = {1: 1.0, 2: 2.4298716, 3: 5.4424964}
WINDOWS = {1: 1, 2: 3, 3: 7}
UNIFORM = [code for code in range(256) if sum((code >> p & 1) != (code >> (p + 1) % 8 & 1) for p in range(8)) <= 2]


class Plane:
    """Values by (row, column), with no entry where the image or the mask has none."""

    def __init__(self, values):
        self.values = values

    @classmethod
    def of(cls, pixels, mask):
        return cls({at: int(value) for at, value in np.ndenumerate(pixels) if mask is None or mask[at]})

    def sums(self, *kernels):
        """At each pixel where every tap of every kernel exists, the kernels' weighted sums."""
        found = {}
        for y, x in self.values:
            if all((y + dy, x + dx) in self.values for kernel in kernels for dy, dx in kernel):
                found[y, x] = [
                    sum(weight * self.values[y + dy, x + dx] for (dy, dx), weight in kernel.items())
                    for kernel in kernels
                ]
        return found

    def filtered(self, kernel):
        return Plane({at: value for at, [value] in self.sums(kernel).items()})

    def boxed(self, scale):
        steps = range(-(WINDOWS[scale] // 2), WINDOWS[scale] // 2 + 1)
        return self.filtered({(dy, dx): 1 for dy in steps for dx in steps})

    def gradients(self):
        across = {(dy, dx): dx * (2 - abs(dy)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)}
        down = {(dx, dy): weight for (dy, dx), weight in across.items()}
        diagonal = {at: (across[at] + down[at]) // 2 for at in across}
        return [self.filtered(kernel) for kernel in (across, down, diagonal)]

    def differences(self, scale, shape):
        """Each pixel's 8 neighbours minus itself, in 4096ths."""
        sums = self.sums(*(neighbour(p, scale, shape) for p in range(8)))
        return {at: [value - 4096 * self.values[at] for value in values] for at, values in sums.items()}


def neighbour(p, scale, shape):
    y, x = -math.sin(2 * math.pi * p / 8), math.cos(2 * math.pi * p / 8)
    if shape == "square":
        return {(round(RADII[scale]) * round(y), round(RADII[scale]) * round(x)): 4096}
    y, x = round(RADII[scale] * y, 9), round(RADII[scale] * x, 9)
    top, left = math.floor(y), math.floor(x)
    down, right = y - top, x - left
    shares = [(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right]
    weights = [round(4096 * share) for share in shares]
    weights[weights.index(max(weights))] += 4096 - sum(weights)
    corners = [(top, left), (top, left + 1), (top + 1, left), (top + 1, left + 1)]
    return {corner: weight for corner, weight in zip(corners, weights, strict=True) if weight}


def code(bits):
    return sum(2**place for place, bit in enumerate(bits) if bit)


def bin_of(value, mapping):
    if mapping == "u2":
        return UNIFORM.index(value) if value in UNIFORM else None
    return value if mapping == "none" else value.bit_count() if value in UNIFORM else 9


SIZES = {"u2": 58, "riu2": 10, "none": 256}


def histogram(bins, size):
    return np.bincount([each for each in bins if each is not None], minlength=size).tolist()


def mapped(codes, mapping):
    return histogram((bin_of(each, mapping) for each in codes), SIZES[mapping])


def lbp(plane, scales, shape, mapping, compare, gradients=False):
    for scale in scales:
        for each in plane.boxed(scale).gradients() if gradients else [plane.boxed(scale)]:
            rings = each.differences(scale, shape).values()
            yield mapped((code(d >= 0 if compare == ">=" else d <= 0 for d in ring) for ring in rings), mapping)


def eltp(plane, scales, shape, mapping, alpha, beta, grey_range):
    step = (grey_range[1] - grey_range[0]) / 255
    sigma = np.std(list(plane.values.values()) or [0]) / step
    threshold = math.sqrt(beta) + (alpha * sigma if sigma > beta else -alpha * sigma)
    for scale in scales:
        limit = max(threshold * step * 4096 * WINDOWS[scale] ** 2, 1e-9)
        for each in plane.boxed(scale).gradients():
            rings = each.differences(scale, shape).values()
            upper = mapped((code(d >= limit for d in ring) for ring in rings), mapping)
            yield upper + mapped((code(d <= -limit for d in ring) for ring in rings), mapping)


def clbp(plane, scales, shape, mapping, combine):
    brightness, size = Fraction(sum(plane.values.values()), max(len(plane.values), 1)), SIZES[mapping]
    for scale in scales:
        boxed = plane.boxed(scale)
        rings = boxed.differences(scale, shape)
        mean = Fraction(sum(abs(d) for ring in rings.values() for d in ring), max(8 * len(rings), 1))
        signs = [bin_of(code(d >= 0 for d in ring), mapping) for ring in rings.values()]
        magnitudes = [bin_of(code(abs(d) >= mean for d in ring), mapping) for ring in rings.values()]
        centres = [int(Fraction(boxed.values[at], WINDOWS[scale] ** 2) >= brightness) for at in rings]
        if combine == "concatenate":
            yield histogram(signs, size) + histogram(magnitudes, size) + histogram(centres, 2)
        else:
            triples = [each for each in zip(signs, magnitudes, centres, strict=True) if None not in each]
            yield histogram(((s * size + m) * 2 + c for s, m, c in triples), 2 * size**2)


def rank(plane):
    yield histogram((sum(d < 0 for d in ring) for ring in plane.differences(1, "square").values()), 9)


def level_pairs(plane, levels, grey_range):
    low, high = grey_range
    level = {at: (min(max(value, low), high) - low) * levels // (high - low + 1) for at, value in plane.values.items()}
    for dy, dx in [(0, 1), (-1, 1), (-1, 0), (-1, -1)]:
        yield [(level[y, x], level[y + dy, x + dx]) for y, x in level if (y + dy, x + dx) in level]


def glcm(plane, levels, grey_range):
    for pairs in level_pairs(plane, levels, grey_range):
        yield histogram([a * levels + b for a, b in pairs] + [b * levels + a for a, b in pairs], levels**2)


def gld(plane, levels, grey_range):
    for pairs in level_pairs(plane, levels, grey_range):
        yield histogram((abs(a - b) for a, b in pairs), levels)


def noise(pixels, mask):
    inside = ndimage.minimum_filter(np.ones(pixels.shape) if mask is None else mask, 17, mode="constant") > 0
    residual = pixels - ndimage.gaussian_filter(pixels.astype(float), 2)
    return residual[inside].std() if inside.any() else 0


def brief(plane, pairs, threshold):
    sums = plane.sums(*({pair[:2]: 1, pair[2:]: -1} for pair in pairs))
    yield histogram((code(d > threshold for d in each) for each in sums.values()), 2 ** len(pairs))


def covariance(pixels, mask, octaves, grey_range):
    """By (octave, entry), for grey or RGB pixels."""
    values = np.atleast_3d(pixels).transpose(2, 0, 1) * 255.0 / (grey_range[1] - grey_range[0])
    if len(values) == 3:
        red, green, blue = values
        values = [(red + green + blue) / 3, (green - red) / 2, (blue - (red + green) / 2) / 2]
    mask = np.ones(pixels.shape[:2], bool) if mask is None else mask > 0
    size = 6 * len(values)
    matrix, blocks = np.zeros((size, size)), []
    for _ in range(octaves):
        blurred = [_binomial(plane * mask) / np.maximum(_binomial(mask * 1.0), 1e-9) for plane in values]
        counted = ndimage.binary_erosion(mask, np.ones((3, 3)))
        signals = [signal[counted] for pair in zip(values, blurred, strict=True) for signal in _signals(*pair)]
        if counted.sum() > size:
            matrix = np.cov(signals, bias=True)
        blocks.append(linalg.logm(np.eye(size) + 1000 * matrix)[np.triu_indices(size)])
        values, mask = [plane[::2, ::2] for plane in blurred], mask[::2, ::2]
    return np.array(blocks)


def _binomial(plane):
    return ndimage.correlate(plane, np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256, mode="constant")


def _derivative(plane, down, across):
    taps = [0.25, 0.5, 0.25], [-0.5, 0, 0.5], [1, -2, 1]
    return ndimage.correlate(plane, np.outer(taps[down], taps[across]))


def _signals(plane, blurred):
    gradient, coarse = (np.hypot(_derivative(image, 0, 1), _derivative(image, 1, 0)) for image in (plane, blurred))
    hessian = [[_derivative(plane, 2 - row - column, row + column) for column in (0, 1)] for row in (0, 1)]
    lesser, greater = np.linalg.eigvalsh(np.transpose(hessian, (2, 3, 0, 1))).transpose(2, 0, 1)
    return plane, gradient, lesser + greater, abs(lesser + greater), greater - lesser, coarse
