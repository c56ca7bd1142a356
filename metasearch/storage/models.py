"""A fitted model as one JSON file. Loading it runs no code from the file."""

import base64
import hashlib
import json
import os
import shlex
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError

from metasearch.data.fitted_columns import Column, StrictRecord
from metasearch.families import all_families
from metasearch.families.coefficients import Coefficients
from metasearch.models.encoder import Encoder
from metasearch.models.model import Model, encoder_of, predictor_of
from metasearch.support.errors import MetasearchError
from metasearch.support.files import write_text
from metasearch.support.notes import warn_caller

FORMAT, FORMAT_VERSION = "metasearch model", 2
_NAMED_FAMILIES = "|".join(family.name for family in all_families() if not family.is_default)
#: What the named models hold beyond the types that skops trusts.
_TRUSTED = (
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
)


class _StoredCoefficients(StrictRecord):
    """The default model, as plain numbers."""

    #: A row for each input, and a column for each linear predictor.
    coefficients: list[list[float]]
    intercepts: list[float]


class _StoredEstimator(StrictRecord):
    """Any other estimator, as skops writes it."""

    name: str
    scikit_learn: str
    keeps_gaps: bool
    #: In base 64.
    skops: str


class _ModelFile(StrictRecord):
    """The content of a model's file, which docs/formats.md describes."""

    format: Literal["metasearch model"]
    format_version: PositiveInt
    written_by: str
    target: str
    classes: list[bool] | list[int] | list[float] | list[str] | None
    columns: list[Column]
    inputs: list[NonNegativeInt]
    layout: tuple[PositiveInt, tuple[NonNegativeInt, ...]] | None
    predictor: _StoredCoefficients | _StoredEstimator
    family: Annotated[str, Field(pattern=f"^({_NAMED_FAMILIES})$")] | None = None
    products: tuple[tuple[NonNegativeInt, NonNegativeInt, float, float] | None, ...] = ()
    offset: Column | None = None
    exposure: Column | None = None


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    encoder = encoder_of(model)
    content = _ModelFile(
        format="metasearch model",
        format_version=FORMAT_VERSION,
        written_by=version("metasearch"),
        target=model.target,
        classes=None if model.classes is None else _json_labels(model.classes),
        columns=list(encoder.columns),
        inputs=list(encoder.inputs),
        layout=encoder.layout,
        predictor=_stored_predictor(model),
        family=model.family,
        products=encoder.products,
        offset=encoder.offset,
        exposure=encoder.exposure,
    ).model_dump(mode="json")
    content["checksum"] = _checksum(content)
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def _json_labels(classes: np.ndarray) -> list[Any]:
    labels = classes.astype(str) if classes.dtype.kind in "mM" else classes  # Not nanoseconds.
    return [one if isinstance(one, bool | int | float) else str(one) for one in labels.tolist()]


def _stored_predictor(model: Model) -> _StoredCoefficients | _StoredEstimator:
    predictor = predictor_of(model)
    if isinstance(predictor, Coefficients):
        return _StoredCoefficients(
            coefficients=predictor.coef.tolist(), intercepts=predictor.intercept.tolist()
        )
    from zipfile import ZIP_DEFLATED

    import skops.io

    data = skops.io.dumps(predictor, compression=ZIP_DEFLATED)
    if foreign := sorted(set(skops.io.get_untrusted_types(data=data)) - set(_TRUSTED)):
        warn_caller([f"This model holds types that could run code. {_how_to_trust(foreign)}"])
    return _StoredEstimator(
        name=type(predictor).__name__,
        scikit_learn=version("scikit-learn"),
        keeps_gaps=encoder_of(model).keeps_gaps,
        skops=base64.b64encode(data).decode(),
    )


def _how_to_trust(types: list[str]) -> str:
    return (
        f"To load it, name them: `metasearch predict --trusted {shlex.quote(','.join(types))}`, "
        f"or in Python load_model(path, trusted={types})."
    )


def _checksum(content: dict) -> str:
    """Hash the values alone, so that a tool may change line ends and spacing, or write 1.0 as 1."""
    values = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def load_model(path: str | os.PathLike[str], trusted: Sequence[str] = ()) -> Model:
    """Load a model that the `fit` command or an estimator's `save` wrote.

    Parameters
    ----------
    path : str or path
        The model's JSON file.
    trusted : sequence of str, default=()
        Further types that a stored estimator may hold, such as "mine.MyRegressor". Any type beyond
        those of the named models is refused unless it is listed here, since it could run code.

    Returns
    -------
    Model
        It has the methods `predict` and `predict_proba`, and the attributes `features` (the only
        columns that it needs), `classes`, `target` and `family`.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ms.SubsetRegressor(max_features=2).fit(X, y).save("model.json")
    >>> model = ms.load_model("model.json")
    >>> model.features, model.predict(X[model.features]).shape
    (['bmi', 's5'], (442,))
    """
    stored = _read(path)
    predictor, keeps_gaps = stored.predictor, False
    fitted: Any
    if isinstance(predictor, _StoredCoefficients):
        fitted = Coefficients(np.array(predictor.coefficients), np.array(predictor.intercepts))
    else:
        fitted, keeps_gaps = _load_estimator(predictor, path, trusted), predictor.keeps_gaps
    classes = None if stored.classes is None else np.array(stored.classes)
    columns, inputs = tuple(stored.columns), tuple(stored.inputs)
    encoder = Encoder(
        columns, inputs, keeps_gaps, stored.layout, stored.products, stored.offset, stored.exposure
    )
    return Model(stored.target, classes, encoder, fitted, stored.family)


def _read(path: str | os.PathLike[str]) -> _ModelFile:
    def damaged(how: str) -> MetasearchError:
        return MetasearchError(f"The model {path} is damaged: {how}. Restore it, or fit it again.")

    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise MetasearchError(f"Cannot read the model {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise MetasearchError(
            f"{path} is damaged, or is not a model: it is not whole JSON. Name a file that `fit` "
            "wrote, or fit it again."
        ) from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise MetasearchError(f"{path} is not a model. Name a file that `fit` wrote.")
    if isinstance(newer := content.get("format_version"), int) and newer > FORMAT_VERSION:
        raise MetasearchError(
            f"The model {path} has format version {newer}, from a newer metasearch. Upgrade to "
            "use it."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise damaged("it has changed since it was written")
    try:
        return _ModelFile.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def _load_estimator(stored: _StoredEstimator, path: object, trusted: Sequence[str]) -> Any:
    import skops.io

    now = version("scikit-learn")
    try:
        data = base64.b64decode(stored.skops)
        doubtful = skops.io.get_untrusted_types(data=data)
        if not (foreign := set(doubtful) - {*_TRUSTED, *trusted}):
            estimator = skops.io.loads(data, trusted=doubtful)
    except ImportError as error:
        raise MetasearchError(f"The model {path} needs {error.name}. Install it.") from error
    except Exception as error:  # skops lets through whatever the estimator's classes raise.
        raise MetasearchError(
            f"Cannot load the {stored.name} in {path}, written with scikit-learn "
            f"{stored.scikit_learn}, with {now}: {error}. Install that version, or fit it again."
        ) from error
    if foreign:
        raise MetasearchError(
            f"The model {path} holds types that could run code, so use it only if you trust its "
            f"source. {_how_to_trust(sorted(set(doubtful) - set(_TRUSTED)))}"
        )
    if now != stored.scikit_learn:
        warnings.warn(
            f"The {stored.name} was fitted with scikit-learn {stored.scikit_learn}, and this is "
            f"{now}. Its predictions may differ: check them, or fit it again.",
            UserWarning,
            stacklevel=3,
        )
    return estimator
