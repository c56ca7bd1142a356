"""A reader for each file format.

To add a format:

1. In a new module here, subclass `metasearch.io.source.Source`, whose docstring says what to
   provide. If the format's library gives Arrow record batches, subclass `columnar.Columnar`
   instead; `feather.py` is a short example. Either way, the constructor takes
   `(content, target, options)`.
2. Add a row to the table `FORMATS` in `opening.py`.

A reader only delivers names and cells; `metasearch.io.inference` decides what they mean. Nothing
is imported here, so that a format's library loads only when a file needs it.
"""
