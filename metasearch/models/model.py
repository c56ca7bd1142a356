"""A fitted model: from a raw table to predictions. Pickled estimators name this module."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.data.names import listed
from metasearch.families import default_family, family_named
from metasearch.families.base import Family
from metasearch.families.coefficients import Coefficients
from metasearch.models.encoder import Encoder
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.warning_filters import filters_kept


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted model that predicts from a raw table.

    You get one from `load_model`, or as an estimator's `model_`.

    Attributes
    ----------
    target : str
        The name of the column that it predicts.
    classes : ndarray or None
        The classes, in the order of `predict_proba`'s columns. None if it predicts a number.
    family : str or None
        "poisson" if it predicts a mean count, and "cox" if a risk relative to the average row's.
        None for any other number, and for classes.
    features : list of str
        The only columns that it needs: the chosen features, then any offset and exposure.
    """

    target: str
    classes: NDArray | None
    _encoder: Encoder
    #: `Coefficients`, or a fitted estimator whose classes count from 0.
    _predictor: Any
    family: str | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_encoder" not in state:  # An earlier pickle holds the encoder's fields as its own.
            names = [f.name for f in dataclasses.fields(Encoder) if f"_{f.name}" in state]
            state["_encoder"] = Encoder(**{name: state.pop(f"_{name}") for name in names})
        self.__dict__.update(state)

    def __repr__(self) -> str:
        return f"<Model of {self.target} from {listed(self.features)}>"

    @property
    def features(self) -> list[str]:
        """The only columns that it needs."""
        return [column.name for column in self._encoder.needed]

    def predict(self, X: Any) -> NDArray:
        """Predict a number, or the most probable class, for each row.

        Parameters
        ----------
        X : DataFrame or array
            A DataFrame needs only `features`, in any order. An array needs every column that the
            model was fitted with.

        Returns
        -------
        ndarray of shape (n_rows,)
            The predictions.
        """
        return decide(self, self._predict_and_warn(X))

    def predict_proba(self, X: Any) -> Floats:
        """Predict each class's probability for each row.

        Parameters
        ----------
        X : DataFrame or array
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes`.
        """
        if self.classes is None:
            raise MetasearchError(f"This model predicts {self.target}, which has no classes.")
        return self._predict_and_warn(X)

    def _predict_and_warn(self, X: Any) -> Floats:
        predictions, notes = predict_with_notes(self, X)
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        return predictions


# What the package needs of a model. These are functions, so that they stay out of its public API.


def encoder_of(model: Model) -> Encoder:
    return model._encoder


def with_encoder(model: Model, encoder: Encoder) -> Model:
    return dataclasses.replace(model, _encoder=encoder)


def predictor_of(model: Model) -> Any:
    """Return the model's `Coefficients`, or its fitted estimator."""
    return model._predictor


def family_of(model: Model) -> Family:
    return family_named(model.family) if model.family else default_family(model.classes is not None)


def predict_with_notes(
    model: Model, X: Any, offsets: Floats | None = None
) -> tuple[Floats, list[str]]:
    """Return a number or the classes' probabilities for each row, and warnings about the rows.

    The `offsets` are for a model that does not yet know which columns hold them.
    """
    matrix, notes = model._encoder.encode(X)
    if isinstance(predictor := model._predictor, Coefficients):
        own_offsets, exposures = model._encoder.offsets_and_exposures(X)
        added = np.reshape(own_offsets if offsets is None else offsets, (-1, 1))
        linear = predictor.linear_predictors(matrix) + added
        return family_of(model).predict(linear) * exposures, notes
    n_classes = 0 if model.classes is None else len(model.classes)
    return estimator_predictions(predictor, matrix, n_classes), notes


def decide(model: Model, predictions: Floats) -> NDArray:
    """Turn probabilities into the most probable class. Numbers stay as they are."""
    return predictions if model.classes is None else model.classes[predictions.argmax(axis=1)]


def estimator_predictions(estimator: Any, matrix: Floats, n_classes: int) -> Floats:
    """Return an estimator's numbers, or a probability for each class, even an unseen one."""
    # LightGBM makes up names for an array's columns, and then misses them.
    with filters_kept(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        if not n_classes:
            return np.ravel(estimator.predict(matrix)).astype(float)
        chances, seen = np.zeros((len(matrix), n_classes)), estimator.classes_
        chances[:, seen] = estimator.predict_proba(matrix)[:, : len(seen)]
    return chances
