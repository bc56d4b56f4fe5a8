"""`keep` and `hook --install` edit a client's settings, and change nothing else in them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write

from transcript_doctor.errors import DoctorError
from transcript_doctor.storage import store
from transcript_doctor.storage.settings_text import SettingsText, edit_settings
from transcript_doctor.system import files


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '{\n  "a": {\n    "b": 1\n  }\n}\n'),
        ("// only this", '// only this\n{\n  "a": {\n    "b": 1\n  }\n}\n'),
        ('{"x": "// no comment"}', '{"x": "// no comment", "a": {"b": 1}}'),
        ('\ufeff{\r\n\t"x": 0 // why\r\n}', '\ufeff{\r\n\t"x": 0, // why\r\n\t"a": {\r\n\t\t"b": 1\r\n\t}\r\n}'),
        ('{\n    "a": {} /* "b": 2 */\n}', '{\n    "a": {\n        "b": 1\n    } /* "b": 2 */\n}'),
        ('{"a": {"b": 5, "b" : /* x */ 1e1 }}', '{"a": {"b": 5, "b" : /* x */ 1 }}'),
    ],
)
def test_a_value_is_set_in_the_style_of_the_file(before, after):
    text = SettingsText(before.encode(), allows_comments=True)
    text.set(("a", "b"), 1)
    assert text.raw.decode() == after


GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", " // c, }\n", ' /* "c" */ ', "\n// c\n  "])


@settings(max_examples=80)
@given(st.lists(st.tuples(GAPS, GAPS, GAPS), max_size=3), GAPS, st.integers(0, 3))
def test_any_layout_survives_adding_and_removing(gaps, last, victim):
    members = [f'{a}"k{at}":{b}[{at}]{c}' for at, (a, b, c) in enumerate(gaps)]
    raw = ("{" + ",".join(members) + last + "}").encode()
    text = SettingsText(raw, allows_comments=True)
    expected = text.values() | {f"k{len(gaps)}": [{"x": "é"}]}
    text.append((f"k{len(gaps)}",), {"x": "é"})
    assert text.values() == expected and text.raw.count(b"c") == raw.count(b"c")
    victim = min(victim, len(gaps))
    del expected[f"k{victim}"]
    text.remove((f"k{victim}",))
    inside = gaps[victim][1].count("c") if victim < len(gaps) else 0
    assert text.values() == expected and text.raw.count(b"c") == raw.count(b"c") - inside


def add_ours(text):
    text.set(("ours",), 1)


@pytest.mark.parametrize("exists", [True, False])
def test_an_edit_that_another_program_makes_in_between_is_kept(exists):
    path = write("settings.json", "{}") if exists else Path("settings.json")
    interruptions = ['{"theirs": 1}']

    def edit(text):
        if interruptions:
            write(path, interruptions.pop())
        add_ours(text)

    edit_settings(str(path), edit, allows_comments=False)
    assert json.loads(path.read_bytes()) == {"theirs": 1, "ours": 1}


def test_a_program_that_never_stops_writing_has_the_last_word():
    path = write("settings.json", "{}")

    def edit(text):
        write(path, path.read_bytes() + b" ")
        add_ours(text)

    with pytest.raises(DoctorError, match="keeps writing"):
        edit_settings(str(path), edit, allows_comments=False)
    assert path.read_bytes().strip() == b"{}"


def test_an_edit_at_the_moment_of_the_rename_is_named(monkeypatch):
    path, rename = write("settings.json", "{}"), files.replace_open_file

    def late(*arguments):
        rename(*arguments)
        Path("settings.json.1.td-backup").write_bytes(b'{"theirs": 1}')  # The backup is the old file itself.

    monkeypatch.setattr(files, "replace_open_file", late)
    assert "settings.json.1.td-backup" in store.update(str(path), lambda _: b'{"ours": 1}').notes[0]
