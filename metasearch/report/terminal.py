"""Text, tables and progress bars. Nothing is read as markup, so users' names stay text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from metasearch.support.progress import Progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _plain(text: str) -> Text:
    return Text(_CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text))


class Screen:
    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)

    def say(self, *lines: str, style: str | None = None) -> None:
        for line in lines or [""]:
            self.console.print(_plain(line), style=style, soft_wrap=True)

    def table(
        self, columns: Sequence[str], rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)
    ) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, column in enumerate(columns):
            table.add_column(
                _plain(column), justify="left" if position in left else "right", overflow="fold"
            )
        for row in rows:
            table.add_row(*map(_plain, row))
        self.console.print(table)


class _Bar(Progress):
    def __init__(self, screen: Screen, bar: bars.Progress) -> None:
        self._screen, self._bar = screen, bar
        self._stage: bars.TaskID | None = None

    def note(self, text: str) -> None:
        self._screen.say(text)

    def begin(self, label: str, total: float, done: float = 0) -> None:
        if self._stage is not None:
            self._bar.remove_task(self._stage)
        self._stage = self._bar.add_task(_plain(label).plain, total=total, completed=int(done))

    def advance(self, amount: float = 1) -> None:
        if self._stage is not None:
            self._bar.advance(self._stage, amount)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on standard error. In a log file only the notes appear."""
    screen = Screen(stderr=True)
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
        disable=not (screen.console.is_terminal or screen.console.is_jupyter),
    )
    with bar:
        yield _Bar(screen, bar)


def written(*paths: str | None) -> None:
    for path in filter(None, paths):
        Screen().say(f"Wrote {path}")
