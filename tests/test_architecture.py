"""The shape that docs/architecture.md describes."""

import ast
import gc
import json
import re
import sys

import pytest
from support import BROKEN, CASES, FIXTURES, PLAIN, ROOT, findings, report, resumed, run, spawn, write

from transcript_doctor import catalog, registry, repair
from transcript_doctor.cli.program import VERBS
from transcript_doctor.core.entry import Entry
from transcript_doctor.lint.checks import CHECKS
from transcript_doctor.lint.rule import Check, Layer, Rule

PACKAGE = ROOT / "transcript_doctor"
MODULES = sorted(PACKAGE.rglob("*.py"))
LAYERS = ["collector", "patterns", "observations", "errors", "values", "words", "catalog", "system", "storage", "core"]
LAYERS += ["adapter", "analysis", "conversation", "verification", "lint", "planning", "redaction", "agents", "registry"]
LAYERS += ["sessions", "checking", "commands", "report", "cli", "__init__", "__main__"]
AGENTS = [registry.agent_for(format) for format in registry.PACKAGES]
# A session names its agent, and an agent its checks, in type annotations only.
TYPES_FROM_ABOVE = [("adapter", "agent", "Agent"), ("lint", "rule", "Check")]


def parts(path):
    return path.relative_to(PACKAGE).with_suffix("").parts


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (*parts(path)[: -node.level], *(node.module.split(".") if node.module else ()))
            yield from ((*base, alias.name) for alias in node.names)


def test_imports_point_down():
    wrong = [
        (parts(path), target)
        for path in MODULES
        for target in imports(path)
        if LAYERS.index(target[0]) > LAYERS.index(parts(path)[0])
    ]
    assert wrong == [(("adapter", "agent"), TYPES_FROM_ABOVE[1]), (("core", "session"), TYPES_FROM_ABOVE[0])]
    assert not [
        path for path in MODULES if re.search(r"^\s*(from|import) transcript_doctor", path.read_text("utf-8"), re.M)
    ]


def test_only_the_registry_and_an_agents_forks_import_it():
    allowed = {(agent.format, agent.fork_of) for agent in AGENTS}
    for path in MODULES:
        for target in (target for target in imports(path) if target[0] == "agents"):
            own = parts(path)
            assert own == ("registry",) or (
                own[0] == "agents" and (own[1] == target[1] or (own[1], target[1]) in allowed)
            )


def test_generic_code_names_no_format_and_only_its_declaration_names_a_rule():
    formats = {agent.format for agent in AGENTS}
    for path in (path for path in MODULES if parts(path)[0] not in ("agents", "registry")):
        strings = [
            node.value for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Constant)
        ]
        declared = re.findall(r'Rule\(\s*"([\w-]+)"', path.read_text("utf-8"))
        assert not formats.intersection(strings), path
        assert sorted(each for each in strings if each in catalog.rule_ids()) == sorted(declared), path


SYSTEM_MODULES = {"ctypes", "fcntl", "msvcrt", "ntpath", "platform", "posixpath", "psutil", "resource"}
SYSTEM_ATTRIBUTES = {"sys.platform", "os.name", "os.uname", "os.kill", "os.fsync", "os.chown", "os.geteuid"}
SYSTEM_ATTRIBUTES |= {"signal.pthread_sigmask"}


def system_specifics(source):
    """What the code uses that asks which system it runs on, or that works on only some systems."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from SYSTEM_MODULES.intersection(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from SYSTEM_MODULES & {node.module}
            yield from SYSTEM_ATTRIBUTES.intersection(f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield from SYSTEM_ATTRIBUTES & {f"{node.value.id}.{node.attr}"}
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("hasattr", "getattr"):
            yield from {"os", "signal", "sys"} & {ast.unparse(node.args[0])}


def test_only_the_system_package_knows_which_system_it_runs_on():
    sample = "import fcntl\nfrom sys import platform\nos.name\nhasattr(os, 'fork')\npath.name"
    assert sorted(system_specifics(sample)) == ["fcntl", "os", "os.name", "sys.platform"]
    outside = [path for path in MODULES if parts(path)[0] != "system"]
    assert [(parts(path), use) for path in outside for use in system_specifics(path.read_bytes())] == []


def lines_without_an_encoding(source):
    """Where text is read or written in the locale's encoding, which on Windows is not UTF-8."""
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        keywords = {keyword.arg for keyword in call.keywords}
        method = getattr(call.func, "attr", "")
        if getattr(call.func, "id", "") == "open":
            is_unnamed = len(call.args) < 2 or "b" not in getattr(call.args[1], "value", "b")
        else:
            is_unnamed = "text" in keywords and method in ("run", "Popen", "check_output")
            is_unnamed |= (method, len(call.args)) in (("read_text", 0), ("write_text", 1))
        if is_unnamed and "encoding" not in keywords:
            yield call.lineno


def test_text_files_are_opened_as_utf8():
    sample = "open(a)\nopen(a, 'rb')\na.read_text( )\na.write_text(b, 'utf-8')\nopen(a, 'w', encoding='utf-8')"
    assert sorted(lines_without_an_encoding(sample)) == [1, 3]
    paths = [*MODULES, *(ROOT / "tests").rglob("*.py"), *(ROOT / "benchmarks").rglob("*.py")]
    assert [f"{path.name}:{line}" for path in paths for line in lines_without_an_encoding(path.read_bytes())] == []


def test_identity_carries_no_meaning():
    for path in MODULES:
        assert not re.search(r"(?<![\w.])id\(|kind is (?!None)", path.read_text("utf-8")), path


def test_a_rule_without_a_page_fails_at_once():
    with pytest.raises(ValueError, match="no-such-page"):
        Rule("no-such-page", Layer.BYTES)


def test_each_rule_is_declared_once_and_each_check_is_listed():
    sources = "".join(path.read_text("utf-8") for path in MODULES)
    assert sorted(re.findall(r'Rule\(\s*"([\w-]+)"', sources)) == catalog.rule_ids()
    listed = {*CHECKS, *(check for agent in AGENTS for check in agent.checks)}
    modules = [module for name, module in sys.modules.items() if name.startswith("transcript_doctor.")]
    assert {value for module in modules for value in vars(module).values() if isinstance(value, Check)} <= listed


def test_commands_holds_only_a_module_for_each_verb():
    assert {path.stem for path in (PACKAGE / "commands").glob("[!_]*.py")} <= set(VERBS)


def test_the_pages_name_only_known_formats():
    known = {"any", *(agent.format for agent in AGENTS)}
    for id in catalog.rule_ids():
        assert set(re.split(", | but ", catalog.page(id).formats)) <= known, id


def test_an_internal_error_shows_its_traceback_only_when_asked(monkeypatch):
    monkeypatch.setattr(type(registry.agent_for("claude-code")), "read", lambda *_: {}["oops"])
    quiet = run("scan", path := write("s.jsonl", PLAIN))
    assert quiet.exit_code == 2 and "Traceback" not in quiet.stderr and "TRANSCRIPT_DOCTOR_DEBUG=1" in quiet.stderr
    monkeypatch.setenv("TRANSCRIPT_DOCTOR_DEBUG", "1")
    assert "KeyError: 'oops'" in run("scan", path).stderr


@pytest.fixture
def toy_agent(monkeypatch):
    monkeypatch.setitem(registry.PACKAGES, "toy", "toy_agent")
    registry.detectors.cache_clear()
    yield
    registry.detectors.cache_clear()


def toy_rows():
    rows = [
        {
            "toy": 1,
            "key": f"k{at}",
            "after": f"k{at - 1}" if at else None,
            "who": "bot" if at % 2 else "me",
            "say": text,
        }
        for at, text in enumerate("abcdef")
    ]
    return [json.dumps(row) + "\n" for row in rows]


@pytest.mark.parametrize(
    ("damage", "finding", "history"),
    [
        (lambda row: row.replace("k1", "gone"), "3 error dangling-parent safe-fix", "abcdef"),
        (lambda row: row[:45] + "\n", "3 error torn-line safe-fix", "abdef"),
        (str.rstrip, "3 error glued-lines safe-fix", "abcdef"),
    ],
    ids=["dangling", "torn", "glued"],
)
def test_a_new_agent_is_served_with_no_edit_elsewhere(damage, finding, history, toy_agent):
    rows = toy_rows()
    assert findings(write("fine.jsonl", "".join(rows))) == []
    rows[2] = damage(rows[2])
    path = write("s.jsonl", "".join(rows))
    assert findings(path) == [finding] and "lost" in run("show", path).stdout
    assert run("repair", path).exit_code == 0 and resumed(path) == list(history)
    assert run("undo", path).exit_code == 0 and path.read_text("utf-8") == "".join(rows)
    assert "## User (lost)" in run("export", path).stdout and "s" in run("list", "--in", path).stdout


@pytest.mark.parametrize("format", [agent.format for agent in AGENTS])
def test_an_agent_needs_no_other_agents_reader(format):
    """Each is imported at its first file, so a rule that only another agent declares would silently not run."""
    paths = [case.copy(str(at)) for at, case in enumerate(CASES) if case.expected["format"] == format]
    alone = spawn("scan", "--format", "json", "--jobs", 1, *paths, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert json.loads(alone.stdout) == report("scan", "--jobs", 1, *paths)
    related = {format, registry.agent_for(format).fork_of, "claude_code"}
    assert set(re.findall(r"agents\.(\w+)\.(?:rules|loader)", alone.stderr.decode())) <= related


def test_a_reading_is_freed_without_the_collector():
    """It is paused while a file is read, so a cycle would keep each reading of a repair in memory."""
    paths = [BROKEN.copy(), *(FIXTURES / "healthy").iterdir()]
    gc.collect()
    gc.disable()
    try:
        before = sum(isinstance(each, Entry) for each in gc.get_objects())
        repair(*paths, dry_run=True)
        assert sum(isinstance(each, Entry) for each in gc.get_objects()) == before
    finally:
        gc.enable()
