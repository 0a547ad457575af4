"""The one description of an operator. Both frameworks' calls and transforms follow from it."""

import enum
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from xla_ops.extend.arrays import Array, Arrays, Dim, Form, Namespace, Spec
from xla_ops.extend.checks import check_shape, in_compute_type

if TYPE_CHECKING:
    from xla_ops_ffi import Capsule

# (cuda, settings, *operands' specs) -> the bytes that each batch element needs on CUDA. Exported
# programs store them, so a released kernel may never need more.
Workspace = Callable[..., Dim]
# (launch, settings, operands, results, tangents or cotangents) -> tangents or gradients
Rule = Callable[..., Sequence[Array]]
# An array's last axes from major to minor, or None for their own order.
AxisOrder = Sequence[int] | None
Attribute = bool | int | float | str | tuple[float, ...] | np.generic | np.ndarray | None


class Role(enum.Enum):
    DATA = "gets a gradient, and must be a float"
    TRAINED = "gets a gradient. Integers are taken as floats"
    FIXED = "gets no gradient. Integers are taken as floats"
    EXACT = "gets no gradient. Integers are taken as floats only where those hold them exactly"
    INTEGERS = "is passed as it is. Booleans are taken as bytes"
    LABELS = "is only compared for equality"
    FLAGS = "must be boolean"
    ANY = "is passed as it is, and gets a gradient if it is a float"


@dataclass(frozen=True)
class Operand:
    """Or a result."""

    name: str
    # Such as "N C H W". "..." is any batch axes, and "*" is the settings' `spatial_rank` axes.
    axes: str
    role: Role = Role.TRAINED
    # The operand whose type it is given.
    like: str | None = None
    # Whether its second axis comes last under channels-last.
    has_layout: bool = False
    # Whether all of the batch shares it, as it does a weight.
    is_shared: bool = False

    @property
    def is_trained(self) -> bool:
        return self.role in (Role.DATA, Role.TRAINED, Role.ANY)

    @property
    def own_axes(self) -> list[str]:
        return self.axes.removeprefix("...").split()

    def rank(self, settings: Any) -> int:
        return sum(settings.spatial_rank if axis == "*" else 1 for axis in self.own_axes)


@dataclass(unsafe_hash=True)
class Settings:
    """What a call has besides its arrays. It is never changed.

    It is not frozen, since making such a dataclass takes a twentieth of a tiny PyTorch call.
    """

    def attributes(self) -> dict[str, Attribute]:
        """As the handler reads them."""
        return vars(self)


Bound = tuple[Settings, *tuple[Array | None, ...]]


@dataclass(frozen=True)
class Nonlinear:
    """A kernel gives the gradients, and every other derivative comes from the reference form."""

    backward_workspace: Workspace | None = None
    # For a backward kernel that needs no workspace. A derivative's derivative has no kernel.
    has_kernel: bool = False
    # Whether that kernel reads "output_mask", and leaves out the gradients that are not in it.
    skips_gradients: bool = False


@dataclass(frozen=True)
class Linear:
    """In these operands. The transpose takes the cotangents in their place."""

    operands: slice
    transpose: "Operator"


@dataclass(frozen=True)
class Selection:
    """Its values are elements of its data. `finder` gives them and their places, and `reader`
    takes the same operands and those places."""

    finder: "Operator"
    reader: "Operator"


@dataclass(frozen=True)
class Rules:
    """Derivatives as array code, which may call operators. They go from and to the floats alone."""

    jvp: Rule
    # Without it, JAX transposes `jvp`.
    backward: Rule | None = None
    # The same gradients in a form that has derivatives, where `backward` may have none.
    reference_backward: Rule | None = None
    # Otherwise the rules get no results.
    keeps_results: bool = False


@dataclass(frozen=True)
class Library:
    """Calls for which, on CUDA, each framework has a better kernel than ours."""

    # (settings, *operands' specs) -> whether this is one.
    takes: Callable[..., bool]
    form: Form


@dataclass(eq=False, repr=False)
class Operator:
    """Its kernel takes further batch axes at the start of all operands and results alike."""

    name: str
    # The last of each may repeat.
    operands: tuple[Operand, ...]
    results: tuple[Operand, ...]
    # (settings, *operands' specs) -> the results' specs, once it has checked the call.
    shapes: Callable[..., Sequence[Spec]]
    # (xp, settings, *operands) -> results. An optional operand that is left out is None.
    reference: Form
    # (xp, *arguments) -> (settings, *operands). Its annotations are PyTorch's schema.
    bind: Callable[..., Bound] = lambda xp, *operands: (Settings(), *operands)
    # What the handler reads. Besides those of the settings, a launch knows "channels_last",
    # "output_mask", "raise_on_bad_index" and "raise_on_failure". Exported programs store these
    # and the target.
    attributes: tuple[str, ...] = ()
    workspace: Workspace | None = None
    derivative: Nonlinear | Linear | Selection | Rules | None = None
    # Whether CUDA has a repeatable form beside its fastest.
    has_deterministic_form: bool = False
    # Whether the results are padded, and PyTorch's function of this name cuts them to a count.
    has_varying_length: bool = False
    has_kernel: bool = True
    # Whether the reference form uses float64 whatever its operands are.
    needs_float64: bool = False
    version: int = 1
    # The public functions that run it, if that is not just the one of its name.
    public_names: tuple[str, ...] = ()
    # Where optional operands have been left out.
    omitted: tuple[int, ...] = ()
    # A bit for each result that the kernel is to give, if it can leave some out.
    output_mask: int | None = None
    library: Library | None = None
    # (settings, *operands' specs) -> whether the CPU kernel had better read a first operand that is
    # not dense where it lies. It then gets that memory as one axis, with "sizes" and "strides".
    reads_view: Callable[..., bool] | None = None
    # For a kernel that is not part of this build: the target's name, and a capsule by platform.
    own_target: str = ""
    handlers: Mapping[str, "Capsule"] = field(default_factory=dict)
    # The operands that never have batch axes. If that is all of them, `vmap` loops.
    unbatched: tuple[int, ...] = ()
    # As in `jax.ffi.ffi_call`.
    input_layouts: Sequence[AxisOrder] | None = None
    output_layouts: Sequence[AxisOrder] | None = None
    input_output_aliases: dict[int, int] | None = None

    def __post_init__(self) -> None:
        self.target = self.own_target or f"xla_ops_{self.name}_v{self.version}"
        self.public_names = self.public_names or (self.name,)
        self.attributes = tuple(sorted(self.attributes))  # As XLA has them.
        self.layout_at = next((i for i, o in enumerate(self.operands) if o.has_layout), None)
        self.shared = tuple(i for i, operand in enumerate(self.operands) if operand.is_shared)
        self.first_batched = min({*range(len(self.operands))} - {*self.unbatched}, default=None)
        lead = None if self.handlers else self.operands[0].own_axes[:1]
        others, results = (
            [array.own_axes[:1] == lead for array in arrays]
            for arrays in (self.operands[1:], self.results)
        )
        # Whether everything starts with one axis, which is so a batch axis of the kernel.
        self.splits_first_axis = all(others) and all(results)
        # Whether a row of each result needs just that row of the first operand, and all the others.
        self.is_per_row = not any(others) and all(results)

    def __repr__(self) -> str:
        return self.name

    def batch_rank(self, settings: Settings, first_rank: int) -> int:
        """From the number of axes of the first operand that can have batch axes."""
        if self.first_batched is None:
            return 0
        own = self.operands[self.first_batched].rank(settings)
        return max(first_rank - own + self.splits_first_axis, 0)

    def trained(self, count: int) -> list[int]:
        return [i for i, operand in enumerate(repeated(self.operands, count)) if operand.is_trained]

    def with_nones(self, arrays: Arrays) -> Arrays:
        for place in self.omitted:
            arrays = [*arrays[:place], None, *arrays[place:]]
        return arrays

    def taking(self, arrays: Arrays) -> tuple["Operator", list[Array]]:
        """Itself without the operands that are None here, and the others."""
        omitted = tuple(i for i, array in enumerate(arrays) if array is None)
        return _without(self, omitted) if omitted else self, [x for x in arrays if x is not None]

    def giving(self, wanted: Sequence[bool]) -> "Operator":
        """Itself with only these results. It must have an `output_mask`."""
        return self if all(wanted) else _only(self, tuple(wanted))

    def run_reference(self, xp: Namespace, settings: Settings, *arrays: Array) -> list[Array]:
        if not isinstance(self.derivative, Nonlinear):
            return [*self.reference(xp, settings, *self.with_nones(arrays))]
        # Its gradients are summed in the compute type too.
        types = {o.name: x.dtype for o, x in zip(self.operands, arrays, strict=True)}
        results = self.reference(xp, settings, *self.with_nones(in_compute_type(xp, *arrays)))
        pairs = zip(self.results, results, strict=True)
        return [xp.astype(x, types[result.like]) if result.like else x for result, x in pairs]

    @property
    def transpose(self) -> "Operator":
        if not isinstance(self.derivative, Linear):
            raise NotImplementedError(f"{self} is not linear, so it has no transpose")
        return self.derivative.transpose

    @functools.cached_property
    def backward(self) -> "Operator":
        """Of a nonlinear one: (*operands, *cotangents) -> the trained operands' gradients."""
        assert isinstance(self.derivative, Nonlinear)
        count, needed = len(self.operands), self.derivative.backward_workspace
        trained, varied = self.trained(count), [o for o in self.operands if o.is_trained]
        has_kernel = self.derivative.has_kernel or needed is not None
        floats = [i for i, result in enumerate(self.results) if result.is_trained]
        grads = [replace(self.results[i], name="grad") for i in floats]

        def shapes(settings: Settings, *specs: Spec) -> list[Spec]:
            results = self.shapes(settings, *self.with_nones(specs[:count]))
            for i, grad in zip(floats, specs[count:], strict=True):
                check_shape(self.public_names[0], "grad", grad, results[i].shape)
            return [specs[i] for i in trained]

        def gradients(xp: Namespace, settings: Settings, *arrays: Array) -> Arrays:
            function = self.of_trained(xp, settings, arrays[:count])
            return xp.pull_back(function, [arrays[i] for i in trained], arrays[count:])

        return Operator(
            f"{self.name}_backward" if has_kernel else f"vjp({self.name})",
            (*self.operands, *grads),
            tuple(replace(o, name=f"{o.name} in {self}", like=o.name) for o in varied),
            shapes,
            gradients,
            attributes=self.attributes,
            workspace=needed and (lambda cuda, s, *xs: needed(cuda, s, *self.with_nones(xs))),
            derivative=Nonlinear(),
            has_deterministic_form=True,
            has_kernel=has_kernel,
            reads_view=self.reads_view,
            version=self.version,
            public_names=self.public_names,
            output_mask=2 ** len(varied) - 1 if self.derivative.skips_gradients else None,
        )

    def of_trained(self, xp: Namespace, settings: Settings, arrays: Arrays) -> Form:
        """The reference form, from the trained operands to the results that have a gradient."""

        def function(*trained: Array) -> list[Array]:
            given = dict(enumerate(arrays))
            given.update(zip(self.trained(len(arrays)), trained, strict=True))
            pairs = zip(
                self.results, self.run_reference(xp, settings, *given.values()), strict=True
            )
            return [x for result, x in pairs if result.is_trained]

        return function


@functools.cache
def _without(operator: Operator, omitted: tuple[int, ...]) -> Operator:
    present = tuple(operand for i, operand in enumerate(operator.operands) if i not in omitted)
    return replace(operator, operands=present, omitted=omitted)


@functools.cache
def _only(operator: Operator, wanted: tuple[bool, ...]) -> Operator:
    def kept(results: Arrays) -> list[Array]:
        return [*itertools.compress(results, wanted)]

    mask = operator.output_mask or 0
    return replace(
        operator,
        results=tuple(kept(operator.results)),
        shapes=lambda *args: kept(operator.shapes(*args)),
        reference=lambda *args: kept(operator.reference(*args)),
        attributes=tuple({*operator.attributes, "output_mask"}),
        output_mask=sum(kept([1 << i for i in range(mask.bit_length()) if mask >> i & 1])),
    )


def full_layout(order: AxisOrder, rank: int) -> tuple[int, ...]:
    """With the batch axes, which are the most major."""
    batch = rank - len(order or ())
    return *range(batch), *(batch + axis for axis in order or ())


def repeated(described: Sequence[Operand], count: int) -> list[Operand]:
    return [described[min(i, len(described) - 1)] for i in range(count)]


def make_transposes(first: Operator, second: Operator, operands: slice) -> None:
    first.derivative, second.derivative = Linear(operands, second), Linear(operands, first)
