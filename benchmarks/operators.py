"""Every operator beside its peers, on one core."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from tabulate import tabulate

from benchmarks import peer_operators as peers
from benchmarks.data import FUNDUS, LARYNX
from benchmarks.timing import Race, duration, race_table, require, timed, timed_warm
from texbench.config import load_config
from texbench.data.folders import images_under
from texbench.images.files import ImageFile
from texbench.images.picture import Picture
from texbench.operators.base import Operator
from texbench.operators.training import Training

Array = np.ndarray
Peer = Callable[[Array, Array | None], list[Array]]
_SQUARE = {"shape": "square", "mapping": "none", "scales": 1}
_BETA = 20.0
OPERATORS = {
    "LBP": {"type": "lbp"},
    "ELBP": {"type": "elbp"},
    "ELTP": {"type": "eltp", "beta": _BETA},
    "LBP 3x3": {"type": "lbp", **_SQUARE},
    "CLBP": {"type": "clbp", **_SQUARE, "combine": "concatenate"},
    "rank": {"type": "rank"},
    "BRIEF": {"type": "brief"},
    "GLCM": {"type": "glcm"},
    "GLD": {"type": "gld"},
}
#: scikit-image has no such operator, so its LBP stands in as a yardstick, and the counts are not compared.
_YARDSTICK = "scikit-image's LBP"


def fitted(name: str, depth: int) -> Operator:
    options = OPERATORS[name] | ({"range": [0, 2**depth - 1]} if name in ("ELTP", "GLCM", "GLD") else {})
    [operator] = load_config({"dataset": {"simulate": "celiac"}, "operators": [options]}).operators
    return operator.fitted(Training(depth, ("gray",), []))


def _eltp(plane: Array, mask: Array | None) -> list[Array]:
    step = 1 if plane.itemsize == 1 else 257
    threshold = peers.eltp_threshold((plane if mask is None else plane[mask > 0]).std() / step, _BETA) * step
    return peers.ring_blocks(plane, mask, peers.ternary_codes(threshold), True)


def peers_of(name: str) -> dict[str, Peer]:
    if name in ("LBP", "ELBP"):
        coders = {"scikit-image + SciPy": peers.skimage_codes, "NumPy + SciPy": peers.numpy_codes}
        return {
            title: partial(peers.ring_blocks, codes=codes, gradients=name == "ELBP") for title, codes in coders.items()
        }
    return {
        "ELTP": {"NumPy + SciPy": _eltp},
        "LBP 3x3": {_YARDSTICK: peers.skimage_lbp, "NumPy": peers.square_lbp},
        "CLBP": {_YARDSTICK: peers.skimage_lbp, "NumPy": peers.clbp},
        "rank": {_YARDSTICK: peers.skimage_lbp, "NumPy": peers.rank},
        "BRIEF": {"NumPy + SciPy": partial(peers.brief, pairs=fitted("BRIEF", 8).pairs)},
        "GLCM": {"scikit-image": peers.glcm},
        "GLD": {"NumPy": peers.gld},
    }[name]


def counted(operator: Operator, plane: Array, mask: Array | None) -> list[Array]:
    return list(operator.count(Picture(plane[None], mask)))


def race(name: str, plane: Array, mask: Array | None, fastest_only: bool = False) -> Iterator[Race]:
    ours, blocks = timed_warm(partial(counted, fitted(name, 8 * plane.itemsize), plane, mask), 0.15)
    for title, peer in list(peers_of(name).items())[-fastest_only:]:
        theirs, their_blocks = timed(partial(peer, plane, mask), 0.15)
        first, second = (
            np.concatenate([each.ravel() for each in side]).astype(float) for side in (blocks, their_blocks)
        )
        # Floating point breaks ties in other ways, and the peers' margins are square.
        overlap = np.minimum(first / first.sum(), second / second.sum()).sum() if title != _YARDSTICK else 1
        require(overlap > 0.85, f"{name} and {title} share only {overlap:.0%} of their counts")
        yield Race(name, ours, title, theirs)


def variants(plane: Array) -> Iterator[tuple[str, Array, Array | None]]:
    """The 16-bit image is the 8-bit one, with simulated noise in its low bits."""
    rows, columns = np.ogrid[-1 : 1 : len(plane) * 1j, -1 : 1 : plane.shape[1] * 1j]
    deep = plane.astype(np.uint16) << 8 | np.random.default_rng(0).integers(0, 256, plane.shape, np.uint16)
    for depth, pixels in ((8, plane), (16, deep)):
        yield f"{depth}-bit", pixels, None
        yield f"{depth}-bit masked", pixels, (rows**2 + columns**2 < 0.9).astype(np.uint8)


def sections() -> Iterator[tuple[str, str]]:
    photograph = ImageFile([each for each in images_under(FUNDUS.parent) if each.suffix == ".jpg"][77]).fetch()
    decoding, decoded = timed(photograph.decode)
    patch = ImageFile(images_under(LARYNX.parent)[333]).fetch().decode()
    planes = {"patch": patch.pixels[..., 1].copy(), "photograph": decoded.pixels[..., 1].copy()}
    grid = {name: [] for name in OPERATORS}
    for title, plane in planes.items():
        races = [each for name in OPERATORS for each in race(name, plane, None)]
        yield f"One 8-bit plane of a {title}, {plane.shape[1]} x {plane.shape[0]}", race_table(races)
        for _, pixels, mask in list(variants(plane))[1:]:
            for name, cells in grid.items():
                cells += [f"{each.theirs / each.ours:.1f}x" for each in race(name, pixels, mask, fastest_only=True)]
    header = [f"{title}, {variant}" for title, plane in planes.items() for variant, _, _ in list(variants(plane))[1:]]
    yield (
        "Other inputs, against the fastest peer",
        tabulate([[name, *cells] for name, cells in grid.items()], ["", *header], "github"),
    )
    seven = [fitted(name, 8) for name in list(OPERATORS)[3:]]
    together, _ = timed(lambda: [counted(each, planes["photograph"], None) for each in seven])
    text = f"{duration(together)}, or {together / decoding:.1f}x the {duration(decoding)} of decoding the JPEG."
    yield "All the glaucoma operators on the photograph", text
