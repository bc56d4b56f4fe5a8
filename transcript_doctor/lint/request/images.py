"""What an image in a request really is. No image is decoded: its type and its size are in its header."""

from __future__ import annotations

import binascii
import re
from io import BytesIO
from typing import NamedTuple

_HEADER = 1 << 12  # characters of base64
# The types that the APIs read, each with a pattern for its first bytes.
IMAGE_TYPES = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


class Image(NamedTuple):
    type: str = ""  # empty if the bytes are no image that an API reads
    pixels: int = 0  # of its longer side; 0 if unknown


def image_in(base64: str) -> Image:
    header = decoded(base64[:_HEADER])
    if not (type_ := next((name for name, opening in IMAGE_TYPES.items() if opening.match(header)), None)):
        return Image()
    return Image(type_, _longer_side(header) or _longer_side(decoded(base64)))  # In a JPEG, metadata may come first.


def decoded(base64: str) -> bytes:
    """The bytes of as much of the base64 as can be decoded."""
    encoded = base64.encode("ascii", "ignore")
    try:
        return binascii.a2b_base64(encoded + b"==")
    except binascii.Error:  # one character too many
        return binascii.a2b_base64(encoded + b"A==")


def _longer_side(image: bytes) -> int:
    import imagesize  # It takes longer to import than a small file takes to scan.

    return int(max(0, *imagesize.get(BytesIO(image), exif_rotation=False)))
