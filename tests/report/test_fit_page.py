from pathlib import Path

import pandas as pd
import pytest
from prediction.conftest import folder, run, shops  # noqa: F401
from report.conftest import drawn


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "command, figure", [("fit --cv 2 --out model.json", "front"), ("select", "costs")]
)
def test_the_front_against_cost_is_drawn_and_names_stay_text(show, odd_names, command, figure):
    names = odd_names[:5]
    shops().set_axis([*names, "sales"], axis=1).to_csv("odd.csv", index=False)
    pd.DataFrame({"feature": names, "cost": [10, 1, 1, 3, 2]}).to_csv("costs.csv", index=False)
    run(f"{command} odd.csv --target sales --costs costs.csv --report page.html")
    page = show(Path("page.html").read_text())
    text = page.locator("body").inner_text()
    assert figure in drawn(page) and "against cost" in text and names[0] in text
