"""The examples in the README and the docs run as they stand."""

import re
import shlex
from functools import partial
from pathlib import Path

import pytest
from helpers.processes import Child
from helpers.studies import command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def follow(page):
    """A page's Python blocks share their names, and its `sh` blocks hold our commands."""
    names = {"__name__": "__main__"}
    for kind, code in examples(page):
        if kind == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *words = shlex.split(line, comments=True)
            with pytest.raises(SystemExit) as ended:
                command("", *words)()
            assert (program, ended.value.code) == ("metasearch", 0), line


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_an_empty_folder(page, tmp_path):
    (tmp_path / "empty").mkdir()
    Child(tmp_path / "empty", partial(follow, page)).ends()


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
