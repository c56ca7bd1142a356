"""What docs/architecture.md says about the code is true."""

import ast
import re
from collections import Counter
from pathlib import Path

from metasearch.families import FAMILY_NAMES

ROOT = Path(__file__).parents[2]
SOURCE, TESTS = ROOT / "metasearch", ROOT / "tests"
PAGE = (ROOT / "docs" / "architecture.md").read_text()


def folders(root):
    files = [*root.rglob("*.py"), *root.rglob("*.html")]
    return {file.parent.relative_to(root).as_posix() for file in files} - {"."}


def nodes(root, kind):
    for file in root.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, kind):
                yield file.relative_to(root), node


def test_the_page_names_every_folder():
    assert [folder for folder in folders(SOURCE) if f"`{folder}/`" not in PAGE] == []


def test_every_path_on_the_page_exists():
    paths = re.findall(r"`([\w/]+(?:/|\.pyi?))`", PAGE)
    assert len(paths) > 50
    assert [
        path for path in paths if not ((SOURCE / path).exists() or (ROOT / path).exists())
    ] == []


def test_the_tests_mirror_the_source():
    own = {folder for folder in folders(TESTS) if not folder.startswith(("helpers", "end_to_end"))}
    assert own <= folders(SOURCE)


def test_nothing_imports_a_conftest():
    imports = nodes(TESTS, ast.Import | ast.ImportFrom)
    assert [file for file, node in imports if "conftest" in ast.unparse(node)] == []


def test_a_class_name_has_one_meaning():
    counts = Counter(node.name for _, node in nodes(SOURCE, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_only_the_families_spell_their_names():
    files = {file for file, node in nodes(SOURCE, ast.Constant) if node.value in FAMILY_NAMES}
    assert {file.parts[0] for file in files} == {"families"}
