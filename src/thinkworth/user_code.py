"""Import the strategy or the scorer that a user names as ``module:name``."""

import pkgutil
import re
import sys
from pathlib import Path

from thinkworth.errors import ThinkworthError

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def is_import_path(text: str) -> bool:
    return _IMPORT_PATH.fullmatch(text) is not None


def import_object(path: str) -> object:
    """Look among the installed modules, and then in the working directory.

    Call this only with what the user typed, and never with a name that a folder holds.
    """
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.append(directory)
    module, _, name = path.partition(":")
    try:
        return pkgutil.resolve_name(f"{module.removesuffix('.py')}:{name}")
    except (ImportError, AttributeError) as error:
        raise ThinkworthError(f"cannot import {path}: {error}") from error
