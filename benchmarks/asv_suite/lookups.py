"""DFSchema's name index across widths: scan against index, lazy against eager, time and memory."""

import pyarrow as pa

from dfschema import DFSchema
from dfschema._index import build_index, first_by_scan, index_bytes

WIDTHS = [4, 8, 9, 16, 32, 64, 128, 200, 1_000, 10_240, 100_000]


def arrow_schema(width):
    return pa.schema([(f"c{i}", pa.int64()) for i in range(width)])


def spread_names(width, count):
    """Names from evenly across the schema. Like a query's, they are not the schema's objects."""
    return [f"c{(2 * i + 1) * width // (2 * count)}" for i in range(count)]


class ScanAgainstIndex:
    """A fresh schema and some lookups, so that the index has to repay its build."""

    params = (WIDTHS, [2, 8, 32, "width"], ["scan", "index"])
    param_names = ("width", "lookups", "strategy")

    def setup(self, width, lookups, strategy):
        if (width, lookups, strategy) == (100_000, "width", "scan"):
            raise NotImplementedError("quadratic: many seconds a sample")  # asv skips it
        self.arrow = arrow_schema(width)
        self.names = spread_names(width, width if lookups == "width" else lookups)

    def time_lookups(self, width, lookups, strategy):
        schema = DFSchema.from_arrow(self.arrow)
        if strategy == "scan":
            for name in self.names:
                first_by_scan(schema, None, name)
        else:
            build_index(schema)
            for name in self.names:
                schema.index_of_column_by_name(None, name)


class LazyAgainstEager:
    """Most schemas in a plan are never searched, and an eager index charges for them too."""

    params = (WIDTHS, [0, 2], ["lazy", "eager"])
    param_names = ("width", "lookups", "build")

    def setup(self, width, lookups, build):
        self.arrow = arrow_schema(width)
        self.names = spread_names(width, lookups)

    def time_schema(self, width, lookups, build):
        schema = DFSchema.from_arrow(self.arrow)
        if build == "eager":
            build_index(schema)
        schema.resolve_many(self.names)


class Build:
    params = (WIDTHS,)
    param_names = ("width",)

    def setup(self, width):
        self.arrow = arrow_schema(width)

    def time_from_arrow(self, width):
        DFSchema.from_arrow(self.arrow)

    def time_from_arrow_and_index(self, width):
        build_index(DFSchema.from_arrow(self.arrow))

    def time_dict_of_names(self, width):
        return {name: i for i, name in enumerate(self.arrow.names)}

    def track_index_bytes_per_field(self, width):
        schema = DFSchema.from_arrow(self.arrow)
        build_index(schema)
        return index_bytes(schema) / width

    track_index_bytes_per_field.unit = "bytes"


class WarmLookups:
    """1,000 lookups in a schema that has been searched before."""

    params = (WIDTHS,)
    param_names = ("width",)

    def setup(self, width):
        self.schema = DFSchema.from_arrow(arrow_schema(width), "t")
        self.names = spread_names(width, 1_000)
        self.positions = {name: i for i, name in enumerate(self.schema.names)}
        self.schema.resolve("c0")

    def time_index_of_column_by_name(self, width):
        schema = self.schema
        for name in self.names:
            schema.index_of_column_by_name(None, name)

    def time_resolve_many(self, width):
        self.schema.resolve_many(self.names, "t")

    def time_dict_get(self, width):
        positions = self.positions
        for name in self.names:
            positions.get(name)


class Derive:
    """Deriving a schema and searching it, which should cost the same at every width."""

    params = ([1_000, 10_240, 100_000],)
    param_names = ("width",)

    def setup(self, width):
        self.schema = DFSchema.from_arrow(arrow_schema(width), "t")
        self.excluded = spread_names(width, 100)
        self.computed = [DFSchema([(None, pa.field(f"x{i}", pa.int64()))]) for i in range(200)]
        self.schema.resolve("c0")

    def time_exclude_100(self, width):
        self.schema.exclude(self.excluded).resolve("c0")

    def time_stack_200(self, width):
        schema = self.schema
        for computed in self.computed:
            schema = schema.join(computed).replace_qualifier("layer")
            schema.resolve("c0")
