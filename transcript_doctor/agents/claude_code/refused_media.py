"""Images and documents that the API refuses. No image is decoded: its size is in its header."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import NamedTuple

from ...core.blocks import as_json
from ...core.entry import Entry
from ...values import JsonPath, dig
from . import reasons
from .api_errors import ApiError, message_parts
from .clients import CONTENT
from .editor import BlockChange
from .parts import Part, note
from .reasons import Reason
from .session import ClaudeSession

MAX_IMAGE = 5 << 20  # characters of base64
MAX_REQUEST = 32 << 20
MAX_PIXELS = 8000
MAX_PIXELS_AMONG_MANY = 2000
MANY_IMAGES = 20

_ROOM = 2 << 20  # that a repair leaves in the request, for the system prompt, the tools and the next turns
_HEADER = 1 << 12  # characters of base64
_ENCRYPTED = re.compile(rb"/Encrypt\s*(?:\d+\s+\d+\s+R|<<)")
_OPENINGS = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


class Media(NamedTuple):
    """What is kept of an image or a document once its bytes have been looked at."""

    row: Entry
    path: JsonPath
    is_image: bool
    size: int  # in the request
    pixels: int = 0  # of its longer side; 0 if unknown
    refused_for: Reason | None = None  # whatever else is sent
    true_type: str = ""  # if it claims another


def examine(part: Part) -> Media | None:
    """None unless the block holds an image or a document as base64."""
    data = dig(part.block, "source", "data")
    if (
        part.type not in ("image", "document")
        or dig(part.block, "source", "type") != "base64"
        or not isinstance(data, str)
    ):
        return None
    media = Media(part.row, part.path, part.type == "image", len(data))
    if not media.is_image:
        claims_pdf = dig(part.block, "source", "media_type") == "application/pdf"
        return media._replace(refused_for=_pdf_problem(_decoded(data)) if claims_pdf else None)
    if media.size > MAX_IMAGE:
        return media._replace(refused_for=reasons.IMAGE_BYTES)
    header = _decoded(data[:_HEADER])
    if not (type_ := next((name for name, opening in _OPENINGS.items() if opening.match(header)), None)):
        return media._replace(refused_for=reasons.NOT_AN_IMAGE)
    pixels = _longer_side(header) or _longer_side(_decoded(data))  # in a JPEG, metadata may come first
    return media._replace(
        pixels=pixels,
        refused_for=reasons.IMAGE_PIXELS if pixels > MAX_PIXELS else None,
        true_type="" if type_ == dig(part.block, "source", "media_type") else type_,
    )


def _decoded(data: str) -> bytes:
    """As much as can be decoded."""
    encoded = data.encode("ascii", "ignore")
    try:
        return binascii.a2b_base64(encoded + b"==")
    except binascii.Error:  # one character too many
        return binascii.a2b_base64(encoded + b"A==")


def _longer_side(image: bytes) -> int:
    import imagesize  # it takes longer to import than a small file takes to scan

    return int(max(0, *imagesize.get(BytesIO(image), exif_rotation=False)))


def _pdf_problem(pdf: bytes) -> Reason | None:
    if b"%PDF" not in pdf[:1024]:
        return reasons.NOT_A_PDF
    return reasons.ENCRYPTED_PDF if _ENCRYPTED.search(pdf) else None


def in_request(session: ClaudeSession, sent: Sequence[Entry], all_media: list[Media]) -> Iterator[BlockChange]:
    """Each limit is applied to what the ones before it leave, so that no more goes than must."""
    yield from (_removal(media.refused_for, media) for media in all_media if media.refused_for)
    left = [media for media in all_media if not media.refused_for]
    if sum(media.is_image for media in left) > MANY_IMAGES:
        large = (media for media in left if media.pixels > MAX_PIXELS_AMONG_MANY)
        yield from (_removal(reasons.IMAGE_PIXELS_AMONG_MANY, media) for media in large)
        left = [media for media in left if media.pixels <= MAX_PIXELS_AMONG_MANY]
    excess = _excess(session, sent, all_media, left)
    for media in left:
        if excess > 0:
            excess -= media.size
            yield _removal(reasons.REQUEST_BYTES, media)
        elif media.true_type:
            path, step = (*media.path, "source", "media_type"), "give the image its true type"
            yield BlockChange(reasons.WRONG_IMAGE_TYPE, media.row, path, media.true_type, step, safe=True)


def _excess(session: ClaudeSession, sent: Sequence[Entry], all_media: list[Media], left: list[Media]) -> int:
    """How many bytes must go. Only media can fill a request: that much text would outgrow any context window."""
    size = sum(media.size for media in left)
    if size < MAX_REQUEST // 2:
        return 0
    contents = sum(len(as_json(dig(session.record(row), *CONTENT))) for row in sent)
    size += contents - sum(media.size for media in all_media)
    return size - MAX_REQUEST + _ROOM if size > MAX_REQUEST else 0


def named_media(session: ClaudeSession, sent: Sequence[Entry], error: ApiError) -> Iterator[BlockChange]:
    """Damage past the header. The client adds blocks to the user's messages, so only the message's number helps."""
    named = error.block
    if named and re.search("Could not process image|PDF specified", named.complaint):
        found = list(filter(None, map(examine, message_parts(session, sent, named.message))))
        if len(found) == 1:
            yield _removal(reasons.NOT_AN_IMAGE if found[0].is_image else reasons.NOT_A_PDF, found[0])


def _removal(reason: Reason, media: Media) -> BlockChange:
    what, step = ("An image", "the image") if media.is_image else ("A document", "the document")
    return BlockChange(reason, media.row, media.path, note(what), f"replace {step} with a note", safe=False)
