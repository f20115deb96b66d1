from collections.abc import Iterable
from enum import IntEnum
from typing import final

import pyarrow as pa

from dfschema.kernels._columns import Columns

class Op(IntEnum):
    LOAD = 0
    CAST = 1
    WITHIN = 2
    ADD = 3
    SUBTRACT = 4
    MULTIPLY = 5
    DIVIDE = 6
    NEGATE = 7
    ABS = 8
    SQRT = 9
    EXP = 10
    LN = 11
    LOG2 = 12
    LOG10 = 13
    POWER = 14
    LOG1P = 15
    EXPM1 = 16
    EQUAL = 17
    NOT_EQUAL = 18
    LESS = 19
    LESS_EQUAL = 20
    GREATER = 21
    GREATER_EQUAL = 22
    NOT = 23
    AND = 24
    OR = 25
    IS_NULL = 26
    IS_NOT_NULL = 27
    CHOOSE = 28
    NULL_IF = 29
    IS_DISTINCT_FROM = 30
    IS_NOT_DISTINCT_FROM = 31

def kind_of(data_type: pa.DataType) -> int: ...

@final
class Program:
    def __init__(self, steps: Iterable[tuple[int, ...]]) -> None: ...
    def run(self, inputs: list[Columns], target: Columns) -> Columns | None: ...
