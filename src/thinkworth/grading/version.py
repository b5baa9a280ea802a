"""Identify this version of the grader, so that cached verdicts never outlive a change to it."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_SOURCES = ("grading/**/*.py", "scorers/*.py", "thinking/*.py", "records.py")


@cache
def grader_version() -> str:
    """Return a digest of all the code that a verdict depends on."""
    files = sorted(path for pattern in _SOURCES for path in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
