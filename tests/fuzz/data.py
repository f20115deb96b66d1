"""The tables that random queries read. They are tiny, so that a product of several is small."""

import pyarrow as pa

from tests.fuzz.scope import Type
from tests.support.tables import mixed

COLUMNS = {
    "id": Type.INTEGER,
    "k": Type.INTEGER,
    "i": Type.INTEGER,
    "f": Type.DOUBLE,
    "m": Type.DECIMAL,
    "s": Type.TEXT,
    "b": Type.BOOLEAN,
    "d": Type.DATE,
}
KEYED = ("u", "v", "stored")
TABLE_WEIGHTS = {"t": 8, "u": 8, "v": 6, "stored": 5, "blanks": 1, "nothing": 1}


def tables(seed):
    """`id` is unique and never NULL, and `t` and `v` declare that it is not."""
    sizes = {"t": 13, "u": 9, "v": 5, "stored": 10, "blanks": 2, "nothing": 0}
    names = list(COLUMNS)[1:]
    made = {name: mixed(rows, f"{name}{seed}", names) for name, rows in sizes.items()}
    # A slice, whose bitmaps start within a byte.
    made["t"] = pa.concat_tables([made["v"], made["t"]]).combine_chunks().slice(sizes["v"])
    schema = made["t"].schema
    for name in "tv":
        made[name] = made[name].cast(schema.set(0, schema.field("id").with_nullable(False)))
    nulls = {name: pa.nulls(sizes["blanks"], schema.field(name).type) for name in names}
    made["blanks"] = pa.table({"id": made["blanks"]["id"], **nulls})
    return made
