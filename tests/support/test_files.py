from pathlib import Path, PureWindowsPath

import pytest

from metasearch.support.files import obstacle


class AbsentWindowsPath(PureWindowsPath):
    def resolve(self):
        return self


@pytest.mark.parametrize("drive", ["Q:", r"\\server\share"])
def test_a_missing_drive_is_named(drive):
    path = AbsentWindowsPath(rf"{drive}\studies\a.db")
    assert obstacle(path) == f"the drive {drive} is not available"


def test_a_root_is_its_own_folder():
    assert obstacle(Path("/")) == obstacle(Path("/absent.db"))
