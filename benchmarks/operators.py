"""Every operator beside its peers, on one core."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from tabulate import tabulate

from benchmarks import peer_operators as peers
from benchmarks.data import FUNDUS, LARYNX, images_under
from benchmarks.peer_numba import circle_codes
from benchmarks.timing import Race, duration, require, timed, timed_warm
from texbench.config import load_config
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
_LIBRARY = "scikit-image"
_SECONDS_EACH = 0.1


def fitted(name: str, depth: int) -> Operator:
    options = OPERATORS[name] | ({"range": [0, 2**depth - 1]} if name in ("ELTP", "GLCM", "GLD") else {})
    [operator] = load_config({"dataset": {"simulate": "celiac"}, "operators": [options]}).operators
    return operator.fitted(Training(depth, ("gray",), []))


def _eltp(plane: Array, mask: Array | None, codes: Callable[..., list[Array]]) -> list[Array]:
    step = 1 if plane.itemsize == 1 else 257
    threshold = peers.eltp_threshold(peers.deviation(plane, mask) / step, _BETA) * step
    return peers.ring_blocks(plane, mask, partial(codes, threshold=threshold), True)


def peers_of(name: str) -> dict[str, Peer]:
    coders = {"NumPy": peers.numpy_codes, "Numba": circle_codes}
    if name in ("LBP", "ELBP"):
        coders[_LIBRARY] = peers.skimage_codes
        return {
            title: partial(peers.ring_blocks, codes=codes, gradients=name == "ELBP") for title, codes in coders.items()
        }
    return {
        "ELTP": {title: partial(_eltp, codes=codes) for title, codes in coders.items()},
        "LBP 3x3": {"NumPy": peers.square_lbp, "Numba": peers.numba_square_lbp},
        "CLBP": {"NumPy": peers.clbp},
        "rank": {"NumPy": peers.rank},
        "BRIEF": {"NumPy": partial(peers.brief, pairs=fitted("BRIEF", 8).pairs)},
        "GLCM": {_LIBRARY: peers.glcm},
        "GLD": {"OpenCV": peers.gld},
    }[name]


def counted(operator: Operator, plane: Array, mask: Array | None) -> list[Array]:
    return list(operator.count(Picture(plane[None], mask)))


def races(name: str, plane: Array, mask: Array | None) -> Iterator[Race]:
    ours, blocks = timed_warm(partial(counted, fitted(name, 8 * plane.itemsize), plane, mask), _SECONDS_EACH)
    for title, peer in peers_of(name).items():
        # A small call first, which compiles what needs it.
        peer(plane[:64, :64].copy(), None)
        theirs, their_blocks = timed(partial(peer, plane, mask), _SECONDS_EACH)
        first, second = (np.concatenate(side, axis=None).astype(float) for side in (blocks, their_blocks))
        # Floating point breaks ties in other ways, and the peers' margins are square.
        overlap = np.minimum(first / first.sum(), second / second.sum()).sum()
        require(overlap > 0.85, f"{name} and {title} share only {overlap:.0%} of their counts")
        yield Race(name, ours, title, theirs)


def table_row(name: str, plane: Array, mask: Array | None) -> list[str]:
    found = list(races(name, plane, mask))
    ratios = {race.peer: f"{race.theirs / race.ours:.1f}x" for race in found}
    fastest = min(found, key=lambda race: race.theirs)
    return [name, duration(fastest.ours), fastest.peer, ratios[fastest.peer], ratios.get(_LIBRARY, "")]


def variants(plane: Array) -> Iterator[tuple[str, Array, Array | None]]:
    """The 16-bit image is the 8-bit one, with simulated noise in its low bits."""
    rows, columns = np.ogrid[-1 : 1 : len(plane) * 1j, -1 : 1 : plane.shape[1] * 1j]
    deep = plane.astype(np.uint16) << 8 | np.random.default_rng(0).integers(0, 256, plane.shape, np.uint16)
    for depth, pixels in ((8, plane), (16, deep)):
        yield f"{depth}-bit", pixels, None
        yield f"{depth}-bit masked", pixels, (rows**2 + columns**2 < 0.9).astype(np.uint8)


def sections() -> Iterator[tuple[str, str]]:
    photograph = ImageFile([file for file in images_under(FUNDUS.parent) if file.suffix == ".jpg"][77]).fetch()
    decoding, decoded = timed(photograph.decode)
    patch = ImageFile(images_under(LARYNX.parent)[333]).fetch().decode()
    planes = {"patch": patch.pixels[..., 1].copy(), "photograph": decoded.pixels[..., 1].copy()}
    header = ["", "texbench", "fastest peer", "ratio", _LIBRARY]
    for title, plane in planes.items():
        for variant, pixels, mask in variants(plane):
            table = tabulate([table_row(name, pixels, mask) for name in OPERATORS], header, "github")
            yield f"One plane of a {title}, {plane.shape[1]} x {plane.shape[0]}, {variant}", table
    glaucoma = [fitted(name, 8) for name in list(OPERATORS)[3:]]
    together, _ = timed(lambda: [counted(operator, planes["photograph"], None) for operator in glaucoma])
    text = f"{duration(together)}, or {together / decoding:.1f}x the {duration(decoding)} of decoding the JPEG."
    yield "All the glaucoma operators on the photograph", text
