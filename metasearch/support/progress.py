"""Progress reporting."""

from metasearch.support.notes import warn_caller


class Progress:
    """The receiver of progress reports. This one passes on only warnings; subclasses show all."""

    def note(self, text: str) -> None:
        """Show a line to the user."""

    def guess(self, text: str) -> None:
        """Say what was assumed about the input. A command's JSON has it among its notes."""
        self.note(text)

    def warn(self, *texts: str) -> None:
        """Warn about the arguments. A command's JSON has these among its notes."""
        warn_caller(list(texts))

    def begin(self, label: str, total: float, done: float = 0) -> None:
        """Start a stage of `total` units of work, and end the previous one."""

    def advance(self, amount: float = 1) -> None:
        """Count so many more units of the stage as done."""

    def found(self, score: float) -> None:
        """Report the stage's best score so far."""
