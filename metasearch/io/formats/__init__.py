"""A reader for each file format.

To add a format:

1. In a new module here, subclass `metasearch.io.source.Source`, whose docstring says what to
   provide. If the format's library gives Arrow record batches, subclass `columnar.Columnar`
   instead; `feather.py` is a short example. Either way, the constructor takes
   `(content, target, options)`.
2. Add a row to the table `FORMATS` in `opening.py`. A format is told by its first bytes alone, so
   its signature must allow for a byte-order mark, and must not match a line of CSV.
3. Test it in tests/io/formats/, and name it for users: in docs/tables.md, in the help in
   `cli/flags.py`, and in the refusal in `io/inference/charset.py`.

Writing a format is a separate matter, of `io/writing.py`.

A reader only delivers names and cells; `metasearch.io.inference` decides what they mean. Nothing
is imported here, so that a format's library loads only when a file needs it.
"""
