"""A fitted model in the terminal and as an HTML page."""
