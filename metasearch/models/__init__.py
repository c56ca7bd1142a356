"""The regularised reference model on all features, and the fitted model that predicts."""
