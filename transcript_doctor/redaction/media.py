"""Stand-ins for images and documents: a bare header with the original's type and size in pixels."""

from __future__ import annotations

import binascii
import re
import struct
from base64 import b64decode, b64encode
from io import BytesIO

import imagesize


def stand_in(encoded: str) -> str | None:
    """The stand-in for base64 data; None if the data is no image or PDF.

    The result is base64 with no `=` at its end, so the caller can lengthen it by adding `A`s.
    """
    try:
        data = b64decode(encoded + "==")
    except (binascii.Error, ValueError):
        return None
    header = _document(data) or _image(data)
    return b64encode(header + bytes(-len(header) % 3)).decode() if header else None


def _document(data: bytes) -> bytes:
    if b"%PDF" not in data[:1024]:
        return b""
    return b"%PDF-1.4\n/Encrypt <<>>\n" if re.search(rb"/Encrypt\s*[\d<]", data) else b"%PDF-1.4\n"


def _image(data: bytes) -> bytes:
    if not data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF")):
        return b""
    width, height = (min(max(int(side), 1), 0xFFFF) for side in imagesize.get(BytesIO(data), exif_rotation=False))
    if data.startswith(b"\x89PNG"):
        return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII5B", 13, b"IHDR", width, height, 8, 0, 0, 0, 0) + bytes(4)
    if data.startswith(b"GIF8"):
        return b"GIF89a" + struct.pack("<HH", width, height) + bytes(22)
    if data.startswith(b"RIFF"):
        sides = b"".join((side - 1).to_bytes(3, "little") for side in (width, height))
        return b"RIFF\x16\0\0\0WEBPVP8X\n\0\0\0" + bytes(4) + sides + bytes(2) if data[8:12] == b"WEBP" else b""
    return b"\xff\xd8\xff\xc0" + struct.pack(">HBHH", 17, 8, height, width) + bytes(21)
