"""Evaluates expressions over a batch of Arrow arrays."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.errors import ExecutionError
from dfschema.expr.across import by_rows, in_row_order
from dfschema.expr.fusion import Fused, fusable, fuse
from dfschema.expr.lambdas import LambdaCall
from dfschema.expr.nodes import (
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    ColumnRef,
    Expr,
    InList,
    Literal,
    Or,
    Random,
    Try,
)
from dfschema.expr.rewrite import conjuncts
from dfschema.expr.subsets import PartialResult, Subset, take_rows
from dfschema.expr.templates import Across
from dfschema.functions.scalar.comparison import is_in
from dfschema.kernels._columns import Columns
from dfschema.kernels.blocks import Block
from dfschema.text import printable
from dfschema.tree.walk import Recursion, post_order, run
from dfschema.types import BIGINT, is_boolean, is_numeric, is_string
from dfschema.types.buffers import (
    Mask,
    Value,
    by_entry,
    from_mask,
    from_numpy,
    rows_equal_to,
    to_array,
)
from dfschema.types.casts import cast_array
from dfschema.types.constants import array_of, scalar_of, value_of

_NARROW_BELOW = 0.2
"""With this share of the rows left, copying them costs less than testing the others again."""


class Evaluator:
    """Evaluates one operator's expressions, batch after batch, on one thread."""

    def __init__(
        self, run_seed: int = 0, partition: int = 0, check: Callable[[], object] = bool
    ) -> None:
        """`check` is called before each kernel, and raises if the run has been stopped."""
        self._check = check
        self._run_seed = run_seed
        self._partition = partition
        self._generators: dict[int, np.random.Generator] = {}
        # Caches go by `id`. Holding the roots keeps every node alive, and so its id its own.
        self._roots: dict[int, Expr] = {}
        self._shared: set[int] = set()
        self._constants: dict[int, Value] = {}
        self._value_sets: dict[int, pa.Array] = {}
        self._fusable: set[int] = set()
        self._programs: dict[int, Fused] = {}
        self._constant_views: dict[int, Columns] = {}

    def evaluate(self, expr: Expr, columns: Mapping[int, pa.Array], length: int) -> pa.Array:
        """The value of `expr` for each row. `columns` has the arrays that it reads, by id."""
        if type(expr) is ColumnRef:
            return columns[expr.id]
        if not length:
            return pa.nulls(0, expr.type)
        self._prepare(expr)
        with _execution_errors():
            return to_array(run(self._value(expr, Subset(columns, length))), length)

    def program(self, expr: Expr) -> Fused | None:
        """The vector program that computes `expr`, if there is one."""
        self._prepare(expr)
        return self._program(expr)

    def block(
        self, expr: Expr, strip: Mapping[int, pa.Array], length: int, target: Columns | None = None
    ) -> Block:
        """As `evaluate`, but a program's result stays in its columns, which may be `target`."""
        if length and (fused := self.program(expr)):
            with _execution_errors():
                found = run(self._run_program(fused, Subset(strip, length), target))
            if found is not None:
                return found
        return self.evaluate(expr, strip, length)

    def select(
        self, predicate: Expr, columns: Mapping[int, pa.Array], length: int
    ) -> pa.Array | None:
        """The ascending numbers of the rows where `predicate` is true, or None for all of them."""
        if not length:
            return None
        self._prepare(predicate)
        batch = Subset(columns, length)
        passed: Mask | None = None
        remaining = length
        with _execution_errors():
            for term in conjuncts(predicate):
                if passed is not None and (
                    term.fallible or remaining < _NARROW_BELOW * batch.length
                ):
                    batch, passed = batch.at(np.flatnonzero(passed)), None
                true = rows_equal_to(True, run(self._value(term, batch)), batch.length)
                passed = true if passed is None else passed & true
                remaining = int(np.count_nonzero(passed))
                if not remaining:
                    break
        if passed is None or remaining == length:
            return None
        return from_numpy(
            np.flatnonzero(passed) if batch.rows is None else batch.rows[passed], BIGINT
        )

    def _prepare(self, root: Expr) -> None:
        """Finds the nodes with several parents. Only their values are kept through a batch."""
        if id(root) not in self._roots:
            nodes = post_order(root)
            uses = Counter(id(child) for each in nodes for child in each.children)
            self._shared.update(key for key, count in uses.items() if count > 1)
            self._fusable |= fusable(nodes)
            self._roots[id(root)] = root

    def _program(self, expr: Expr) -> Fused | None:
        if id(expr) not in self._fusable:
            return None
        if id(expr) not in self._programs:
            self._programs.setdefault(id(expr), fuse(expr, self._fusable))
        return self._programs[id(expr)]

    def _run_program(
        self, fused: Fused, batch: Subset, target: Columns | None = None
    ) -> Recursion[Columns | None]:
        """None after an overflow, from when on its nodes are left to their kernels."""
        inputs, width = [], batch.width
        for each in fused.inputs:
            if type(each) is ColumnRef:
                inputs.append(batch.views(each.id))
            elif type(each) is Literal:
                if id(each) not in self._constant_views:
                    constant = array_of([each.value], each.type)
                    self._constant_views[id(each)] = Columns.of_block(constant, 1)
                inputs.append(self._constant_views[id(each)])
            else:
                value = yield self._value(each, batch)
                inputs.append(
                    Columns.of_block(to_array(value), width if isinstance(value, pa.Array) else 1)
                )
        self._check()
        if target is None:
            target = Columns.empty(fused.steps[-1].type, width, batch.length // width)
        result = fused.program.run(inputs, target)
        if result is None:
            self._fusable.difference_update(map(id, fused.steps))
        return result

    def _value(self, expr: Expr, batch: Subset) -> Recursion[Value]:
        if type(expr) is ColumnRef:
            return batch.column(expr.id)
        key = id(expr)
        if key in self._constants:
            return self._constants[key]
        if key in self._shared and (value := batch.recall(expr)) is not None:
            return value
        fused = self._program(expr)
        computed = None if fused is None else (yield self._run_program(fused, batch))
        match expr:
            case _ if computed is not None:
                value = computed.stack()
            case Literal():
                value = self._constants[key] = scalar_of(expr.value, expr.type)
            case Random():
                value = from_numpy(self._generator(expr).random(batch.length), expr.type)
            case And() | Or():
                value = yield self._connective(expr, batch)
            case Case() if not expr.fallible and is_numeric(expr.type):
                value = yield self._eager_case(expr, batch)
            case Case():
                value = yield self._case(expr, batch)
            case Coalesce((first, *rest)) if is_numeric(expr.type) and not any(
                each.fallible for each in rest
            ):
                value = yield self._value(first, batch)
                for each in rest:
                    value = pc.coalesce(value, (yield self._value(each, batch)))
            case Coalesce():
                value = yield self._coalesce(expr, batch)
            case Try():
                value = self._try(expr, batch)
            case Call() | InList() if (found := self._by_dictionary(expr, batch)) is not None:
                value = found
            case _:
                args = []
                for child in expr.children:
                    args.append((yield self._value(child, batch)))
                value = self._apply(expr, args, batch.length)
        if key in self._shared:
            batch.remember(expr, value)
        return value

    def _by_dictionary(self, expr: Call | InList, batch: Subset) -> pa.Array | None:
        """A function of one encoded column and constants is computed once for each entry."""
        match expr.children:
            case (ColumnRef(id) as column, *rest) if is_string(column.type) and not expr.volatile:
                constants = [each for each in rest if type(each) is Literal]
            case _:
                return None
        if len(constants) < len(rest) or (type(expr) is Call and not expr.function.strict):
            return None
        array = batch.encoded(id)
        if type(array) is not pa.DictionaryArray or len(array.dictionary) > batch.length:
            return None
        entries = array.dictionary
        args = [entries, *(scalar_of(each.value, each.type) for each in constants)]
        try:
            results = to_array(self._apply(expr, args, len(entries)), len(entries))
        except (ExecutionError, pa.ArrowException):
            # None of these rows need have the entry that failed.
            return None
        if is_boolean(results.type) and not (results.null_count or array.null_count):
            # Arrow takes bits one at a time.
            truths = rows_equal_to(True, results, len(results))
            return from_mask(by_entry(truths.view(np.uint8), pa.uint8(), array).view(np.bool_))
        return results.take(array.indices)

    def _generator(self, call: Random) -> "np.random.Generator":
        if id(call) not in self._generators:
            seed = [self._run_seed, call.site] if call.seed is None else [call.seed % 2**64]
            self._generators[id(call)] = np.random.default_rng([*seed, self._partition])
        return self._generators[id(call)]

    def _apply(self, expr: Expr, args: Sequence[Value], length: int) -> Value:
        self._check()
        scalars = [each for each in args if isinstance(each, pa.Scalar)]
        if type(expr) is Call:
            if expr.function.strict and not all(each.is_valid for each in scalars):
                return pa.scalar(None, expr.type)
            if expr.function.volatile:
                # Without arguments, it is told the number of rows by a column of NULLs.
                return self._kernel(expr, [to_array(e, length) for e in args] or [pa.nulls(length)])
        elif type(expr) is LambdaCall and (expr.volatile or len(scalars) < len(args)):
            return self._kernel(expr, [to_array(each, length) for each in args])
        if len(scalars) < len(args):
            return self._kernel(expr, args)
        value = to_array(self._kernel(expr, [to_array(each) for each in args]))[0]
        # A CASE may give a scalar for one batch and not for the next.
        if all(id(child) in self._constants for child in expr.children):
            self._constants[id(expr)] = value
        return value

    def _kernel(self, expr: Expr, args: Sequence[Value]) -> Value:
        match expr:
            case Call():
                return expr.function.kernel(args, expr.type)
            case Cast():
                return cast_array(args[0], expr.type, null_on_error=expr.null_on_error)
            case LambdaCall():
                return expr.compute(args, self.evaluate)
            case Across():
                return _across(expr, args)
            case InList():
                if id(expr) not in self._value_sets:
                    self._value_sets[id(expr)] = array_of(expr.values, expr.arg.type)
                return is_in(args[0], self._value_sets[id(expr)])
        raise ExecutionError(f"{type(expr).__name__} cannot be evaluated row by row")

    def _try(self, expr: Try, batch: Subset) -> pa.Array:
        """Halves the rows until those that fail are alone."""
        pending, pieces = [np.arange(batch.length)], []
        while pending:
            rows = pending.pop()
            try:
                pieces.append(to_array(run(self._value(expr.arg, batch.at(rows))), len(rows)))
            except (ExecutionError, pa.ArrowInvalid):
                if len(rows) == 1:
                    pieces.append(pa.nulls(1, expr.type))
                else:
                    pending += reversed(np.array_split(rows, 2))
        return pa.concat_arrays(pieces)

    def _connective(self, expr: And | Or, batch: Subset) -> Recursion[Value]:
        decisive = type(expr) is Or
        combine = pc.or_kleene if decisive else pc.and_kleene
        result = yield self._value(expr.args[0], batch)
        for term in expr.args[1:]:
            if not term.fallible:
                result = combine(result, (yield self._value(term, batch)))
                continue
            undecided = ~rows_equal_to(decisive, result, batch.length)
            positions = np.flatnonzero(undecided)
            if not len(positions):
                break
            value = yield self._value(term, batch.at(positions))
            if isinstance(value, pa.Array) and len(positions) < batch.length:
                # A decided row may take any value: none changes its result.
                sources = np.zeros(batch.length, np.int64)
                sources[positions] = np.arange(len(positions))
                value = take_rows(value, sources)
            result = combine(result, value)
        return result

    def _eager_case(self, expr: Case, batch: Subset) -> Recursion[Value]:
        """Computing harmless branches for every row is quicker than picking each one's rows."""
        result = yield self._value(expr.args[-1], batch)
        for position in reversed(range(0, len(expr.args) - 1, 2)):
            condition = yield self._value(expr.args[position], batch)
            branch = yield self._value(expr.args[position + 1], batch)
            true = from_mask(rows_equal_to(True, condition, batch.length))
            result = pc.if_else(true, branch, result)
        return result

    def _case(self, expr: Case, batch: Subset) -> Recursion[Value]:
        result = PartialResult(batch.length)
        positions = np.arange(batch.length)
        for condition, branch in zip(expr.args[:-1:2], expr.args[1::2], strict=True):
            true = rows_equal_to(True, (yield self._value(condition, batch)), batch.length)
            taken = np.flatnonzero(true)
            if not len(taken):
                continue
            result.add(positions[taken], (yield self._value(branch, batch.at(taken))))
            if len(taken) == batch.length:
                return result.finish()
            rest = np.flatnonzero(~true)
            batch, positions = batch.at(rest), positions[rest]
        result.add(positions, (yield self._value(expr.args[-1], batch)))
        return result.finish()

    def _coalesce(self, expr: Coalesce, batch: Subset) -> Recursion[Value]:
        result = PartialResult(batch.length)
        positions = np.arange(batch.length)
        for arg in expr.args:
            value = yield self._value(arg, batch)
            rest = np.flatnonzero(rows_equal_to(True, pc.is_null(value), batch.length))
            if len(rest) < batch.length or arg is expr.args[-1]:
                result.add(positions, value)
            if not len(rest):
                break
            batch, positions = batch.at(rest), positions[rest]
        return result.finish()


def _across(expr: Across, args: Sequence[Value]) -> pa.Array:
    """Of one that is written out."""
    length = max(len(each) for each in args if isinstance(each, pa.Array))
    arity = len(args) // len(expr.widths)
    operands = [
        [Columns.of_block(to_array(each, length), 1) for each in args[place::arity]]
        for place in range(arity)
    ]
    return by_rows(expr.call, [in_row_order(expr, each) for each in operands])


def evaluate_constant(expr: Expr) -> Literal:
    """The value of an expression that reads no column and is not volatile."""
    if type(expr) is Literal:
        return expr
    return Literal(value_of(Evaluator().evaluate(expr, {}, 1)), expr.type, written=expr)


@contextmanager
def _execution_errors() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, MemoryError) as error:
        cause = printable(str(error), 200) or "out of memory"
        raise ExecutionError(f"Cannot evaluate an expression: {cause}") from error
