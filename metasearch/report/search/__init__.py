"""A search or a proof in the terminal and as an HTML page."""
