"""A session of one table, and the first column of a query."""

from dfschema import SessionContext


def session(source, **options):
    ctx = SessionContext()
    ctx.register("t", source, **options)
    return ctx


def column(ctx, sql):
    return ctx.sql(sql).to_arrow().column(0).to_pylist()
