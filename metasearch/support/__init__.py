"""Small tools for every part: errors, atomic files, Ctrl-C, threads, warnings and progress."""
