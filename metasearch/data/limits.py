"""The largest tables that are accepted. Anything larger is refused before work starts."""

MAX_COLUMNS = 20_000
MAX_LEVELS = 1_000
MAX_CELLS = 1_000_000_000
#: Not a limit: past it, a categorical makes calls slow enough to be worth keeping and sharing out.
MANY_LEVELS = 200
