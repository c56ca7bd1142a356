"""`fit` and `predict`: a model of few features, chosen for how well it predicts new rows.

`fit.py` lists the stages. The `fit` command reaches it through `dataset_fit.py`.
"""
