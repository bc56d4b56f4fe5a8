"""Stream the records of a JSON lines file. Whatever does not parse is handed to `salvage`."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from io import BytesIO

from orjson import JSONDecodeError, loads

from ..values import Record
from . import salvage
from .salvage import BadLine, Row
from .source import BLOCK, Source

MAX_LINE = 64 << 20


def read_rows(
    source: Source, bad_lines: list[BadLine], is_row: Callable[[Record], bool], stop: int | None = None
) -> Iterator[Row]:
    """Yield every whole record and add the faults to `bad_lines`. Lines that begin past `stop` may go unread.

    `is_row` says whether an object that is found among fragments is a whole record, and not a part of a torn record.
    """
    line = 0
    # A record that an editor broke across lines is whole only when the unreadable lines are read together.
    # So consecutive unreadable lines are collected in a run; `run_line` is its first line, or 0 if there is no run.
    run_line = run_start = run_end = 0

    def close_run() -> Iterator[Row]:
        nonlocal run_line
        if run_line:
            first, run_line = run_line, 0
            yield from salvage.recover(first, run_start, source.read(run_start, run_end), bad_lines, is_row)

    for end, block_end, block in line_blocks(source, source.size if stop is None else min(stop, source.size)):
        if block is None:
            yield from close_run()
            line += 1
            bad_lines.append(BadLine(salvage.UNCHECKED, line, end, block_end, f"is longer than {MAX_LINE >> 20} MiB"))
            continue
        if block.isspace():
            line += block.count(b"\n", 0, block_end - end)
            continue
        for raw in BytesIO(block):
            start = end
            if start >= block_end:
                break
            end = start + len(raw)
            line += 1
            try:
                record = loads(raw)
            except JSONDecodeError:
                if raw.isspace():
                    continue
                record = salvage.parse_leniently(line, start, raw, bad_lines)
            if type(record) is dict:
                if not run_line:
                    yield line, start, raw, record, 0
                    continue
                if is_row(record) or not raw[:1].isspace():
                    yield from close_run()
                    yield line, start, raw, record, 0
                    continue
            if raw.startswith(b"{") or end - run_start > MAX_LINE:
                yield from close_run()
            if not run_line:
                run_line, run_start = line, start
            run_end = end
    yield from close_run()


def line_blocks(source: Source, stop: int) -> Iterator[tuple[int, int, bytes | None]]:
    """Yield the start, the end and the bytes of consecutive spans that each hold whole lines.

    The bytes may go on past the span's end. They are None for a line that is longer than `MAX_LINE`.
    """
    start = 0
    while start < stop and (block := source.read(start, start + BLOCK)):
        if start == 0 and block.startswith(BOM_UTF8):
            start = len(BOM_UTF8)
        elif whole := (len(block) if start + len(block) == source.size else block.rfind(b"\n") + 1):
            yield start, start + whole, block
            start += whole
        else:
            end = end_of_line(source, start + len(block))
            yield start, end, source.read(start, end) if end - start <= MAX_LINE else None
            start = end


def records_of_type(source: Source, type_: str) -> Iterator[tuple[int, int, int, Record]]:
    """The line, offset, size and value of each record that has this `type` and a line to itself."""
    for line, start, raw in _lines_holding(source, f'"{type_}"'.encode()):
        if (record := salvage.record_in(raw)).get("type") == type_:
            yield line, start, len(raw), record


def _lines_holding(source: Source, needle: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The number, the offset and the bytes of each line that holds the needle. No other line is looked at."""
    line = 1
    for start, end, block in line_blocks(source, source.size):
        if block is None:
            line += 1
            continue
        at, stop = 0, end - start
        while (found := block.find(needle, at, stop)) >= 0:
            begin = block.rfind(b"\n", 0, found) + 1
            line += block.count(b"\n", at, begin)
            at = block.find(b"\n", found, stop) + 1 or stop
            yield line, start + begin, block[begin:at]
            line += 1
        line += block.count(b"\n", at, stop)


def end_of_line(source: Source, offset: int) -> int:
    """The offset just after the first newline from `offset` on, or the end of the file if there is none."""
    for block in source.blocks(offset):
        if length := block.find(b"\n") + 1:
            return offset + length
        offset += len(block)
    return offset
