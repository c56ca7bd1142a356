"""Our block in the dashboard's note is replaced, and the text around it never changes."""

import pytest

from metasearch.report.study.note import block, with_block


@pytest.fixture
def blocks(wide_study, odd_study):
    return block(wide_study, "old.db"), block(odd_study, "new.db")


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("quoted", ["> {}", "{}"])
def test_any_line_of_ours_may_be_quoted_above_or_below(blocks, quoted, edited):
    old, new = blocks
    ours = old.replace("Comparison", "My comparison") if edited else old
    for line in filter(None, old.splitlines()):
        above, below = f"  Mine:\r\n{quoted.format(line)}\n\n", f"\n{quoted.format(line)}\n\n\n"
        assert with_block(above + ours + below, new, old) == above + new + below


def test_text_may_touch_the_marks(blocks):
    old, new = blocks
    assert with_block(f"a{old}b", new, "since overwritten") == f"a{new}b"


def test_an_edited_copy_of_our_block_is_the_users(blocks):
    old, new = blocks
    copy = old.replace("Comparison", "Last month")
    assert with_block(f"{copy}\n\n{old}", new, old) == f"{copy}\n\n{new}"


@pytest.mark.parametrize("kept", [slice(1, None), slice(-1)])
def test_a_block_that_lost_a_mark_is_the_users(blocks, kept):
    old, new = blocks
    rest = "\n".join(old.splitlines()[kept])
    once = with_block(rest, new, old)
    assert once == f"{new}\n\n{rest}" and with_block(once, old, "other") == f"{old}\n\n{rest}"
