"""Planning time of each shape, from SQL text to physical plan, across table widths."""

from benchmarks import shapes
from dfschema import SessionContext, UnsupportedError

WIDTHS = (4, 8, 9, 16, 32, 64, 128, 200, 1_000, 10_240, 100_000)


class Planning:
    """On tables that have been registered and queried before."""

    params = (WIDTHS, tuple(shapes.SHAPES))
    param_names = ("width", "shape")
    rounds = 1
    repeat = (3, 10, 1.0)

    def setup(self, width: int, shape: str) -> None:
        self.context = SessionContext()
        for name in shapes.tables_of(shape):
            self.context.register(name, shapes.table(name, width))
        self.texts = shapes.texts(shape, width)
        try:
            self.time_plan(width, shape)
        except UnsupportedError as error:
            raise NotImplementedError(str(error)) from error  # asv reports this as n/a.

    def time_plan(self, width: int, shape: str) -> None:
        self.context.sql(next(self.texts)).physical_plan()


class FirstQuery:
    """What is paid once for a table: registering it, and the first lookup of a name in it."""

    params = (WIDTHS,)
    param_names = ("width",)
    rounds = 1
    repeat = (3, 10, 1.0)

    def setup(self, width: int) -> None:
        self.table = shapes.table("t", width)
        self.texts = shapes.texts("one", width)

    def time_register_and_plan(self, width: int) -> None:
        context = SessionContext()
        context.register("t", self.table)
        context.sql(next(self.texts)).physical_plan()
