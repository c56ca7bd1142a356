"""Models that predict: regularised linear ones, and a fitted one with its encoding."""
