"""Parses a database URL and translates driver errors. No name or message contains a password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import dropwhile
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy

from regrain.errors import InputError

_URL_HINT = "Write the URL like postgresql://user:password@host/database or sqlite:///data.db."
_FILE_URL_SCHEMES = {"http", "https", "ftp", "s3", "gs", "az", "abfs", "abfss", "hdfs", "file"}
_SECRET_OPTION = re.compile("pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)
_PACKAGES = {
    "pymysql": "'regrain[mysql]'",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "cx_Oracle": "oracledb",
}


class DatabaseAddress:
    def __init__(self, text: str) -> None:
        try:
            url = sqlalchemy.make_url(text.strip())
        except sqlalchemy.exc.ArgumentError, ValueError:
            raise InputError(f"The database URL is not valid. {_URL_HINT}") from None
        after_password = text.partition("@")[2] if url.password else ""
        if "@" in re.sub(r"[?&]\w+=[^&]*", "", after_password):
            raise InputError("The database URL has a second @. In a password, write @ as %40.")
        if re.search(r"[;&]\s*\w+\s*=", f"{url.host}/{url.database}"):
            raise InputError("In a database URL, options follow a ?, as in /shop?sslmode=require.")
        self.backend = url.get_backend_name().lower()
        if self.backend in _FILE_URL_SCHEMES:
            raise InputError(f"{self.backend}:// URLs are not supported. Give a local file path.")
        if self.backend in ("postgres", "postgresql"):
            self.backend, url = "postgresql", url.set(drivername="postgresql+psycopg")
        if url.drivername.lower() in ("mysql", "mariadb"):
            url = url.set(drivername=f"{self.backend}+pymysql")
        self.url = url
        self.path = Path(url.database or "") if self.backend in ("sqlite", "duckdb") else None
        port = f":{url.port}" if url.port else ""
        self.name = f"{self.backend}://{url.host or ''}{port}/{url.database or ''}"

    def import_driver(self, module: str) -> Any:
        try:
            return import_module(module)
        except ImportError:
            raise self._build_driver_error(f"'regrain[{self.backend}]'") from None

    def create_engine(self, read_only: bool) -> sqlalchemy.Engine:
        url = self.url
        if self.backend == "postgresql":
            self.import_driver("psycopg")
        if self.backend == "sqlite" and read_only and self.path is not None:
            url = url.set(database=self.path.absolute().as_uri(), query={"mode": "ro", "uri": "1"})
        try:
            return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        except sqlalchemy.exc.NoSuchModuleError:
            message = f"{url.drivername} is not an installed SQLAlchemy dialect. {_URL_HINT}"
            raise InputError(message) from None
        except ImportError as error:
            raise self._build_driver_error(_PACKAGES.get(error.name or "", error.name)) from None
        except (sqlalchemy.exc.ArgumentError, ValueError) as error:
            raise self._build_redacted_error(error, _URL_HINT) from None

    @contextmanager
    def translate_errors(self, errors: Any, hint: str) -> Iterator[None]:
        """Convert the exception types `errors` to a redacted `InputError` that ends with `hint`."""
        try:
            yield
        except errors as error:
            raise self._build_redacted_error(getattr(error, "orig", None) or error, hint) from None

    def _build_driver_error(self, package: str | None) -> InputError:
        return InputError(f"{self.name} needs a driver. Install it: pip install {package}")

    def _build_redacted_error(self, error: BaseException, hint: str) -> InputError:
        cause = str(error).strip().partition("\n")[0]
        options = self.url.normalized_query.items()
        secrets = [v for option, values in options if _SECRET_OPTION.search(option) for v in values]
        for secret in filter(None, [self.url.password, *secrets]):
            cause = cause.replace(secret, "***").replace(quote(secret, safe=""), "***")
        # An unescaped & in a password makes its tail look like further options.
        for option, values in dropwhile(lambda pair: not _SECRET_OPTION.search(pair[0]), options):
            for tail in filter(None, () if _SECRET_OPTION.search(option) else (option, *values)):
                cause = re.sub(rf"(?<!\w){re.escape(tail)}(?!\w)", "***", cause)
        return InputError(f"{self.name}: {cause.rstrip('.')}. {hint}")
