"""The methods of the prediction benchmark. Each gives its predictions and the features it uses.

Every peer chooses its settings by 5-fold cross-validation of the loss that it is judged by.
"""

import numpy as np
from scipy.special import expit, softmax
from sklearn import linear_model
from sklearn.model_selection import KFold, StratifiedKFold


def _folds(classes):
    return (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0)


def _logistic(X, y, ratios, solver, strengths, tol):
    return linear_model.LogisticRegressionCV(
        Cs=strengths,
        l1_ratios=ratios,
        solver=solver,
        cv=_folds(True),
        scoring="neg_log_loss",
        tol=tol,
        max_iter=300,
        random_state=0,
        **({"intercept_scaling": 10} if solver == "liblinear" else {}),
    ).fit(X, y)


def _answer(model, X_test, classes):
    used = np.atleast_2d(model.coef_).any(axis=0)
    return (model.predict_proba if classes else model.predict)(X_test), used


def metasearch(X, y, X_test, classes):
    import metasearch as ms

    model = (ms.SubsetClassifier if classes else ms.SubsetRegressor)(random_state=0).fit(X, y)
    return (model.predict_proba if classes else model.predict)(X_test), model.get_support()


def lasso(X, y, X_test, classes):
    if not classes:
        return _answer(linear_model.LassoCV(cv=_folds(False)).fit(X, y), X_test, False)
    solver = "liblinear" if y.max() == 1 else "saga"
    return _answer(_logistic(X, y, [1], solver, np.logspace(-2.5, 2, 19), 1e-3), X_test, True)


def elastic_net(X, y, X_test, classes):
    if not classes:
        model = linear_model.ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9, 1], alphas=50, cv=_folds(False))
        return _answer(model.fit(X, y), X_test, False)
    model = _logistic(X, y, [0.2, 0.7], "saga", np.logspace(-2.5, 2, 13), 3e-3)
    return _answer(model, X_test, True)


def ridge(X, y, X_test, classes):
    """Also the common final model, which is refitted on every method's features."""
    if not X.shape[1]:
        X, X_test = np.zeros((len(X), 1)), np.zeros((len(X_test), 1))
    if classes:
        return _answer(_logistic(X, y, [0], "lbfgs", np.logspace(-3, 2, 11), 1e-4), X_test, True)
    return _answer(linear_model.RidgeCV(np.logspace(-3, 4, 29)).fit(X, y), X_test, False)


def abess(X, y, X_test, classes):
    """With a choice of ridge penalties, without which it does far worse."""
    from abess import linear

    kinds = linear.LinearRegression, linear.LogisticRegression, linear.MultinomialRegression
    most = min(X.shape[1], len(X) // 2, 100)
    sizes = np.unique(np.geomspace(1, most, 12).round().astype(int))
    alphas = [0.3, 3.0, 30.0] if classes else [0.0, 0.01 * len(X), 0.1 * len(X)]
    kind = kinds[min(int(y.max()), 2) if classes else 0]
    model = kind(support_size=sizes.tolist(), alpha=alphas, cv=5).fit(X, y)
    linear_part = X_test @ model.coef_ + model.intercept_
    used = model.coef_.reshape(X.shape[1], -1).any(axis=1)
    return (_probabilities(linear_part) if classes else linear_part), used


def l0learn(X, y, X_test, classes):
    """The L0L2 penalty, which its authors advise for prediction. It takes two classes at most."""
    import l0learn

    if classes and y.max() > 1:
        return None
    mean, scale = y.mean(), y.std()  # Its cross-validation goes wrong with a large intercept.
    fit = l0learn.cvfit(
        np.asfortranarray(X),
        2.0 * y - 1 if classes else (y - mean) / scale,
        loss="Logistic" if classes else "SquaredError",
        penalty="L0L2",
        num_folds=5,
        num_gamma=4 if classes else 6,
        gamma_max=0.03 if classes else 10.0,
        gamma_min=1e-4,
        num_lambda=50,
        max_support_size=min(X.shape[1], 100),
    )
    row = int(np.argmin([np.min(means) for means in fit.cv_means]))
    place = int(np.argmin(fit.cv_means[row]))
    weights = fit.coeffs[row][:, place].toarray().ravel()
    linear_part = X_test @ weights + fit.intercepts[row][place]
    return (_probabilities(linear_part) if classes else mean + scale * linear_part), weights != 0


def _probabilities(linear_part):
    if linear_part.ndim == 2:
        return softmax(linear_part, axis=1)
    return expit(np.column_stack([-linear_part, linear_part]))


METHODS = {m.__name__: m for m in (metasearch, lasso, elastic_net, ridge, abess, l0learn)}
