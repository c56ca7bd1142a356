"""The largest tables that are accepted. Anything larger is refused before work starts."""

MAX_COLUMNS = 20_000
MAX_LEVELS = 1_000
MAX_CELLS = 1_000_000_000
#: For what a compressed file unpacks to, and for a Stata file. Both are held in memory.
MAX_HELD_BYTES = 1_000_000_000
#: The next two limits are on the total of all categoricals that have at least so many levels.
MANY_LEVELS = 100
MAX_LEVEL_CELLS = 100_000_000
#: The most columns that they may take in a linear model.
MAX_ABSORBED_LEVELS = 3_000
#: Below this, a float holds every integer exactly.
EXACT_INTEGERS = 2**53
