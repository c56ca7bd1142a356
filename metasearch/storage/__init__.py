"""Studies and the score cache. The only SQL."""
