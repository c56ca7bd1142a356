"""From what the user gave (a table or a function, and options) to a problem to search."""
