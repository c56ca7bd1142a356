"""Guessing the encoding, and warning of one that is in doubt."""

import io

import numpy as np
import pandas as pd
import pytest

from metasearch.io.costs import read_costs
from metasearch.support.errors import MetasearchError


def csv_text(name, *levels):
    """Return a table with a few words among many numbers."""
    numbers = np.random.default_rng(0).normal(size=(200, 2)).round(4)
    rows = (f"{levels[row % len(levels)]},{a},{y}\n" for row, (a, y) in enumerate(numbers))
    return f"{name},a,y\n" + "".join(rows)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Größe Köln München"),
        ("cp1252", "café crème thé"),
        ("cp1252", "área São_Paulo Brasília"),
        ("cp1252", "ciudad Málaga Cádiz A_Coruña"),
        ("cp1252", "by Tromsø Ålesund Þórshöfn"),
        ("utf-8", "城市 Łódź м"),
        ("utf-8-sig", "town a b"),
        ("utf-16", "город Köln 北京"),
        ("utf-16-le", "town Köln b"),
        ("utf-32", "town Köln b"),
    ],
)
def test_unicode_and_western_text_need_no_flag(read, encoding, words):
    name, *levels = words.split()
    result = read(csv_text(name, *levels).encode(encoding))
    assert result.frame[name].tolist()[: len(levels)] == levels
    assert any("read as cp1252" in note for note in result.notes) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "город Москва Казань"),
        ("cp1251", "sick да нет"),
        ("koi8-r", "город Москва Казань"),
        ("gbk", "城市 北京 上海"),
        ("gbk", "sex 男 女"),
        ("euc_kr", "도시 서울 부산"),
        ("cp1250", "płeć Łódź Gdańsk"),
        ("cp1253", "πόλη Αθήνα Πάτρα"),
    ],
)
def test_other_text_gets_a_warning_until_its_encoding_is_named(read, encoding, words):
    name, *levels = words.split()
    content = csv_text(name, *levels).encode(encoding)
    assert any("If that is wrong" in note and "--encoding" in note for note in read(content).notes)
    assert read(content, encoding=encoding).frame[name].tolist()[:2] == levels


@pytest.mark.parametrize("cell", ["£1200", "1200\u00a0€", "1\u00a0200"])
def test_signs_alone_are_western(read, cell):
    result = read(f"°C;µg/m³;y\n{cell};2;3\n".encode("cp1252")).frame
    assert result.to_dict("list") == {"°C": [1200], "µg/m³": [2], "y": [3]}


def test_the_first_accent_may_come_late(read):
    table = read(("town,y\n" + "Vigo,1\nLugo,0\n" * 100_000 + "A Coruña,1\n").encode("cp1252"))
    assert table.frame["town"].iloc[-1] == "A Coruña" and "says 'A Coruña'" in table.notes[1]


def test_plain_text_is_taken_for_utf_8(read):
    assert "utf-8 text" in read("a,y\n1,2\n").notes[0]


def test_a_wrong_encoding_is_named(read):
    content = csv_text("город", "Москва").encode("cp1251")
    assert "it says 'ãîðîä'" in read(content).notes[1]
    with pytest.raises(MetasearchError, match=r"as cp1252 text.*--encoding"):
        read(csv_text("都市", "東京、大阪").encode("shift_jis"))
    with pytest.raises(MetasearchError, match=r"as utf-8 text.*--encoding"):
        read(content, encoding="utf-8")
    with pytest.raises(MetasearchError, match="no encoding 'rot13'"):
        read(content, encoding="rot13")


def test_a_byte_order_mark_is_no_part_of_a_name(read):
    assert read('"a",y\n1,2\n'.encode("utf-8-sig"), encoding="utf-8").features == ["a"]


def test_an_old_stata_file_has_an_encoding_too(read):
    towns, stream = ["Москва", "Казань"], io.BytesIO()
    as_stored = [town.encode("cp1251").decode("latin-1") for town in towns]
    pd.DataFrame({"town": as_stored, "y": [1, 2]}).to_stata(stream, write_index=False)
    assert "it says 'Ìîñêâà'" in read(stream.getvalue()).notes[1]
    assert read(stream.getvalue(), encoding="cp1251").frame["town"].tolist() == towns


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_costs_are_in_unicode_or_in_the_tables_encoding(tmp_path, encoding):
    (tmp_path / "costs.csv").write_text("name,cost\n" + "возраст,2", encoding)
    assert read_costs(str(tmp_path / "costs.csv"), ["возраст"], "cp1251") == {"возраст": 2}
