"""The limits of each model API. They come from the vendors' documents and from errors that bug reports quote."""

from __future__ import annotations

import sys
from typing import NamedTuple

UNLIMITED = sys.maxsize
MIB = 1 << 20
_PLAIN_CHARACTERS = "A-Za-z0-9_-"


class Api(NamedTuple):
    """The defaults are what every API demands. Lengths are in characters, and media is measured as base64."""

    name: str = "the API"
    # Whether the session only shows the protocol. A gateway or another vendor that speaks it may be more lenient.
    is_assumed: bool = False
    needs_call_ids: bool = True
    call_id_characters: str = ""  # the inside of a character class; empty if any character will do
    call_id_length: int = UNLIMITED
    call_id_prefix: str = "call_"  # not demanded, but usual, so a repair gives it to a new id
    item_id_length: int = UNLIMITED
    tool_name_characters: str = ""
    tool_name_length: int = UNLIMITED
    arguments_length: int = UNLIMITED
    argument_key_length: int = UNLIMITED
    text_length: int = UNLIMITED  # of one text part or one tool result
    image_bytes: int = UNLIMITED
    image_pixels: int = UNLIMITED  # of the longer side
    many_images: int = UNLIMITED  # with more images than this in a request, the next limit applies to each
    image_pixels_among_many: int = UNLIMITED
    counts_documents_as_images: bool = False  # towards `many_images`
    request_bytes: int = UNLIMITED

    def assumed(self) -> Api:
        return self._replace(is_assumed=True)


ANY_API = Api(is_assumed=True)
ANTHROPIC = Api(
    "Anthropic's API",
    call_id_characters=_PLAIN_CHARACTERS,
    call_id_prefix="toolu_",
    tool_name_length=200,
    image_bytes=10 * MIB,
    image_pixels=8000,
    many_images=20,
    image_pixels_among_many=2000,
    request_bytes=32 * MIB,
)
_CLAUDE_IN_A_CLOUD = ANTHROPIC._replace(image_bytes=5 * MIB, counts_documents_as_images=True)
BEDROCK = _CLAUDE_IN_A_CLOUD._replace(name="Bedrock", request_bytes=20 * MIB)
GOOGLE_CLOUD = _CLAUDE_IN_A_CLOUD._replace(name="Google Cloud", request_bytes=30 * MIB)
OPENAI_RESPONSES = Api(
    "OpenAI's API",
    call_id_length=64,
    item_id_length=64,
    tool_name_characters=_PLAIN_CHARACTERS,
    tool_name_length=128,
    arguments_length=MIB,
    argument_key_length=256,
    text_length=10 * MIB,
    image_bytes=20 * MIB,
)
GEMINI = Api("the Gemini API", needs_call_ids=False)


def host_of_claude(model: str, reply_id: str = "") -> Api:
    """The API that served a reply of Claude. Each cloud marks the ids of its replies, and names models its own way."""
    if reply_id.startswith("msg_bdrk_") or "anthropic.claude" in model or model.startswith("arn:aws"):
        return BEDROCK
    return GOOGLE_CLOUD if reply_id.startswith("msg_vrtx_") or "@" in model else ANTHROPIC
