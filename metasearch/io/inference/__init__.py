"""Guessing what a file does not state: encoding, separator, header, numbers, dates and totals."""
