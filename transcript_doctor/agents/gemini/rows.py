"""What tells one of Gemini CLI's records from another."""

from __future__ import annotations

import re

from ...values import Record

# A document on one line needs nothing special: it reads as a header that lists messages.
DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*\n\s*"sessionId"\s*:\s*"([^"]*)"\s*,\s*"projectHash"')


def is_header(record: Record) -> bool:
    return isinstance(record.get("projectHash"), str) and isinstance(record.get("sessionId"), str)
