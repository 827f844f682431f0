"""The example configs and the papers' numbers, which a wheel carries and a checkout has at its top."""

from texbench.store import PACKAGE

_ROOT = PACKAGE / "shipped_files" if (PACKAGE / "shipped_files").is_dir() else PACKAGE.parent
CONFIGS = _ROOT / "configs"
PUBLISHED = _ROOT / "results" / "published"
