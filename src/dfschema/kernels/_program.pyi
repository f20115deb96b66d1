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
    EQUAL = 15
    NOT_EQUAL = 16
    LESS = 17
    LESS_EQUAL = 18
    GREATER = 19
    GREATER_EQUAL = 20
    NOT = 21
    AND = 22
    OR = 23
    IS_NULL = 24
    IS_NOT_NULL = 25
    CHOOSE = 26
    NULL_IF = 27

def kind_of(data_type: pa.DataType) -> int: ...

@final
class Program:
    def __init__(self, steps: Iterable[tuple[int, ...]]) -> None: ...
    def run(self, inputs: list[Columns], target: Columns) -> Columns | None: ...
