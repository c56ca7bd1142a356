"""Reading tables from files, and writing them.

`reading.read_table` is the way in. It opens the file with a reader from `formats/`, and turns its
cells into typed columns with the guesses in `inference/`.
"""
