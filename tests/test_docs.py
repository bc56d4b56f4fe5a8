"""The manual's commands and sample output are real."""

import re
import shlex
import shutil
import textwrap
import tomllib
from pathlib import Path

import pytest
from homes import broken, save
from support import PLAIN, ROOT, run, spawn, write

from transcript_doctor.cli import main
from transcript_doctor.cli.program import VERBS

README = (ROOT / "README.md").read_text("utf-8")
PAGES = [
    *sorted(ROOT.glob("*.md")),
    ROOT / "fixtures/README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *(page for page in sorted(ROOT.glob("rules/*.md")) if "](" in page.read_text("utf-8")),
]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def output(command):
    return spawn(*shlex.split(command)[1:], cwd=ROOT, env={"PYTHONIOENCODING": "utf-8"}).stdout.decode()


def test_the_first_command_prints_the_sample():
    printed = output(blocks(README, "sh")[0].split("&&")[-1])
    assert printed.startswith(blocks(README, "text")[0]) and len(printed.splitlines()) <= 24


def test_the_second_command_is_the_one_that_ci_runs():
    assert blocks(README, "sh")[1] in (ROOT / ".ci/run").read_text("utf-8")


def test_the_commands_for_each_symptom_work_in_order(scratch_home):
    made = broken()
    old = Path.cwd().with_name("old")
    before = (path := save(made, project=old, title="Coupon totals")).read_bytes()
    rows = README.partition("|---|---|\n")[2].partition("\n\n")[0]
    commands = re.findall(r"`([^`]+)`", rows)
    assert len(commands) == 10
    # `move` would carry the session away from `path`, so it is only rehearsed.
    arguments = {"ID": [made.session[:8]], "WORDS": ["coupon"], "OLD": ["--dry-run", old]}
    for command in commands:
        words = [word for name in command.split() for word in arguments.get(name, [name])]
        assert run(*words).exit_code == 0, command
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "session", blocks((ROOT / "docs/recovering.md").read_text("utf-8"), "console"), ids=["show", "repair"]
)
def test_the_guide_shows_real_output(session):
    command, _, expected = session.removeprefix("$ ").partition("\n")
    assert output(command) == expected


def test_the_recipe_for_a_rule_works():
    copy = Path(shutil.copytree(ROOT / "transcript_doctor", "transcript_doctor"))
    shutil.copytree(ROOT / "rules", "rules")
    shutil.copy("rules/wrong-tip.md", "rules/shouted-prompt.md")
    (recipe,) = blocks((ROOT / "docs/architecture.md").read_text("utf-8"), "python")
    with open(copy / "lint/branches.py", "a", encoding="utf-8") as module:
        module.write(textwrap.dedent(recipe))
    with open(copy / "lint/checks.py", "a", encoding="utf-8") as module:
        module.write("CHECKS.append(branches.shouted_prompts)\n")
    assert (
        b"warning shouted-prompt"
        in spawn("scan", write("s.jsonl", PLAIN.replace(b"Fix the checkout flow", b"FIX IT"))).stdout
    )


def test_the_reference_names_every_option():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    options = {name for verb in VERBS for option in main.get_command(None, verb).params for name in option.opts}
    assert [name for name in sorted(options) if name.startswith("--") and name not in reference] == []


def test_the_manual_names_every_variable_that_is_read():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "transcript_doctor").rglob("*.py"))
    read = set(re.findall(r'(?:environ\.get|folder_from|moved_by)\(\s*"([A-Z_]+)"', source))
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert "CODEX_HOME" in read
    assert sorted(name for name in read - {"PWD", "LOCALAPPDATA"} if name not in manual) == []


def test_the_api_example_passes(monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace = {}
    exec(blocks((ROOT / "docs/api.md").read_text("utf-8"), "python")[0], namespace)
    namespace["test_the_agent_writes_a_healthy_transcript"]()


def test_the_sample_configuration_is_valid():
    (sample,) = blocks((ROOT / "docs/reference.md").read_text("utf-8"), "toml")
    write("pyproject.toml", sample)
    assert tomllib.loads(sample) and run("scan", ROOT / "fixtures/healthy").exit_code == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8"))):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
