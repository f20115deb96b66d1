"""Real engines behind one interface. Each listens on a local socket or on 127.0.0.1."""

import datetime
import getpass
import importlib
import logging
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from tests.support import postgres

_MYSQLD = Path(__file__).parents[2] / "build/mysql/bin/mysqld"
_TYPES = {
    "bool": "BOOLEAN",
    "int8": "SMALLINT",
    "int16": "SMALLINT",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "float": "FLOAT(24)",
    "double": "DOUBLE PRECISION",
    "string": "TEXT",
    "binary": "BLOB",
    "date32[day]": "DATE",
    "time64[us]": "TIME(6)",
    "timestamp[us]": "TIMESTAMP",
    "timestamp[us, tz=UTC]": "TIMESTAMPTZ",
    "duration[us]": "INTERVAL",
}


class EngineError(Exception):
    pass


def _library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        postgres.missing(name)


class Database:
    """One that has Python's database API."""

    def __init__(self, connection, error, mark="%s", quote='"', **types):
        self.connection, self._error, self._mark, self._quote = connection, error, mark, quote
        self._types = _TYPES | {key.replace("_us", "[us]"): each for key, each in types.items()}

    def rows(self, sql):
        with closing(self.connection.cursor()) as cursor:
            try:
                cursor.execute(sql)
                self.names = [each[0] for each in cursor.description or ()]
                return list(map(tuple, cursor.fetchall())) if cursor.description else []
            except self._error as error:
                raise EngineError(str(error)) from None

    def load(self, tables):
        for name, table in tables.items():
            name = self._quoted(name)
            columns = (f"{self._quoted(e.name)} {self._type(e.type)}" for e in table.schema)
            self.rows(f"DROP TABLE IF EXISTS {name}")
            self.rows(f"CREATE TABLE {name} ({', '.join(columns)})")
            name = name.replace("%", "%%") if self._mark == "%s" else name
            marks = ", ".join([self._mark] * table.num_columns)
            rows = zip(*(map(self._stored, e.to_pylist()) for e in table.columns), strict=True)
            with closing(self.connection.cursor()) as cursor:
                cursor.executemany(f"INSERT INTO {name} VALUES ({marks})", list(rows))

    def _quoted(self, name):
        return self._quote + name.replace(self._quote, 2 * self._quote) + self._quote

    def _type(self, type):
        if pa.types.is_list(type):
            return f"{self._type(type.value_type)}[]"
        if pa.types.is_decimal(type):
            return self._types.get("decimal", f"DECIMAL({type.precision}, {type.scale})")
        return self._types[str(type)]

    def _stored(self, value):
        if self._error is not sqlite3.Error:
            return value
        if isinstance(value, Decimal):
            return float(value)
        return str(value) if isinstance(value, datetime.date) else value


@contextmanager
def _sqlite(is_binary):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        yield Database(connection, sqlite3.Error, mark="?", decimal="REAL")


@contextmanager
def _postgres(is_binary):
    psycopg = _library("psycopg")
    english = () if is_binary else ("--locale-provider=icu", "--icu-locale=en")
    with postgres.started(("--locale=C.UTF-8", *english)) as server:
        address = {"host": "127.0.0.1", "port": server.port, "user": "postgres"}
        with psycopg.connect(**address, autocommit=True, options="-c timezone=UTC") as connection:
            yield Database(connection, psycopg.Error, binary="BYTEA")


@contextmanager
def _mysql(is_binary):
    pymysql = _library("pymysql")
    program = _MYSQLD if _MYSQLD.exists() else shutil.which("mysqld") or postgres.missing("MySQL")
    with tempfile.TemporaryDirectory() as folder:
        command = [
            program,
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--user={getpass.getuser()}",
        ]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        command += ["--skip-networking", "--mysqlx=OFF", f"--socket={folder}/socket"]
        command += [
            "--skip-log-bin",
            "--innodb-flush-log-at-trx-commit=0",
            "--default-time-zone=+00:00",
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not os.path.exists(f"{folder}/socket"):
                    time.sleep(0.05)
                address = {"unix_socket": f"{folder}/socket", "user": "root"}
                with pymysql.connect(**address, autocommit=True) as connection:
                    text = "TEXT" + " COLLATE utf8mb4_0900_bin" * is_binary
                    types = {"string": text, "timestamp_us": "DATETIME(6)"}
                    database = Database(connection, pymysql.Error, quote="`", **types)
                    database.rows("CREATE DATABASE test")
                    database.rows("USE test")
                    yield database
            finally:
                server.kill()


class Spark:
    def __init__(self, session, folder):
        self._session, self._path = session, f"{folder}/table.parquet"

    def rows(self, sql):
        try:
            return list(map(tuple, self._session.sql(sql).collect()))
        except Exception as error:  # Java's come in many classes.
            raise EngineError(str(error)[:400]) from None

    def load(self, tables):
        """As local relations, which Spark evaluates without a job."""
        for name, table in tables.items():
            fields = (
                each.with_type(pa.timestamp("us", "UTC"))
                if pa.types.is_timestamp(each.type)
                else each
                for each in table.schema
            )
            parquet.write_table(table.cast(pa.schema(fields)), self._path)
            read = self._session.read.parquet(self._path)._jdf
            local = self._session._jsparkSession.createDataFrame(
                read.collectAsList(), read.schema()
            )
            local.createOrReplaceTempView("`" + name.replace("`", "``") + "`")


@contextmanager
def _spark(is_binary):
    builder = _library("pyspark.sql").SparkSession.builder.master("local[1]")
    logging.disable()
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.python.sql.dataFrameDebugging.enabled": "false",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": folder,
        }
        with builder.config(map=settings).getOrCreate() as session:
            yield Spark(session, folder)
    logging.disable(logging.NOTSET)


SERVERS = {"sqlite": _sqlite, "postgres": _postgres, "mysql": _mysql, "spark": _spark}


@contextmanager
def started(name, tables, is_binary=False):
    """Text has the collation that people's databases have, unless it `is_binary`."""
    with SERVERS[name](is_binary) as engine:
        engine.load(tables)
        yield engine
