"""What a file does not state: its encoding, separator, header, numbers, dates and totals."""
