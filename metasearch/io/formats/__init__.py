"""A reader for each file format. `opening.py` chooses among them."""
