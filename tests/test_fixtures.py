"""Every fixture, through the command."""

import importlib
import json
import pkgutil
from codecs import BOM_UTF8

import jsonschema
import pytest
from support import CASES, FIXTURES, REPAIRABLE, findings, names, report, resumed, run, write

from transcript_doctor import agents, catalog

HEALTHY = sorted((FIXTURES / "healthy").iterdir())
REPORT_SCHEMA = jsonschema.Draft202012Validator(catalog.schema("report"))


@pytest.mark.parametrize("fixture", HEALTHY, ids=lambda path: path.name)
def test_a_healthy_file_has_no_finding_and_is_never_touched(fixture):
    path = write(fixture.name, fixture.read_bytes())
    (file,) = report("scan", path)["files"]
    assert file["findings"] == []
    assert file["messages"]["resumed"] == file["messages"]["intended"]
    assert run("repair", "--strict", "--unsafe", path).exit_code == 0
    assert (path.read_bytes(), names()) == (fixture.read_bytes(), [fixture.name])


@pytest.mark.parametrize("case", CASES, ids=str)
def test_exact_findings(case):
    path = case.copy()
    (file,) = report("scan", path)["files"]
    assert findings(path) == case.expected["findings"]
    assert (file["format"], file["messages"]) == (
        case.expected["format"],
        {key: case.expected[key] for key in ("intended", "resumed")},
    )
    assert run("scan", path).exit_code == any(" error " in finding for finding in case.expected["findings"])
    assert run("scan", "--strict", path).exit_code == 1


@pytest.mark.parametrize("case", REPAIRABLE, ids=str)
def test_exact_repair(case):
    path = case.copy()
    before = names(path.parent)
    assert run("repair", "--dry-run", *case.flags, path).exit_code == 1
    assert (path.read_bytes(), names(path.parent)) == (case.original, before)

    assert run("repair", *case.flags, path).exit_code == 0
    assert path.read_bytes() == case.repaired
    (file,) = report("scan", path)["files"]
    assert file["findings"] == []
    assert file["messages"]["resumed"] == file["messages"]["intended"]

    after = names(path.parent)
    assert run("repair", *case.flags, path).exit_code == 0
    assert (path.read_bytes(), names(path.parent)) == (case.repaired, after)

    assert run("undo", path).exit_code == 0
    assert path.read_bytes() == case.original


@pytest.mark.parametrize("case", [case for case in CASES if case.flags != []], ids=str)
def test_a_plain_repair_leaves_what_has_no_safe_fix(case):
    path = case.copy()
    assert run("repair", path).exit_code == run("scan", path).exit_code
    assert path.read_bytes() == case.original


@pytest.mark.parametrize("case", CASES, ids=str)
def test_json_follows_the_published_schema(case):
    path = case.copy()
    REPORT_SCHEMA.validate(report("scan", path))
    if not case.name.startswith("not-utf8"):
        REPORT_SCHEMA.validate(report("show", path))
        assert run("show", path).exit_code == 0
        REPORT_SCHEMA.validate(report("export", path))
        REPORT_SCHEMA.validate(report("list", "--in", path))
    REPORT_SCHEMA.validate(report("repair", *(case.flags or []), path))


def respace(data):
    def spaced(line):
        try:
            return json.dumps(json.loads(line.decode()), sort_keys=True).encode()
        except (ValueError, RecursionError):
            return line

    return b"\n".join(map(spaced, data.split(b"\n")))


SAVED_AS = {
    "bom": lambda data: BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank-lines": lambda data: b"\n" + data.replace(b"}\n", b"}\n \n"),
    "spacing": respace,
}


SAVED_CASES = [
    pytest.param(case, saved_as, id=f"{case}-{saved_as}")
    for case in CASES
    for saved_as in SAVED_AS
    if len(case.original) < 1 << 20 and "not-utf8" not in case.name
    if saved_as not in case.expected.get("differs_saved_as", []) and not case.original.startswith(BOM_UTF8)
]


@pytest.mark.parametrize(("case", "saved_as"), SAVED_CASES)
def test_a_file_as_people_save_it_gives_the_same_result(case, saved_as):
    clean, path = case.copy("clean"), case.copy("résumé 会话")
    write(path, SAVED_AS[saved_as](case.original))
    found = [each.split()[1:] for each in findings(path)]
    refuses_the_mark = saved_as == "bom" and catalog.page("byte-order-mark").covers(case.expected["format"])
    assert [each[1] for each in found].count("byte-order-mark") == refuses_the_mark
    found = [each for each in found if each[1] != "byte-order-mark"]
    assert found == [each.split()[1:] for each in case.expected["findings"]]
    if case.flags is not None:
        assert run("repair", *case.flags, path).exit_code == 0
        assert resumed(path) == resumed(write(clean, case.repaired))
        if saved_as == "crlf":
            assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")
        assert path.read_bytes().startswith(BOM_UTF8) == (saved_as == "bom" and not refuses_the_mark)


def test_checks_pages_and_fixtures_are_in_step():
    for module in pkgutil.walk_packages(agents.__path__, f"{agents.__name__}."):
        importlib.import_module(module.name)
    assert {case.name.split("/")[0] for case in CASES} == set(catalog.rule_ids())
    for case in CASES:
        for finding in case.expected["findings"]:
            _, severity, id, fix = finding.split()
            rule = catalog.page(id)
            assert rule.covers(case.expected["format"])
            assert severity in (rule.severity, "warning")
            assert fix == "no-fix" or fix.removesuffix("-fix") in rule.fix.split()


@pytest.mark.parametrize("id", catalog.rule_ids())
def test_explain_renders_each_page(id):
    page = run("explain", id).stdout
    assert all(heading in page for heading in ("What it means", "Why it happens", "Example", "What repair does"))
    assert id in run("explain").stdout
