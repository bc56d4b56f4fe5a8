"""Content that the API refuses: what is reported, for which releases, and what repair leaves."""

import json
import struct
from typing import NamedTuple

import pytest
from claude_rows import (
    api_error,
    call,
    compaction,
    id_of,
    loaded,
    media,
    png,
    reply,
    result,
    row,
    saved,
    system,
    text,
    tool_use,
    turns,
    user,
)
from support import findings, report, run, spawn

OTHER = "other-model"
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tax rate"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
PLAIN = {"type": "tool_result", "tool_use_id": "call_1", "content": "It shows a receipt"}
PDF = b"%PDF-1.7\n1 0 obj<<>>endobj\n"
STUCK = "2.1.81 and later fails on every turn"


def thinking(**fields):
    return {"type": "thinking", "thinking": "The coupon comes first", **fields}


def jpeg(width, height):
    """Its size stands behind 20 kB of metadata."""
    frame = b"\xff\xc0" + struct.pack(">HBHHB", 11, 8, height, width, 1) + b"\x01\x11\x00"
    return b"\xff\xd8\xff\xe2" + struct.pack(">H", 20002) + bytes(20000) + frame + b"\xff\xd9"


def session(*rows):
    """The rows go on from a prompt numbered 1, and a turn with Claude follows them."""
    last = int(rows[-1]["uuid"][:8])
    return [user(1, None), *rows, *turns(last + 1, last + 2)]


def asked_with(*blocks):
    return session(reply(2, 1), user(3, 2, [text("See this"), *blocks]), reply(4, 3))


def called(**fields):
    return session(reply(2, 1, tool_use(2, **fields)), result(3, 2, id=fields.get("id")), reply(4, 3))


def searched(*between):
    return session(
        reply(2, 1, thinking(signature="c2ln")), reply(3, 2, SEARCH, of=2), *between, reply(9, 4, FOUND, of=2)
    )


def refused(rows, words, **fields):
    last = int(rows[-1]["uuid"][:8])
    return [*rows, user(last + 1, last), api_error(last + 2, last + 1, words, **fields)]


def listing(*names):
    references = [{"type": "tool_reference", "tool_name": name} for name in names]
    content = {"type": "tool_search_tool_search_result", "tool_references": references}
    found = {"type": "tool_search_tool_result", "tool_use_id": "srvtoolu_1", "content": content}
    return session(reply(2, 1, SEARCH), reply(3, 2, found, of=2))


def until(last, first, outcome="copes with it"):
    return f"2.1.81 to {last} fails on every turn, {first} and later {outcome}"


class Refused(NamedTuple):
    rows: list
    finding: str
    outcomes: str
    gone: str = ""
    kept: str = ""


BAD_MEDIA = until("2.1.141", "2.1.142", "is refused once and retries without it")
GONE_TOOL = "Tool reference 'refund' not found in available tools"
ATTACHMENT = row(4, 3, "attachment", attachment={"type": "date_change", "newDate": "2026-05-05"})
REFUSED = {
    "blank prompt": Refused(
        session(reply(2, 1), user(3, 2, " \n"), reply(4, 3)), "3 empty-text unsafe", STUCK, kept="[empty message]"
    ),
    "blank prompt before another": Refused(
        session(reply(2, 1), user(3, 2, " ")), "3 empty-text unsafe", until("2.1.150", "2.1.152")
    ),
    "no tool name": Refused(called(name=""), "2 malformed-block safe", STUCK, kept='"name":"tool"'),
    "no blocks": Refused(
        session(reply(2, 1), user(3, 2, []), reply(4, 3)), "3 empty-text unsafe", until("2.1.257", "2.1.258")
    ),
    "blank block": Refused(asked_with(text("\t")), "3 empty-text safe", until("2.1.150", "2.1.152"), "\\t", "See this"),
    "empty reply text": Refused(
        session(reply(2, 1, text("")), reply(3, 2, of=2)),
        "2 empty-text safe",
        "2.1.81 to 2.1.110 copes with it, 2.1.111 to 2.1.276 fails on every turn, 2.1.277 and later copes with it",
    ),
    "no signature": Refused(
        session(reply(2, 1, thinking(), text("Yes"))),
        "2 unsigned-thinking unsafe",
        until("2.1.181", "2.1.182", "is refused once and retries without it"),
        "coupon",
        "Thinking was removed",
    ),
    "another model's signature": Refused(
        session(reply(2, 1, thinking(signature="abc"), text("Yes"), model=OTHER)),
        "2 unsigned-thinking unsafe",
        until("2.1.150", "2.1.152"),
        "coupon",
    ),
    "a signature that the error names": Refused(
        refused(
            session(
                reply(2, 1, thinking(signature="good"), text("A")),
                user(3, 2),
                reply(4, 3, thinking(signature="bad"), text("B")),
            ),
            "messages.3.content.0: Invalid `signature` in `thinking` block",
        ),
        "4 unsigned-thinking unsafe",
        until("2.1.168", "2.1.169", "is refused once and retries without it"),
        '"bad"',
        '"good"',
    ),
    "unknown keys": Refused(
        asked_with(text("More", origin="web", citations=[])), "3 malformed-block safe", STUCK, "origin", "citations"
    ),
    "a key that the error names": Refused(
        refused(called(vendor="x"), "messages.1.content.0.tool_use.vendor: Extra inputs are not permitted"),
        "2 malformed-block safe",
        STUCK,
        '"vendor"',
    ),
    "tool id": Refused(called(id="functions.Bash:7"), "2 malformed-block safe", STUCK, "functions", "Output 3"),
    "tool name": Refused(called(name="n" * 201), "2 malformed-block unsafe", until("2.1.280", "2.1.281"), "n" * 65),
    "tool input": Refused(
        called(input="ls \ud83d\ude00"), "2 malformed-block safe", until("2.1.332", "2.1.337"), kept='{"input":"ls'
    ),
    "foreign server call": Refused(
        session(reply(2, 1, {**SEARCH, "id": "call_1"}), reply(3, 2, {**FOUND, "tool_use_id": "call_1"}, of=2)),
        "2 malformed-block unsafe",
        STUCK,
        "call_1",
    ),
    "foreign server call, plain result": Refused(
        session(reply(2, 1, {**SEARCH, "id": "call_1"}, PLAIN, text("A receipt"))),
        "2 malformed-block unsafe",
        until("2.1.273", "2.1.274"),
        "call_1",
        "A receipt",
    ),
    "server result alone": Refused(session(reply(2, 1, FOUND)), "2 orphaned-server-result unsafe", STUCK, "srvtoolu"),
    "command inside a search": Refused(
        searched(user(4, 3, "<command-name>/mcp</command-name>")), "4 split-server-call safe", STUCK, kept="/mcp"
    ),
    "prompt inside a search": Refused(searched(user(4, 3)), "4 split-server-call unsafe", STUCK, kept="Question 4"),
    "attachment inside a refused search": Refused(
        refused(searched(ATTACHMENT), "messages.3.content.0: unexpected `tool_use_id`"),
        "4 split-server-call safe",
        until("2.1.280", "2.1.281"),
    ),
    "result beside its call": Refused(
        session(reply(2, 1), reply(3, 2, SEARCH, of=2), reply(4, 2, FOUND, of=2)),
        "4 split-server-call safe",
        until("2.1.260", "2.1.261"),
    ),
    "removed tool": Refused(
        refused(listing("refund", "lookup"), GONE_TOOL), "3 stale-tool-reference unsafe", STUCK, '"refund"', '"lookup"'
    ),
    "removed tool, found by the client": Refused(
        refused(
            session(call(2, 1), result(3, 2, [{"type": "tool_reference", "tool_name": "refund"}]), reply(4, 3)),
            "see the details",
            apiErrorParams={"server_message": GONE_TOOL},
        ),
        "3 stale-tool-reference unsafe",
        STUCK,
        '"refund"',
        "A tool reference was removed",
    ),
    "bytes": Refused(
        asked_with(media(png(4, 4, 4 << 20))),
        "3 oversized-image unsafe",
        until("2.1.170", "2.1.172", "fails once and then recovers"),
    ),
    "pixels": Refused(asked_with(media(png(8001, 1))), "3 oversized-image unsafe", BAD_MEDIA, "base64"),
    "pixels of a JPEG": Refused(asked_with(media(jpeg(10, 9000), "image/jpeg")), "3 oversized-image unsafe", BAD_MEDIA),
    "pixels among many": Refused(
        asked_with(media(png(2001, 1)), *[media(png(2000, 1))] * 20),
        "3 oversized-image unsafe",
        BAD_MEDIA,
        media(png(2001, 1))["source"]["data"],
        media(png(2000, 1))["source"]["data"],
    ),
    "no image": Refused(asked_with(media(b"<html>")), "3 unreadable-media unsafe", BAD_MEDIA, kept="An image was"),
    "another type": Refused(asked_with(media(png(4, 4), "image/jpeg")), "3 unreadable-media safe", BAD_MEDIA, "jpeg"),
    "an image that the error names": Refused(
        refused(asked_with(media(png(4, 4))), "messages.2.content.3.image: Could not process image"),
        "3 unreadable-media unsafe",
        BAD_MEDIA,
    ),
    "no PDF": Refused(asked_with(media(b"<html>", "application/pdf")), "3 unreadable-media unsafe", BAD_MEDIA),
    "encrypted PDF": Refused(
        asked_with(media(PDF + b"trailer<</Encrypt 4 0 R>>", "application/pdf")), "3 unreadable-media unsafe", BAD_MEDIA
    ),
}

ELSEWHERE = [
    user(1, None),
    reply(2, 1, thinking(), tool_use(2, id="functions.Bash:0"), model=OTHER),
    result(3, 2, id="functions.Bash:0"),
    reply(4, 3, model=OTHER),
]
QUIET = {
    "another provider throughout": ELSEWHERE,
    "refused for something else": refused(ELSEWHERE, "Your credit balance is too low"),
    "a discarded branch": [user(1, None), reply(2, 1), user(3, 2, " "), reply(4, 3), user(5, 2), reply(6, 5)],
    "before a compaction": [*asked_with(media(b"<html>")), *compaction(7), *turns(9, 10)],
    "whitespace in a reply": session(reply(2, 1, text("\n\n")), reply(3, 2, of=2)),
    "no blocks, before another prompt": session(reply(2, 1), user(3, 2, [])),
    "a name at the limit": called(name="n" * 200),
    "a whole search": searched(system(4, 3)),
    "an attachment inside a search": searched(ATTACHMENT),
    "a tool's turn inside a search": searched(
        call(5, 3, of=2), result(6, 5), user(4, 6, "<system-reminder>Be brief</system-reminder>", isMeta=True)
    ),
    "a server call with no result": session(reply(2, 1, {**SEARCH, "id": "call_1"}, text("Yes"))),
    "a tool that came back": [*refused(listing("refund"), GONE_TOOL), *turns(8, 9)],
    "an error about another tool": refused(listing("lookup"), GONE_TOOL),
    "twenty images": asked_with(*[media(png(8000, 1))] * 20),
    "an image by address": asked_with({"type": "image", "source": {"type": "url", "url": "https://example.com/a"}}),
    "a PDF about encryption": asked_with(media(PDF + b"(the /Encrypt key)", "application/pdf")),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_content_is_reported_and_repaired(name):
    case = REFUSED[name]
    path = saved(case.rows)
    (finding,) = report("scan", path)["files"][0]["findings"]
    assert f"{finding['line']} {finding['rule']} {finding['fix']}" == case.finding
    assert finding["severity"] == "error" and finding["message"].endswith(f"; Claude Code {case.outcomes}")

    assert run("repair", *(["--unsafe"] if finding["fix"] == "unsafe" else []), path).exit_code == 0
    assert findings(path) == []
    assert case.kept in path.read_text("utf-8") and not (case.gone and case.gone in path.read_text("utf-8"))
    assert len(loaded(path, "2.1.146")) >= len(case.rows) - 2


@pytest.mark.parametrize("name", QUIET)
def test_a_near_miss_is_quiet(name):
    assert findings(saved(QUIET[name])) == []


def test_another_providers_session_is_judged_once_it_goes_on_with_claude_or_is_refused():
    expected = ["2 error malformed-block safe-fix", "2 error unsigned-thinking unsafe-fix"]
    assert findings(saved([*ELSEWHERE, *turns(5, 6)])) == expected
    assert findings(saved(refused(ELSEWHERE, "messages.1.content.0.thinking.signature: Field required"))) == expected


def test_another_provider_may_number_its_calls_afresh():
    again = [
        user(5, 4),
        reply(6, 5, tool_use(6, id="functions.Bash:0"), model=OTHER),
        result(7, 6, id="functions.Bash:0"),
    ]
    assert findings(saved([*ELSEWHERE, *again, reply(8, 7, model=OTHER)])) == ["6 warning repeated-tool-id safe-fix"]


def test_only_releases_from_the_writer_on_count():
    assert findings(saved(REFUSED["tool name"].rows, "2.1.280")) == ["2 error malformed-block unsafe-fix"]
    assert findings(saved(REFUSED["tool name"].rows, "2.1.281")) == ["2 warning malformed-block unsafe-fix"]
    assert findings(saved(REFUSED["another model's signature"].rows, "2.1.152")) == []
    assert findings(saved(REFUSED["another model's signature"].rows), "--client", "2.1.152") == []


@pytest.mark.parametrize(
    ("name", "mark", "last_without", "first"),
    [
        ("pixels", api_error(7, 6, "An image was removed", apiError="media_removed"), "2.1.170", "2.1.172"),
        ("no signature", row(7, 4, "attachment", attachment={"type": "thinking_stripped"}), "2.1.258", "2.1.259"),
    ],
)
def test_what_the_client_remembers_to_leave_out_is_no_fault(name, mark, last_without, first):
    rows = [*REFUSED[name].rows, mark, *turns(8, 9)]
    assert findings(saved(rows, first)) == []
    assert len(findings(saved(rows, last_without))) == 1


def test_a_request_over_the_limit_loses_its_oldest_images_and_no_more():
    images = [media(png(n + 1, 1, 3 << 20)) for n in range(9)]
    path = saved(session(reply(2, 1), user(3, 2, images[:1]), reply(4, 3), user(5, 4, images[1:]), reply(6, 5)))
    assert findings(path) == ["3 error oversized-request unsafe-fix"]
    assert run("repair", "--unsafe", path).exit_code == 0
    repaired = path.read_text("utf-8")
    assert [image["source"]["data"][:44] in repaired for image in images] == [False] * 2 + [True] * 7


def test_calls_whose_ids_differ_only_in_forbidden_characters_keep_their_own_results():
    ids = ["read:1", "read.1", "read.1"]
    calls = reply(2, 1, *(tool_use(2, id=id) for id in ids))
    results = [result(3 + n, 2 + n, id=id) for n, id in enumerate(ids)]
    path = saved(session(calls, *results, reply(6, 5)))
    assert run("repair", path).exit_code == 0
    contents = [json.loads(each)["message"]["content"] for each in path.read_text("utf-8").splitlines()]
    renewed = [block["id"] for block in contents[1]]
    assert len(set(renewed)) == 3 and [content[0]["tool_use_id"] for content in contents[2:5]] == renewed


def test_a_call_and_a_result_without_ids_are_given_one():
    asked = reply(2, 1, {"type": "tool_use", "name": "Bash", "input": {}})
    path = saved(session(asked, user(3, 2, [{"type": "tool_result", "content": "cart.py"}]), reply(4, 3)))
    assert run("repair", path).exit_code == 0
    call_, result_ = (json.loads(each)["message"]["content"][0] for each in path.read_text("utf-8").splitlines()[1:3])
    assert call_["id"] == result_["tool_use_id"]


def test_several_fixes_of_one_row_each_find_their_block():
    path = saved(asked_with(text(" "), media(b"<html>"), text("Stays", origin="web"), media(png(4, 4))))
    assert run("repair", "--unsafe", path).exit_code == 0
    content = json.loads(path.read_text("utf-8").splitlines()[2])["message"]["content"]
    assert content[1]["text"].startswith("[An image was removed")
    assert [content[0], *content[2:]] == [text("See this"), text("Stays"), media(png(4, 4))]


def test_rows_move_before_the_reply_in_the_file_the_chain_and_time():
    path = saved(searched(system(5, 3, "local_command", content="/mcp"), system(4, 5, "local_command", content="ok")))
    assert run("repair", path).exit_code == 0
    rows = [json.loads(each) for each in path.read_text("utf-8").splitlines()]
    assert [each["uuid"] for each in rows] == [id_of(n) for n in (1, 5, 4, 2, 3, 9, 10, 11)]
    assert [each["parentUuid"] for each in rows[1:]] == [each["uuid"] for each in rows[:-1]]
    assert [each["timestamp"] for each in rows] == sorted(each["timestamp"] for each in rows)


@pytest.mark.parametrize("odd", [None, 7, "", "é", [], [1], {}, {"type": []}], ids=repr)
def test_a_field_of_any_type_is_survived(odd):
    image = media(png(4, 4))
    blocks = [
        *(
            {**block, key: odd}
            for block in (tool_use(2), SEARCH, FOUND, PLAIN, thinking(signature="c"))
            for key in block
        ),
        *({**image, "source": {**image["source"], key: odd}} for key in image["source"]),
        {**image, "source": odd},
    ]
    usable = [each for each in blocks if isinstance(each["type"], str) and isinstance(each.get("id", ""), str)]
    rows = session(reply(2, 1, *usable), result(3, 2, [odd, *blocks]), reply(4, 3))
    result_ = run("repair", "--unsafe", saved(refused(rows, f"{GONE_TOOL} messages.1.content.0.a.b: Extra inputs")))
    assert result_.exit_code in (0, 1) and "internal error" not in result_.output


def test_the_image_library_is_imported_only_for_an_image():
    def imports(rows):
        return b"imagesize" in spawn("scan", saved(rows), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr

    assert not imports(turns(1, 2)) and imports(asked_with(media(png(4, 4))))
