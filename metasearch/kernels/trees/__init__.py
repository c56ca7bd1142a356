"""Decision trees (CART), grown exactly as scikit-learn grows them."""
