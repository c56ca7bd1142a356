"""Text, tables and progress bars in the terminal.

Nothing is read as markup, so users' names stay text.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from metasearch.kernels.allowance import ALLOWANCE
from metasearch.support.formatting import spell_score, spell_seconds
from metasearch.support.progress import Progress

_COMPILING = "Compiling the kernels that this job needs. Later jobs will not wait for them."
#: In seconds: the wait before a log's first line of progress, and the longest between two.
_FIRST_LINE, _MOST_BETWEEN_LINES = 1.0, 60.0
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _printable(text: str) -> Text:
    """Replace control characters by their escapes, so that a name cannot steer the terminal."""
    return Text(_CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text))


class Screen:
    """Prints lines and tables to standard output, or to standard error."""

    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)

    def say(self, *lines: str, style: str | None = None) -> None:
        """Print each line. Without any, print an empty one."""
        for line in lines or [""]:
            self.console.print(_printable(line), style=style, soft_wrap=True)

    def table(
        self, columns: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)
    ) -> None:
        """Print a table. The columns at the positions in `left` are left-aligned."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, column in enumerate(columns):
            table.add_column(
                _printable(column), justify="left" if position in left else "right", overflow="fold"
            )
        for row in rows:
            table.add_row(*map(_printable, row))
        self.console.print(table)


class ShownProgress(Progress):
    """A command's progress, which also keeps the guesses and warnings for its JSON."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self._screen.say(text)

    def guess(self, text: str) -> None:
        self.notes.append(text)
        self.note(text)

    def warn(self, *texts: str) -> None:
        for text in texts:
            if text not in self.notes:
                self.notes.append(text)
                self._screen.say(f"Warning: {text}", style="yellow")


class _ProgressBar(ShownProgress):
    """Progress for an interactive terminal: one bar, for the current stage."""

    def __init__(self, screen: Screen, bar: bars.Progress) -> None:
        super().__init__(screen)
        self._bar = bar
        self._stage: bars.TaskID | None = None
        self._label = ""

    def begin(self, label: str, total: float, done: float = 0) -> None:
        if self._stage is not None:
            self._bar.remove_task(self._stage)
        self._label = _printable(label).plain
        self._stage = self._bar.add_task(self._label, total=total, completed=int(done))

    def advance(self, amount: float = 1) -> None:
        if self._stage is not None:
            self._bar.advance(self._stage, amount)

    def found(self, score: float) -> None:
        if self._stage is not None:
            self._bar.update(self._stage, description=f"{self._label}, best {spell_score(score)}")


class _ProgressLines(ShownProgress):
    """Progress for a log: nothing from quick work, then lines ever further apart."""

    def __init__(self, screen: Screen) -> None:
        super().__init__(screen)
        self._began = time.monotonic()
        self._due: float | None = None
        self.begin("", 0)

    def begin(self, label: str, total: float, done: float = 0) -> None:
        self._label, self._total, self._done, self._best = label, total, done, ""

    def found(self, score: float) -> None:
        self._best = f", best {spell_score(score)}"

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        seconds = time.monotonic() - self._began
        if self._due is None:  # Until now it was loading, which says nothing about the work.
            self._due = seconds + _FIRST_LINE
        if seconds >= self._due and self._total:
            self._due = seconds + min(max(seconds / 2, _FIRST_LINE), _MOST_BETWEEN_LINES)
            count = f" ({self._done:,.0f} of {self._total:,.0f})" if self._total > 1 else ""
            share = min(self._done / self._total, 1)
            self.note(
                f"{self._label}: {share:.0%}{count}{self._best}, after {spell_seconds(seconds)}."
            )


@contextmanager
def showing_progress() -> Iterator[ShownProgress]:
    """Show progress on standard error: a bar in a terminal, and lines in a pipe or a file."""
    screen = Screen(stderr=True)
    ALLOWANCE.on_compiling = partial(screen.say, _COMPILING)
    if not (screen.console.is_interactive or screen.console.is_jupyter):
        yield _ProgressLines(screen)
        return
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
        console=screen.console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=600,
    )
    with bar:
        yield _ProgressBar(screen, bar)


def print_written(*paths: str | None) -> None:
    """Tell the user which files were written, skipping paths that are None."""
    for path in filter(None, paths):
        Screen().say(f"Wrote {path}")
