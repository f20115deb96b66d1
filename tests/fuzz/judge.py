"""Runs the query of one seed with the optimizer on and off, and compares both with DuckDB."""

import threading
import traceback
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from dfschema.logical.validate import validate
from dfschema.optimizer.pipeline import passes
from dfschema.optimizer.rules.decorrelate import decorrelate
from dfschema.planning import physical_steps
from tests.fuzz import data
from tests.fuzz.queries import random_query
from tests.fuzz.scope import Dice
from tests.support import oracle
from tests.support.claims import verify_keys

DATA_SETS = 4


class Verdict(Enum):
    AGREED = "agreed"
    SKIPPED = "refused by DuckDB"
    DISPUTED = "agreed only with DuckDB's optimizer off"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    seed: int
    sql: str
    options: dict
    verdict: Verdict
    detail: str

    def __str__(self):
        return f"seed {self.seed} {self.verdict.value}: {self.detail}\n{self.options}\n{self.sql};"


class Database:
    """The same tables for both engines. We read `stored` from Parquet, in tiny row groups."""

    def __init__(self, tables, path):
        self._tables = tables
        self._connection = oracle.connect(self._tables)
        pq.write_table(self._tables["stored"], path, row_group_size=2)
        self.sources = {**self._tables, "stored": path}

    def ask_duckdb(self, sql, *, optimized=True):
        """None if it refuses, or goes on for ever as it does on a few recursive queries."""
        alarm = threading.Timer(3, self._connection.interrupt)
        alarm.start()
        try:
            self._connection.execute(f"PRAGMA {'enable' if optimized else 'disable'}_optimizer")
            return self._connection.sql(sql).to_arrow_table()
        except (duckdb.InternalException, duckdb.FatalException):
            self._connection = oracle.connect(self._tables)
        except (duckdb.Error, OSError):
            pass
        finally:
            alarm.cancel()
        return None


class Judge:
    def __init__(self, folder):
        self.databases = [
            Database(data.tables(seed), Path(folder, f"{seed}.parquet"))
            for seed in range(DATA_SETS)
        ]

    def __call__(self, seed):
        dice = Dice(seed)
        database, options = self.databases[seed % DATA_SETS], random_options(dice)
        # Few mistakes show in an empty result, so a seed that draws one draws again.
        for _ in range(2):
            query = random_query(dice)
            expected = database.ask_duckdb(query.sql)
            if expected is None or expected.num_rows:
                break
        verdict, detail = _judge(query, expected, options, database)
        return Outcome(seed, query.sql, options, verdict, detail)


def random_options(dice):
    options = {
        "target_partitions": dice.weighted({1: 8, 2: 5, 3: 3, 5: 1}),
        "min_partition_rows": 1,
    }
    if dice.chance(0.25):
        options["broadcast_join_rows"] = 0
    if dice.chance(0.2):
        options["memory_limit"] = dice.choice([1, 500])
    if dice.chance(0.2):
        options["adaptive"] = dice.chance(0.8)
        options["broadcast_join_rows"] = dice.choice([0, 2, 100])
        options["min_partition_rows"] = dice.choice([1, 3])
        options["partitions_per_task"] = dice.randint(1, 2)
        options["partial_reduce"] = dice.choice(["auto", "on", "off"])
    for name in (
        "prefer_sort_aggregate",
        "prefer_sort_merge_join",
        "push_down_local_sort_through_reducers",
    ):
        if dice.chance(0.12):
            options[name] = True
    return options


def _judge(query, expected, options, database):
    if expected is None:
        return Verdict.SKIPPED, ""
    try:
        ctx = oracle.context(database.sources, **options)
        for name in data.KEYED:
            ctx.register(name, database.sources[name], primary_key="id")
        answers = _our_answers(query.sql, ctx, database)
    except Exception as error:
        return Verdict.FAILED, described(error)
    differences = _differences(answers, expected, query.ordered)
    if not differences:
        return Verdict.AGREED, ""
    second_opinion = database.ask_duckdb(query.sql, optimized=False)
    if second_opinion is not None and not _differences(answers, second_opinion, query.ordered):
        return Verdict.DISPUTED, differences
    return Verdict.FAILED, differences


def _our_answers(sql, ctx, database):
    query = ctx.sql(sql)
    for name, plan in passes(query.logical_plan()):
        try:
            validate(plan)
        except Exception as error:
            raise AssertionError(f"invalid plan after {name}: {error}") from error
    *_, (_, unoptimized) = physical_steps(decorrelate(query.logical_plan()), (), ctx.config)
    answers = {"optimizer off": ctx.execute(unoptimized), "optimizer on": query.to_arrow()}
    verify_keys(query.logical_plan(), ctx)
    written = query.to_sql(optimized=len(sql) % 2 == 0)
    answers["read back"] = ctx.sql(written).to_arrow()
    for optimized in True, False:
        found = answers[f"in DuckDB, {written}"] = database.ask_duckdb(written, optimized=optimized)
        if found is not None and not _differences({"": found}, answers["optimizer on"], False):
            break
    return answers


def _differences(answers, expected, ordered):
    found = []
    for name, answer in answers.items():
        try:
            assert answer is not None, "it is refused"
            oracle.assert_same_rows(answer, expected, ordered=ordered)
        except (AssertionError, TypeError) as difference:
            found.append(f"{name}: {difference}")
    return "; ".join(found)


def described(error):
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__}: {str(error)[:400]} ({places})"
