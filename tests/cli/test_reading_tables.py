"""Each command reads what the reader does."""

import gzip
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from helpers.tables import shops

import metasearch as ms
from metasearch.io.costs import read_costs
from metasearch.report.study.commands import reuse_snippet
from metasearch.support.errors import MetasearchError

pytestmark = pytest.mark.usefixtures("folder")


def test_a_studys_command_repeats_only_the_flags_that_its_table_needs():
    frame = shops(40).rename(columns={"area": "площадь"})
    Path("a.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode("cp1251")))
    frame.to_feather("b.feather")
    assert "read as cp1252" in run("exhaustive a.csv.gz --target sales").output
    assert "--encoding has no" in run("select b.feather --target sales --encoding gbk").output
    for name, tables in [("s", "a.csv.gz b.feather"), ("t", "b.feather a.csv.gz")]:
        flags = "--target sales --encoding cp1251 --searchers random --trials 1 --budget 8 --jobs 1"
        found = answer(f"tune {tables} {flags} --study {name} --storage s.db")
        assert {one["problem"] for one in found["problems"]} == {"a", "b"}
        export, select = reuse_snippet(ms.load_study(name, "s.db"), "s.db").splitlines()
        assert ("--encoding cp1251" in select) == (name == "s")
        run(shlex.join(shlex.split(export)[1:]))
        assert "площадь" in answer(shlex.join(shlex.split(select)[1:]) + " --budget 99")["features"]


def test_a_model_reads_months_and_times_and_warns_of_a_total():
    month, hour, size = np.random.default_rng(0).integers(1, 13, (3, 40))
    frame = pd.DataFrame({"size": size, "twice": 2 * size + hour % 2})
    frame["month"], frame["at"] = [f"2020-{m:02}" for m in month], [f"{h}:30" for h in hour]
    frame.assign(y=month + 2 * hour + size / 7).to_stata("t.dta", write_index=False)
    run("fit t.dta --target y --keep month,at --cv 2 --budget 5 --out m.json")
    Path("new.csv").write_text(
        "size,twice,month,at\n7,14,Mar 2020,2:30 PM\n7,14,2020-05,01:30\n7,14,2020-01,1:30\n21,42,,"
    )
    assert "may be totals" in run("predict m.json new.csv --out p.csv").output
    assert "--sheet has no effect" in run("predict m.json new.csv --out p.csv --sheet a").output
    np.testing.assert_allclose(pd.read_csv("p.csv").prediction[:3], [32, 8, 4], atol=0.7)
    Path("new.csv").write_text("size,twice,month,at\n7,14,2020-03,0.6\n")
    assert "not a time" in run("predict m.json new.csv --out p.csv", code=2).output


def test_a_flag_keeps_a_total():
    Path("t.csv").write_text("shop,size,y\na,1.2,10\nb,2.5,30\na,4.1,20\nb,3,70\nTotal,10.8,130\n")
    assert "Read 4 rows" in run("exhaustive t.csv --target y --drop shop").output
    assert "Read 5 rows" in run("exhaustive t.csv --target y --drop shop --keep-totals").output


def test_class_labels_keep_their_zeros():
    frame = shops(60)
    frame.assign(sales=np.where(frame.area > 0, "007", "012")).to_csv("t.csv", index=False)
    run("fit t.csv --target sales --cv 2 --budget 5 --out m.json")
    assert ms.load_model("m.json").classes.tolist() == ["007", "012"]
    assert "probability_007" in answer("predict m.json t.csv --out p.csv")["columns"]
    assert set(pd.read_csv("p.csv", dtype=str).prediction) == {"007", "012"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", "feature,cost\nGro\u0308ße,1.5\nrent,2\nTotal,3.5\n"),
        ("c.json", '{"größe": "1.5", "rent": 2}'),
    ],
)
def test_costs_as_people_save_them(name, text):
    Path(name).write_text(text, "utf-8")
    assert read_costs(name, ["größe", "rent"]) == {"größe": 1.5, "rent": 2}


@pytest.mark.parametrize("cost", ["NaN", "null", '"n/a"', "true"])
def test_a_cost_that_is_no_number_is_named(cost):
    Path("c.json").write_text(f'{{"rent": {cost}}}')
    with pytest.raises(MetasearchError, match=f"'rent' has {cost}, where a number belongs"):
        read_costs("c.json", ["rent"])
