"""The families of regression. Each is one object that knows its loss, link, checks and words.

To add a family:

1. Write its file here, with a subclass of `base.Family` and one of `regression.Regression`.
   `poisson.py` is a short example. If the link is not the canonical one, override `residuals`.
2. Add its loss to the compiled kernel, as `kernels/glm/losses.py` describes.
3. Add its row to `_CLASSES` below.

No other code tests a family's name. tests/families/test_contract.py then checks its criterion and
its coefficients against statsmodels. Users read of it in docs/objectives.md, and in the docstrings
of `GLM`, the estimators and `Model`.
"""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from metasearch.support.errors import unknown

if TYPE_CHECKING:
    from metasearch.families.base import Family

#: Where each family's class is. It loads on first use, so that `--help` can list them quickly.
_CLASSES = {
    "gaussian": "gaussian:Gaussian",
    "binomial": "logistic:Binomial",
    "multinomial": "logistic:Multinomial",
    "poisson": "poisson:Poisson",
    "cox": "cox:Cox",
}
FAMILY_NAMES = tuple(_CLASSES)


@cache
def family_named(name: str) -> "Family":
    if name not in _CLASSES:
        raise unknown("family", name, _CLASSES)
    return resolve_name(f"{__name__}.{_CLASSES[name]}")()


def all_families() -> list["Family"]:
    return [family_named(name) for name in FAMILY_NAMES]


def default_family(has_classes: bool) -> "Family":
    """Return the family of a target for which none was named.

    Its fits take any number of classes. Only a family that was named checks the target.
    """
    return family_named("binomial" if has_classes else "gaussian")
