"""The examples in the README and the docs run as they stand."""

import io
import re
import shlex
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import pytest
from helpers.dashboard import address_of, fetch
from helpers.processes import Child
from helpers.studies import command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "studies" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def follow(page):
    """A page's Python blocks share their names; one that begins `# NAME.py` is saved as that."""
    names = {"__name__": "__main__"}
    sys.path.insert(0, "")
    for kind, code in examples(page):
        if kind == "sh":
            type_in(code)
        elif module := re.match(r"# (\w+\.py)\n", code):
            Path(module[1]).write_text(code)
        else:
            exec(code, names)


def type_in(block):
    """Run an `sh` block's commands. A comment is a part of what the last one prints."""
    printed = io.StringIO()
    for line in block.splitlines():
        if line.startswith("# "):
            assert line[2:] in printed.getvalue()
            continue
        program, *words = shlex.split(line)
        assert program == "metasearch"
        if words == ["dashboard"]:
            browse()
            continue
        with pytest.raises(SystemExit) as ended, redirect_stdout(printed := io.StringIO()):
            command("", *words)()
        assert ended.value.code == 0, line


def browse():
    """See that the dashboard lists a study, on a free port."""
    server = Child(Path.cwd(), command("dashboard --port 0"))
    try:
        assert fetch(f"{address_of(server)}api/studies")["study_summaries"]
    finally:
        server.clear_away()


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_an_empty_folder(page, tmp_path):
    (tmp_path / "empty").mkdir()
    Child(tmp_path / "empty", partial(follow, page)).ends()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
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


def test_the_index_of_studies_names_every_script():
    index = (ROOT / "studies" / "README.md").read_text()
    assert [one.name for one in (ROOT / "studies").glob("*.py") if one.name not in index] == []
