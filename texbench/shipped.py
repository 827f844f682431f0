"""The example configs and the papers' numbers, which a wheel carries and a checkout has at its top."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "shipped_files" if (_PACKAGE / "shipped_files").is_dir() else _PACKAGE.parent
CONFIGS = _ROOT / "configs"
EXPECTED = _ROOT / "results" / "expected"
PUBLISHED = _ROOT / "results" / "published"
