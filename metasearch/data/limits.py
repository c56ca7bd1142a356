"""The largest tables that are accepted. Anything larger is refused before work starts."""

MAX_COLUMNS = 20_000
MAX_LEVELS = 1_000
MAX_CELLS = 1_000_000_000
#: Of what a compressed file unpacks to, and of a Stata file. Both are held in memory.
MAX_HELD_BYTES = 1_000_000_000
#: The next two limits are on all categoricals that take so many columns each.
MANY_LEVELS = 100
MAX_LEVEL_CELLS = 100_000_000
#: In a linear model.
MAX_ABSORBED_LEVELS = 3_000
