"""Models that predict: regularised linear ones, and the file that keeps a fitted one."""
