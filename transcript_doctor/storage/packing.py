"""How compressed files are recognised. The decompressors are in `compressed.py`, which is slower to import."""

from __future__ import annotations

_MAGIC = {b"\x28\xb5\x2f\xfd": "zstd", b"\x1f\x8b\x08": "gzip"}
_PREFIXES = tuple(_MAGIC)
_SUFFIXES = (".zst", ".gz")


def compression_of(head: bytes) -> str:
    """The name of the compression with which a file that begins with these bytes was written; empty if none."""
    if not head.startswith(_PREFIXES):
        return ""
    return next(name for magic, name in _MAGIC.items() if head.startswith(magic))


def unpacked_name(path: str) -> str:
    """The path without the suffix that a compressor adds."""
    return path.rpartition(".")[0] if path.endswith(_SUFFIXES) else path
