"""`fit` and `predict`: a model of few features, chosen for how well it predicts new rows."""
