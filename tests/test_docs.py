"""The manual's commands and sample output are real."""

import re
import shlex
import tomllib

import pytest
from support import ROOT, run, spawn, write

README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", ROOT / "fixtures/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def output(command):
    return spawn(*shlex.split(command)[1:], cwd=ROOT, env={"PYTHONIOENCODING": "utf-8"}).stdout.decode()


def test_the_first_command_prints_the_sample():
    printed = output(blocks(README, "sh")[0].split("&&")[-1])
    samples = blocks(README, "text")[0].split("\n\n")
    assert len(samples) == 3
    for sample in samples:
        assert sample.strip() + "\n\n" in printed


def test_the_second_command_is_the_one_that_ci_runs():
    assert blocks(README, "sh")[1] in (ROOT / ".ci/run").read_text()


def test_the_everyday_commands_work_in_order(scratch_home):
    broken = (ROOT / "fixtures/progress-tip/stale-parent/input.jsonl").read_bytes()
    path = write(scratch_home / ".sessions/s.jsonl", broken)
    commands = [
        shlex.split(line.replace("FILE", str(path)), comments=True) for line in blocks(README, "sh")[2].splitlines()
    ]
    assert [run(*command[1:]).exit_code for command in commands] == [1, 0, 1, 0, 0]
    assert path.read_bytes() == broken


@pytest.mark.parametrize(
    "session", blocks((ROOT / "docs/recovering.md").read_text(), "console"), ids=["show", "repair"]
)
def test_the_guide_shows_real_output(session):
    command, _, expected = session.removeprefix("$ ").partition("\n")
    assert output(command) == expected


def test_the_api_example_passes(monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace = {}
    exec(blocks((ROOT / "docs/api.md").read_text(), "python")[0], namespace)
    namespace["test_the_agent_writes_a_healthy_transcript"]()


def test_the_sample_configuration_is_valid():
    (sample,) = blocks((ROOT / "docs/reference.md").read_text(), "toml")
    write("pyproject.toml", sample)
    assert tomllib.loads(sample) and run("scan", ROOT / "fixtures/healthy").exit_code == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text())):
        assert (page.parent / target).exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text().lower()
