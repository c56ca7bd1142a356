"""Progress reporting."""


class Progress:
    """The receiver of progress reports. This one ignores them; subclasses show them."""

    def note(self, text: str) -> None:
        """Show a line to the user."""

    def begin(self, label: str, total: float, done: float = 0) -> None:
        """Start a stage of `total` units of work, and end the previous one."""

    def advance(self, amount: float = 1) -> None:
        """Count so many more units of the stage as done."""

    def found(self, score: float) -> None:
        """Report the stage's best score so far."""
