"""Connections to a SQLite file that several processes may write.

In WAL mode a commit goes to a log, which a checkpoint copies into the file. Before SQLite 3.51.3
(or 3.50.7, or 3.44.6), a checkpoint that starts while another connection commits can lose data:
sqlite.org/wal.html#walresetbug. So ours hold the write lock, which SQLite's automatic ones do not.
The one that SQLite makes on closing is safe, as it locks the whole file.
"""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

#: A longer log is due for a checkpoint. This is about SQLite's own limit.
LOG_BYTES = 2**22
_SECONDS_TO_WAIT = 60


class SharedConnection(sqlite3.Connection):
    """A connection that makes checkpoints only while no other can write. `connect` opens one."""

    path: PurePath

    def commit(self) -> None:
        has_written = self.in_transaction
        super().commit()
        if has_written:
            self.checkpoint_if_due()

    def checkpoint_if_due(self) -> None:
        """Copy a long log into the file. Call it after a write that needed no `commit`."""
        # The write itself has succeeded, and the next one will try again.
        with suppress(OSError, sqlite3.OperationalError):
            if Path(f"{self.path}-wal").stat().st_size > LOG_BYTES:
                # A connection cannot make a checkpoint within a transaction, so it takes two.
                with closing(connect(self.path)) as lock_holder:
                    lock_holder.execute("BEGIN IMMEDIATE")
                    self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def connect(path: PurePath, options: str = "mode=rw") -> SharedConnection:
    """Open a file with these options of a SQLite URI. Any thread may use the connection."""
    # Not `as_uri`, which makes a network path's server the URI's host. SQLite refuses that.
    uri = f"file:{quote(os.fsencode(path), safe='')}?{options}"
    connection = sqlite3.connect(
        uri, timeout=_SECONDS_TO_WAIT, uri=True, check_same_thread=False, factory=SharedConnection
    )
    connection.path = path
    connection.execute("PRAGMA wal_autocheckpoint = 0")
    # A log that starts anew is cut back, so its size tells when it is due again.
    connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")
    return connection
