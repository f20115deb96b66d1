"""The cost of importing."""

from benchmarks import imports


class Import:
    params = (imports.STATEMENTS,)
    param_names = ("statement",)
    unit = "seconds"

    def track_beyond_pyarrow(self, statement: str) -> float:
        return imports.seconds_beyond_pyarrow(statement)
