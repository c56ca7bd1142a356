"""The examples in the README, the docs and the docstrings run as they stand."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import metasearch as ms

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: Two Python blocks of one page share their names, so each page is one program.
SHELL = "__import__('subprocess').run(['bash', '-ec', {!r}], check=True)"


def program_of(page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return "\n".join(code if kind == "python" else SHELL.format(code) for kind, code in blocks)


@pytest.mark.parametrize("page", filter(program_of, PAGES), ids=lambda page: page.name)
def test_a_pages_examples_run_in_an_empty_folder(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-c", program_of(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readmes_test_command_is_the_one_that_ci_runs():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(
    "name", [name for name in ms.__all__ if ">>>" in getattr(ms, name).__doc__]
)
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    member = getattr(ms, name)
    names = vars(sys.modules[member.__module__]).copy()
    example = doctest.DocTestParser().get_doctest(member.__doc__, names, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
