"""`python -m metasearch`."""

from metasearch.cli import main

if __name__ == "__main__":
    main()
