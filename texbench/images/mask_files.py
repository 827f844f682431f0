"""Which pixels of a mask file are inside."""

from texbench.options import Options


class MaskRules(Options):
    """The config's `mask_files`: how masks are to be read, where the files leave that open."""
