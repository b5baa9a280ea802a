"""The viewer's styles and scripts, and the chart library, ready to stand inside a page."""

import base64
import contextlib
import json
import zlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from thinkworth.files.storage import cache_dir, write_atomically

_VIEWER = files("thinkworth.report.page") / "viewer"


def pack(data: bytes) -> str:
    """Compress data into text that can never end its element. viewer/packed.js undoes this."""
    return base64.b64encode(zlib.compress(data)).decode()


def viewer_file(name: str) -> str:
    return (_VIEWER / name).read_text("utf-8")


def styles() -> str:
    return "\n".join(map(viewer_file, _names(".css")))


def import_map() -> str:
    """Return a map by which the scripts import each other as ``viewer/NAME.js``, with no files."""
    modules = {}
    for name in _names(".js"):
        code = f"{viewer_file(name)}\n//# sourceURL=viewer/{name}".encode()
        modules[f"viewer/{name}"] = f"data:text/javascript;base64,{base64.b64encode(code).decode()}"
    return json.dumps({"imports": modules})


@cache
def packed_vega() -> str:
    """Return Vega, Vega-Lite and Vega-Embed. Bundling them takes seconds, so the result is kept."""
    kept = cache_dir() / f"vega-{version('vl-convert-python')}.txt"
    if kept.is_file():
        return kept.read_text("ascii")
    import vl_convert

    packed = pack(vl_convert.javascript_bundle().encode())  # type: ignore[call-arg]
    with contextlib.suppress(OSError):  # A page must not need a writable cache.
        write_atomically(kept, packed.encode())
    return packed


def _names(suffix: str) -> list[str]:
    return sorted(file.name for file in _VIEWER.iterdir() if file.name.endswith(suffix))
