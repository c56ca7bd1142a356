"""What `--help` shows."""

import re
import shlex

import pytest
import typer
from helpers.commands import run

from metasearch.cli import app

PROGRAM = typer.main.get_command(app)


@pytest.mark.parametrize("name", ["", *PROGRAM.commands])
def test_a_help_page_shows_no_python_type_and_one_example_that_parses(name, monkeypatch):
    monkeypatch.setattr("typer.rich_utils.MAX_WIDTH", 200)
    page = run(f"{name} --help").output
    assert not re.findall(r"<[\w\[\]]+>|\b(?:TEXT|INTEGER|FLOAT|BOOLEAN)\b", page)
    (example,) = re.findall(r"Example: metasearch (.*)", page)
    command, *words = shlex.split(example)
    assert command == (name or "tune")
    PROGRAM.commands[command].make_context(command, words)  # It raises for an unknown flag.


def test_an_argument_is_explained_under_the_summary():
    assert "MODEL: A model that `fit` wrote." in run("predict --help").output
