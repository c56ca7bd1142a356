"""Telling the row names that R's write.table writes from a header that lacks a name."""

from metasearch.io.inference.header import NumberedRow, usual_width
from metasearch.io.inference.text_column import named_like_identifier

#: So many whole numbers, all different, are labels even if they are out of order.
_MANY_ROWS = 10


def has_row_names(
    header_row: NumberedRow, body: list[NumberedRow], lines: list[str], separator: str
) -> bool:
    """Tell whether each row of the `body` begins with a name, for which the header has no cell."""
    header_line, header = header_row
    quoted_header = lines[header_line - 1].startswith('"')
    if usual_width(body) != len(header) + 1 or not header[-1].strip():
        return False
    rows = [(line, cells) for line, cells in body if len(cells) == len(header) + 1]
    names = [cells[0] for _, cells in rows]
    if len(set(names)) < len(names) or not any(cells[-1].strip() for _, cells in rows):
        return False  # R's row names all differ, and a trailing separator adds nothing.
    if quoted_header and all(lines[line - 1].startswith('"') for line, _ in rows):
        return True
    if named_like_identifier(header[0]):  # The first column has its name, so another lacks one.
        return False
    if all(name.isdecimal() for name in names):
        consecutive = names == [str(number) for number in range(1, len(names) + 1)]
        return consecutive or (len(names) >= _MANY_ROWS and separator != ",")
    # Between commas, the extra cell is as likely to come from 3,5 or from Smith, John.
    return separator != "," and all(any(map(str.isalpha, name)) for name in names)
