"""Where studies are stored: a SQLite file or a database server."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from metasearch.support.errors import MetasearchError

DEFAULT_STORAGE = "studies/metasearch.db"
#: Meant for a server, even if mistyped: it must not become a file named after a password.
_LIKE_A_URL = re.compile(r"://|^postgres[\w+]*(:|//)|:[^\\/]+@.*/|\bpassword=")


@dataclass(frozen=True, repr=False)
class Location:
    """The place of a storage. It has no `repr`, since its `url` may hold a password."""

    url: URL
    #: None for a server.
    path: Path | None
    #: Safe to print, and to type again.
    shown: str

    @classmethod
    def parse(cls, storage: str | os.PathLike[str]) -> "Location":
        """Parse a path, a SQLite URL or a PostgreSQL URL."""
        text = os.fspath(storage)
        if isinstance(storage, str) and _LIKE_A_URL.search(text):
            try:
                url = make_url(text)
            except (ArgumentError, ValueError):
                url = None
            if url is None or (url.get_backend_name() != "sqlite" and text.count("@") > 1):
                # Any part of a malformed URL may be the password, so none is repeated.
                raise MetasearchError(
                    "The storage URL is malformed. Write postgresql+psycopg://user:password@host/"
                    "database, with @ in a password as %40."
                )
            if url.get_backend_name() in ("postgresql", "postgres"):
                return cls._server(url)
            if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
                raise MetasearchError("The storage must be a file or a postgresql+psycopg:// URL.")
            text = str(url.database)
        path = Path(text).expanduser().resolve()
        return cls(URL.create("sqlite", database=str(path)), path, text)

    @classmethod
    def _server(cls, url: URL) -> "Location":
        url = url.set(drivername="postgresql+psycopg")
        query = {key: value for key, value in url.query.items() if "password" not in key}
        without_password = URL.create(
            url.drivername, url.username, None, url.host, url.port, url.database, query
        )
        return cls(url, None, without_password.render_as_string())

    @property
    def absolute(self) -> str:
        """Like `shown`, but valid from any working folder."""
        return str(self.path or self.shown)

    def optuna_url(self) -> str:
        """Return the URL to connect with, password included."""
        if self.path:
            return f"sqlite:///{quote(str(self.path))}"
        return self.url.render_as_string(hide_password=False)

    def redact(self, text: str) -> str:
        """Replace the password in `text` with asterisks."""
        in_query = [value for key, value in self.url.query.items() if "password" in key]
        for secret in self.url.password, *in_query:
            if secret:
                text = text.replace(str(secret), "***").replace(quote(str(secret), safe=""), "***")
        return text
