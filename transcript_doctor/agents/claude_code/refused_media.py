"""Images and documents that the API refuses. No image is decoded: its size is in its header."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...adapter.apis import Api
from ...core.entry import Entry
from ...lint.request.images import decoded, image_in
from ...lint.request.sizes import surplus_media
from ...values import JsonPath, dig
from . import reasons
from .api_errors import ApiError, message_parts
from .editor import BlockChange
from .parts import Part, note
from .reasons import Reason
from .session import ClaudeSession

_ENCRYPTED = re.compile(rb"/Encrypt\s*(?:\d+\s+\d+\s+R|<<)")


class Media(NamedTuple):
    """What is kept of an image or a document once its bytes have been looked at."""

    row: Entry
    path: JsonPath
    is_image: bool
    size: int  # in the request
    pixels: int = 0  # of its longer side; 0 if unknown
    refused_for: Reason | None = None  # a reason that holds whatever else the request contains
    true_type: str = ""  # set if the block claims another type


def examine(part: Part, api: Api) -> Media | None:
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
        return media._replace(refused_for=_pdf_problem(decoded(data)) if claims_pdf else None)
    if media.size > api.image_bytes:
        return media._replace(refused_for=reasons.IMAGE_BYTES)
    type_, pixels = image_in(data)
    if not type_:
        return media._replace(refused_for=reasons.NOT_AN_IMAGE)
    return media._replace(
        pixels=pixels,
        refused_for=reasons.IMAGE_PIXELS if pixels > api.image_pixels else None,
        true_type="" if type_ == dig(part.block, "source", "media_type") else type_,
    )


def _pdf_problem(pdf: bytes) -> Reason | None:
    if b"%PDF" not in pdf[:1024]:
        return reasons.NOT_A_PDF
    return reasons.ENCRYPTED_PDF if _ENCRYPTED.search(pdf) else None


def in_request(
    session: ClaudeSession, sent: Sequence[Entry], all_media: list[Media], api: Api
) -> Iterator[BlockChange]:
    """Each limit is applied to the media that the earlier limits leave, so that as little as possible is removed."""
    yield from (_removal(media.refused_for, media) for media in all_media if media.refused_for)
    left = [media for media in all_media if not media.refused_for]
    if sum(media.is_image or api.counts_documents_as_images for media in left) > api.many_images:
        large = (media for media in left if media.pixels > api.image_pixels_among_many)
        yield from (_removal(reasons.IMAGE_PIXELS_AMONG_MANY, media) for media in large)
        left = [media for media in left if media.pixels <= api.image_pixels_among_many]
    sizes = [media.size for media in left]
    surplus = surplus_media(session, sent, sizes, sum(media.size for media in all_media) - sum(sizes), api)
    for at, media in enumerate(left):
        if at < surplus:
            yield _removal(reasons.request_too_large_for(api), media)
        elif media.true_type:
            path, step = (*media.path, "source", "media_type"), "give the image its true type"
            yield BlockChange(reasons.WRONG_IMAGE_TYPE, media.row, path, media.true_type, step, safe=True)


def named_media(session: ClaudeSession, sent: Sequence[Entry], error: ApiError, api: Api) -> Iterator[BlockChange]:
    """The image or document that the error names, whose damage lies past its header.

    The client adds blocks to the user's messages, so the error's block number is of no use, only its message number.
    """
    named = error.block
    if named and re.search("Could not process image|PDF specified", named.complaint):
        found = [media for part in message_parts(session, sent, named.message) if (media := examine(part, api))]
        if len(found) == 1:
            yield _removal(reasons.NOT_AN_IMAGE if found[0].is_image else reasons.NOT_A_PDF, found[0])


def _removal(reason: Reason, media: Media) -> BlockChange:
    what, step = ("An image", "the image") if media.is_image else ("A document", "the document")
    return BlockChange(reason, media.row, media.path, note(what), f"replace {step} with a note", safe=False)
