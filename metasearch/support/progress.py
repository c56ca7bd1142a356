"""How long work tells its caller what it is doing."""


class Progress:
    """Hears everything and shows nothing."""

    def note(self, text: str) -> None:
        """A line for the user."""

    def begin(self, label: str, total: float, done: float = 0) -> None:
        """A new stage, which ends the last."""

    def advance(self, amount: float = 1) -> None:
        """More of the stage is done."""

    def found(self, score: float) -> None:
        """The stage's best score so far."""
