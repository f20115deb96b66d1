"""A session of one table, and a query's result in plain Python."""

from dfschema import SessionContext


def session(source, **options):
    ctx = SessionContext()
    ctx.register("t", source, **options)
    return ctx


def column(ctx, sql):
    return ctx.sql(sql).to_arrow().column(0).to_pylist()


def rows(query):
    return list(zip(*(each.to_pylist() for each in query.to_arrow().columns), strict=True))


def run(sql, source=None, dialect=None):
    ctx = SessionContext(dialect=dialect or "duckdb")
    if source is not None:
        ctx.register("t", source)
    return ctx.sql(sql).to_arrow().to_pydict()
