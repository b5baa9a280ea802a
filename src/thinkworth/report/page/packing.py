"""Compress data into text that a page can hold, and that can never end its element."""

import base64
import zlib

import msgspec


def pack(data: bytes) -> str:
    """``unpack`` in viewer/packed.js undoes this."""
    return base64.b64encode(zlib.compress(data)).decode()


def pack_json(value: object) -> str:
    return pack(msgspec.json.encode(value))
