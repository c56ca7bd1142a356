import pytest

from metasearch.io.options import ReadOptions
from metasearch.io.reading import read_table


@pytest.fixture
def read(tmp_path):
    """Give a function that saves text or bytes to a file and reads it as a table."""

    def read(content, target="y", roles=(), groups=None, keep=(), drop=(), **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        given = {"roles": roles, "groups": groups, "keep": keep, "drop": drop}
        return read_table(str(path), target=target, options=ReadOptions(**options), **given)

    return read
