"""What happens before and after a kernel in either framework: checks of types, and promotion."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from xla_ops.extend.arrays import Array, Namespace
from xla_ops.extend.checks import FLOAT_TYPES, bad_argument, bad_shape, check_float
from xla_ops.extend.operator import Operand, Operator, Role, Settings, repeated

_BITS = "bits"
_WHOLE_TYPES = {"bool", *(f"{kind}{n}" for kind in ("int", "uint") for n in (8, 16, 32, 64))}


@dataclass(slots=True)
class _Plan:
    operator: Operator
    # The type to cast each array to, or None. Both are empty if nothing needs that.
    operands: list[str | None]
    results: list[str | None]


def _check_rank(op: str, operand: Operand, settings: Settings, array: Array) -> None:
    if operand.axes.startswith("...") or array.ndim == (rank := operand.rank(settings)):
        return
    if operand.has_layout:
        raise bad_argument(op, operand.name, f"have {rank} axes", f"shape {list(array.shape)}")
    raise bad_shape(op, operand.name, f"[{', '.join(operand.own_axes)}]", array.shape)


def _taken_as(op: str, operand: Operand, dtype: str, real: str) -> str:
    """Half types stay, since kernels widen them as they read. One float64 makes all float64."""
    if operand.role is Role.ANY:
        return dtype
    if operand.role is Role.FLAGS and dtype != "bool":
        raise bad_argument(op, operand.name, "be boolean", dtype)
    if operand.role is Role.LABELS and dtype in FLOAT_TYPES:
        return _BITS
    if operand.role is Role.LABELS and dtype not in _WHOLE_TYPES:
        wanted = "be boolean, integers of 8 to 64 bits or floats of 16 to 64"
        raise bad_argument(op, operand.name, wanted, dtype)
    if operand.role in (Role.FLAGS, Role.LABELS, Role.INTEGERS):
        return "uint8" if dtype == "bool" and operand.role is not Role.FLAGS else dtype
    if operand.role is not Role.DATA and dtype.startswith(("int", "uint")):
        return dtype if operand.role is Role.EXACT and dtype.endswith(("32", "64")) else real
    check_float(op, operand.name, dtype)
    return real if real == "float64" else dtype


class Launch:
    """Runs operators in one way. A call is `launch(operator, settings, *operands)`."""

    xp: Namespace
    # Core ATen cannot turn floats into their bits, and its forms compare them as they are.
    needs_integer_labels = True
    # Whether operands are real memory, so that a view of it can save a copy.
    reads_memory = False
    _plans: dict[Hashable, _Plan]

    def __init_subclass__(cls) -> None:
        cls._plans = {}

    def run(
        self, operator: Operator, settings: Settings, operands: Sequence[Array]
    ) -> Sequence[Array]:
        """On operands that are all there, in the types that the kernel takes."""
        raise NotImplementedError

    # A tiny PyTorch call spends much of its time here, hence the plain loop.
    def __call__(self, operator: Operator, settings: Settings, *arrays: Array) -> Sequence[Array]:
        key: tuple[object, ...] = (operator,)
        operands = []
        for x in arrays:
            if x is None:
                key += (None,)
            else:
                key += x.dtype, x.ndim
                operands.append(x)
        if (plan := self._plans.get(key)) is None:
            plan = self._plans[key] = self._plan(operator, settings, arrays)
        if not plan.operands:
            return self.run(plan.operator, settings, operands)
        results = self.run(plan.operator, settings, [*map(self._cast, operands, plan.operands)])
        types = plan.results + plan.results[-1:] * len(results)
        return [*map(self._cast, results, types)]

    def call(self, operator: Operator, *args: object) -> Sequence[Array]:
        """On the arguments of its `bind`."""
        return self(operator, *operator.bind(self.xp, *args))

    def _cast(self, x: Array, dtype: str | None) -> Array:
        if dtype == _BITS:
            return self.xp.bits(x) if self.needs_integer_labels else x
        return x if dtype is None else self.xp.astype(x, dtype)

    def _plan(self, operator: Operator, settings: Settings, arrays: Sequence[Array]) -> _Plan:
        op, (operator, arrays) = operator.public_names[0], operator.taking(arrays)
        operands, given = (
            repeated(operator.operands, len(arrays)),
            [*map(self.xp.type_name, arrays)],
        )
        for operand, array in zip(operands, arrays, strict=True):
            if operand is operands[0] or operand.has_layout:  # `shapes` checks the rest by these.
                _check_rank(op, operand, settings, array)
        pairs = [*zip(operands, given, strict=True)]
        is_double = any(dtype == "float64" and o.role is not Role.LABELS for o, dtype in pairs)
        real = "float64" if is_double else "float32"
        taken = [_taken_as(op, operand, dtype, real) for operand, dtype in pairs]
        place = {operand.name: i for i, operand in reversed([*enumerate(operands)])}
        taken = [
            taken[place[o.like]] if o.like else t for o, t in zip(operands, taken, strict=True)
        ]
        likes = [result.like and given[place[result.like]] for result in operator.results]
        # A kernel gives a trained result its operand's type, and any other the compute type.
        kept = (
            r.is_trained or t in (None, real) for r, t in zip(operator.results, likes, strict=True)
        )
        if taken == given and all(kept):
            return _Plan(operator, [], [])
        casts = [None if new == old else new for new, old in zip(taken, given, strict=True)]
        return _Plan(operator, casts, [t and (t if t in FLOAT_TYPES else "float32") for t in likes])
