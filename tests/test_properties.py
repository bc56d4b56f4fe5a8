"""Seeded properties, over generated conversations and over arbitrary bytes. Set EXAMPLES to run more."""

import json
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import mkdtemp

import conversations
import jsonschema
from fuzz import check
from hypothesis import example, given
from hypothesis import strategies as st
from support import CASES, PLAIN, open_listing, run, write

from transcript_doctor import catalog, repair, scan
from transcript_doctor.storage import splice

seeds = st.integers(0, 2**32).map(Random)
SAMPLES = [case.original for case in CASES if len(case.original) < 1 << 20]
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 5) | st.sampled_from(["", "text", "user", 'a"{[,', "é\\"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id", "a b"]), inner),
    max_leaves=6,
)


def saved(data):
    return write(Path(mkdtemp(dir="."), "session.jsonl"), data)


def loaded(path, client):
    with open_listing(str(path), client, None) as listing:
        rows, transcript = listing.loss.resumed.rows, listing.analysis.session
        return set(conversations.MARKER.findall(b"".join(map(transcript.raw, rows)).decode()))


def clients(chat):
    return conversations.VERSIONS[conversations.VERSIONS.index(chat.version) :]


@given(seeds)
def test_a_healthy_conversation_has_no_finding_and_is_never_rewritten(random):
    chat = conversations.healthy(random)
    path = saved(chat.bytes())
    assert repair(path, strict=True, unsafe=True).files[0].findings == ()
    assert path.read_bytes() == chat.bytes()
    assert all(loaded(path, client) == set(chat.live) for client in clients(chat))


@given(seeds)
def test_a_safe_repair_of_one_fault_restores_the_true_history(random):
    chat = conversations.damaged(random, faults=1)
    path = saved(chat.bytes())
    result = repair(path)
    if result.ok:
        assert all(loaded(path, client) == set(chat.live) for client in clients(chat))
    else:  # a break just after a rewind, where the file cannot tell
        assert [(each.rule, each.fix) for each in result.files[0].findings] == [("dangling-parent", "unsafe")]


@given(seeds, st.integers(2, 4))
def test_a_safe_repair_of_many_faults_does_no_harm_and_can_be_undone(random, faults):
    chat = conversations.damaged(random, faults)
    path = saved(chat.bytes())
    before = {client: loaded(path, client) for client in clients(chat)}
    assert not repair(path).failures
    repaired = path.read_bytes()
    for client, had in before.items():
        has = loaded(path, client)
        assert had & set(chat.live) <= has
        assert has & chat.dead <= had
    repair(path)
    assert path.read_bytes() == repaired
    if repaired != chat.bytes():
        assert run("undo", path).exit_code == 0
        assert path.read_bytes() == chat.bytes()


@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 300), st.binary(max_size=12)), max_size=4),
)
@example(b"", [])
def test_spliced_bytes_never_raise(sample, splices):
    for fraction, length, junk in splices:
        at = int(fraction * len(sample))
        sample = sample[:at] + junk + sample[at + length :]
    check(sample)


@given(st.binary(max_size=200))
def test_arbitrary_bytes_never_raise_and_never_cost_a_message(junk):
    check(junk)
    path = saved(PLAIN + junk)
    assert not repair(path).failures
    assert path.read_bytes().startswith(PLAIN)


def paths_in(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from paths_in(value[key], (*path, key))


def replaced(value, path, new):
    for key in path[:-1]:
        value = value[key]
    if new is ...:
        del value[path[-1]]
    else:
        value[path[-1]] = new


@given(st.sampled_from(SAMPLES), st.data())
def test_a_field_of_any_type_never_raises(sample, data):
    lines = sample.split(b"\n")
    index = data.draw(st.integers(0, len(lines) - 1))
    with suppress(ValueError, RecursionError, IndexError):
        record = json.loads(lines[index])
        replaced(record, data.draw(st.sampled_from(list(paths_in(record)))), data.draw(json_values))
        lines[index] = json.dumps(record).encode()
    check(b"\n".join(lines))


def test_the_fast_reader_agrees_with_the_schema():
    """The reader asks jsonschema only about rows that look wrong, so it must see every way of being wrong."""
    validator = jsonschema.Draft202012Validator(catalog.schema("claude-code"))
    lines = PLAIN.splitlines()
    verdicts = set()
    for index in (2, 3, 4, 5):
        for path in list(paths_in(json.loads(lines[index])))[1:]:
            for new in (..., None, 1, "text", [], [1], {}):
                record = json.loads(lines[index])
                replaced(record, path, new)
                file = write(
                    "one.jsonl", b"\n".join([*lines[:index], json.dumps(record).encode(), *lines[index + 1 :]])
                )
                flagged = bool(scan(file, select=["invalid-record"]).files[0].findings)
                assert flagged != validator.is_valid(record), (path, new)
                verdicts.add(flagged)
    assert verdicts == {True, False}


@given(
    st.dictionaries(st.sampled_from(["a", "b", "é"]), json_values, min_size=1),
    json_values,
    st.sampled_from([None, 1]),
    st.data(),
)
def test_a_splice_changes_one_value_and_no_other_byte(record, new, indent, data):
    raw = json.dumps(record, indent=indent).encode()
    path = data.draw(st.sampled_from(list(paths_in(record))[1:]))
    span, edited = splice.locate(raw, path), splice.set_value(raw, path, new)
    assert edited.startswith(raw[: span.value_start]) and edited.endswith(raw[span.end :])
    replaced(record, path, new)
    assert json.loads(edited) == record
    replaced(record, path, ...)
    assert json.loads(splice.remove(raw, path[:-1], {path[-1]})) == record


def tangle(random):
    """A fixture with its rows linked, named, dated and ordered at random."""
    lines = random.choice(SAMPLES).splitlines(keepends=True)
    rows = [(index, json.loads(line)) for index, line in enumerate(lines) if is_record(line)]
    for _ in range(random.randint(1, 5) if rows else 0):
        (index, row), (_, other) = random.choice(rows), random.choice(rows)
        id, parent = ("uuid", "parentUuid") if "uuid" in other else ("id", "parentId")
        key, value = random.choice(
            [
                *[(parent, other.get(id))] * 3,
                (parent, random.choice([None, "gone"])),
                (id, other.get(id)),
                *((key, other.get(key)) for key in ("timestamp", "type", "message")),
                ("isSidechain", True),
            ]
        )
        row[key] = value
        lines[index] = conversations.dumps(row)
    for _ in range(random.randint(0, 2)):
        lines.insert(random.randint(0, len(lines)), lines.pop() if random.random() < 0.5 else random.choice(lines))
    return b"".join(lines)


def is_record(line):
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict)


@given(seeds)
def test_any_graph_is_handled(random):
    check(tangle(random))


def test_a_malformed_row_among_reused_ids_is_never_edited():
    """A crash that the fuzzer found, cut down: a link was to be rewritten in bytes that do not parse."""
    check(
        b'{"parentUuid":"d","type":"user","uuid":"a","message":{"content":"0"}}\n'
        b'{"parentUuid":null,"type":"user","uuid":"a","message":{"content":"1"}}\n'
        b'{"parentUuid":"c","type":"user","uuid":"b","message":{"content":[[["2"}}\n'
        b'{"parentUuid":"c","type":"user","uuid":"c","message":{"content":"3"}}\n'
    )
