"""How large a file's parts may be. Each limit is far above what real files need."""

from thinkworth.records import ThinkworthError

MB = 1 << 20
MAX_IN_A_ROW = 128 * MB
"""256 replies of 100 KB in one row come to 25 MB."""
MAX_IN_A_DOCUMENT = 1024 * MB
"""For JSON that has to be read whole."""
FREE_EXPANSION, MAX_EXPANSION = 256 * MB, 200
"""Real replies shrink by a factor of 4 to 20."""
FREE_OBJECTS, LEAST_IN_AN_OBJECT = 4_000_000, 16
"""A token with its log-probability and bytes takes over 20 characters for each."""


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise ThinkworthError(
            f"{name} expands past the limit of {FREE_EXPANSION // MB} MB or {MAX_EXPANSION} "
            "times its size, whichever is more; if it is sound, pass its rows uncompressed"
        )


def check_objects(place: str, json_text: str) -> None:
    """An object of two bytes takes a hundred in memory. Brackets in strings count too."""
    if len(json_text) > 2 * FREE_OBJECTS:
        objects = json_text.count("{") + json_text.count("[")
        if objects > max(FREE_OBJECTS, len(json_text) // LEAST_IN_AN_OBJECT):
            raise ThinkworthError(
                f"{place} holds more than the limit of {FREE_OBJECTS:,} objects and lists, or one "
                f"for every {LEAST_IN_AN_OBJECT} characters, whichever is more"
            )


def check_row(place: str, size: int) -> None:
    if size > MAX_IN_A_ROW:
        raise ThinkworthError(f"{place} is larger than the limit of {MAX_IN_A_ROW // MB} MB a row")
