"""What OpenCode sends as it is stored, although an API refuses it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...analysis.loss import Analysis
from ...core.blocks import Block
from ...core.entry import Entry
from ...core.fix import Fix
from ...lint.request.breaches import removal_note
from ...lint.request.causes import Cause
from ...lint.request.checks import OVERSIZED_IMAGE, oversized_content
from ...lint.request.images import IMAGE_TYPES, Image, image_in
from ...lint.request.view import Request
from ...lint.rule import Check, Fault, error_if
from ...lint.shared import EMPTY_TEXT, REPEATED_TOOL_ID, UNREADABLE_MEDIA
from ...values import string, value_at
from .content import note
from .editor import OpenCodeEditor
from .loader import OpenCodeLoader
from .requests import goes_to_claude
from .session import HAS_BLANK_TEXT, HAS_MEDIA, OpenCodeSession


def _sent_images(analysis: Analysis) -> list[tuple[Entry, Block, Image]]:
    session, found = analysis.session, []
    for row in (row for row in analysis.history.rows if row.flags & HAS_MEDIA):
        record = session.record(row)
        for block in session.agent.blocks(record):
            if block.kind == "media" and block.name in IMAGE_TYPES:
                data = string(value_at(record, block.path))
                label, _, encoded = data.partition(",")
                if block.path[-1] == "data" or (label.startswith("data:") and label.endswith(";base64")):
                    found.append((row, block, image_in(data if block.path[-1] == "data" else encoded)))
    return found


def _removal(session: OpenCodeSession, row: Entry, block: Block) -> Fix:
    change = {block.path: note(removal_note("An image"))}
    return Fix(False, OpenCodeEditor(session).set_values(row, change, "replace the image with a note"), rewrites=[row])


@UNREADABLE_MEDIA.check(OpenCodeSession)
def unreadable_images(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    for row, block, image in analysis.once(_sent_images):
        if not image.type:
            message = "this image's bytes are no image that the API reads, and OpenCode sends it on every turn"
            yield Fault("error", row.line, message, _removal(session, row, block))
        # For a prompt's own image, the client takes the type from the bytes.
        elif image.type != block.name and block.role == "tool" and goes_to_claude(session, analysis.history.chain):
            change = {(*block.path[:-1], "mime"): image.type}
            edits = OpenCodeEditor(session).set_values(row, change, "give the image its true type")
            yield Fault("error", row.line, "this image is not of the type that it claims", Fix(True, edits))


@OVERSIZED_IMAGE.check(OpenCodeSession)
def oversized_images(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    """The general check knows an image's size in bytes. This one adds its size in pixels."""
    yield from oversized_content(OVERSIZED_IMAGE, session, analysis)
    if not (images := analysis.once(_sent_images)) or not (api := analysis.once(Request).api):
        return
    limit = api.image_pixels_among_many if len(images) > api.many_images else api.image_pixels
    for row, block, image in images:
        if image.pixels > limit:
            message = f"this image has a side of over {limit:,} pixels, and OpenCode sends it on every turn"
            yield Fault("error", row.line, message, _removal(session, row, block))


@EMPTY_TEXT.check(OpenCodeSession)
def blank_texts(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    if not any(row.flags & HAS_BLANK_TEXT for row in session.entries):
        return
    chain = analysis.history.chain
    if goes_to_claude(session, chain):
        for row in OpenCodeLoader(session).loaded(chain, session.summaries):
            if row.flags & HAS_BLANK_TEXT:
                message = "this message has a text of only white space, which OpenCode sends and the API refuses"
                yield Fault("error", row.line, message, way_out=["rescue"])


@REPEATED_TOOL_ID.check(OpenCodeSession)
def repeated_call_ids(session: OpenCodeSession, analysis: Analysis) -> Iterator[Fault]:
    """Other APIs take an id again in a later turn, and some models number their calls afresh in each."""
    seen: set[str] = set()
    for row in analysis.history.rows:
        for id in row.tools:
            if id in seen:
                if goes_to_claude(session, analysis.history.chain):
                    request = analysis.once(Request)
                    is_sure = request.last_refusal(Cause.CONTENT) or (request.api and not request.api.is_assumed)
                    message = "this tool call has the id of an earlier one; OpenCode sends both, and the API refuses"
                    yield Fault(error_if(is_sure), row.line, message, way_out=["rescue"])
                return
            seen.add(id)


CHECKS: list[Check[Any]] = [unreadable_images, oversized_images, blank_texts, repeated_call_ids]
