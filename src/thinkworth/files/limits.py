"""How large a file's parts may be. Each limit is far above what real files need."""

from thinkworth.errors import ThinkworthError

MB = 1 << 20
MAX_IN_A_ROW = 128 * MB
"""256 replies of 100 KB in one row come to 25 MB."""
MAX_IN_A_DOCUMENT = 1024 * MB
"""For one JSON object that holds the rows, and so has to be read whole."""
MAX_JSON_COMMAS, MAX_PYTHON_COMMAS = 4_000_000, 500_000
"""For a list that a table's cell holds as text. Python's parser takes about 1 KB for each item."""
FREE_EXPANSION, MAX_EXPANSION = 256 * MB, 200
"""A file may unpack to this size, or to this multiple of its own. Real ones grow 4 to 20 times."""
FREE_OBJECTS, MIN_OBJECT_LENGTH = 4_000_000, 16
"""JSON may hold this many objects, or one for so many characters. Real ones take over 20."""


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise ThinkworthError(
            f"{name} expands past the limit of {FREE_EXPANSION // MB} MB or {MAX_EXPANSION} "
            "times its size, whichever is more; if it is sound, pass its rows uncompressed"
        )


def check_objects(place: str, json_text: str) -> None:
    """Refuse a heap of tiny objects, since ``{}`` takes a hundred bytes in memory."""
    if len(json_text) > 2 * FREE_OBJECTS:
        objects = json_text.count("{") + json_text.count("[")
        if objects > max(FREE_OBJECTS, len(json_text) // MIN_OBJECT_LENGTH):
            raise ThinkworthError(
                f"{place} holds more than the limit of {FREE_OBJECTS:,} objects and lists, or one "
                f"for every {MIN_OBJECT_LENGTH} characters, whichever is more"
            )


def check_row(place: str, size: int) -> None:
    if size > MAX_IN_A_ROW:
        raise ThinkworthError(f"{place} is larger than the limit of {MAX_IN_A_ROW // MB} MB a row")
