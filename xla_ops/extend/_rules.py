"""The reference form and the derivatives of a definition, as a record takes them."""

import inspect
from collections.abc import Callable, Sequence

from xla_ops.extend._declaration import Attributes, Declaration
from xla_ops.extend.arrays import Array, Arrays, Namespace, Spec
from xla_ops.extend.checks import bad_argument, bad_shape
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Rules

# The user's array code, which takes `xp` first.
Code = Callable[..., object]


def _is_float(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def _among(floats: Arrays, specs: Sequence[Spec]) -> Array | tuple[Array | None, ...]:
    """With None for each array that is no float, and with no tuple around a single one."""
    rest = iter(floats)
    found = tuple(next(rest) if _is_float(spec.dtype) else None for spec in specs)
    return found if len(found) > 1 else found[0]


class Forms:
    def __init__(self, declaration: Declaration, **codes: Code | None) -> None:
        self._declaration, self._name = declaration, declaration.name
        self._codes = {name: code for name, code in codes.items() if code is not None}
        self._take_result = {name for name in self._codes if self._takes_result(name)}

    def _with_xp(self, role: str, xp: Array) -> Arrays:
        """An operator that serves as a rule takes none."""
        return [] if hasattr(self._codes[role], "record") else [xp]

    def _takes_result(self, role: str) -> bool:
        """Checks that it can be called."""
        declaration, code = self._declaration, self._codes[role]
        first = {"reference": [], "backward": ["grad"], "jvp": ["tangents"]}[role]
        names, keywords = (
            [*self._with_xp(role, "xp"), *first, *declaration.operands],
            [*declaration.attributes],
        )
        try:
            signature = inspect.signature(code)
            takes = bool(first) and "result" in signature.parameters.keys() - {*names, *keywords}
            signature.bind(*names, **dict.fromkeys(keywords + ["result"] * takes))
        except TypeError as error:
            wanted = f"be a function of ({', '.join(names + ['*'] * bool(keywords) + keywords)})"
            raise bad_argument(self._name, role, wanted, f"{code!r} ({error})") from None
        return takes

    def _specs(self, xp: Namespace, settings: Attributes, operands: Arrays) -> list[list[Spec]]:
        """The operands' and the results'."""
        specs = [Spec(tuple(x.shape), xp.type_name(x)) for x in operands]
        return [specs, self._declaration.shapes(settings, *specs)]

    def _run(
        self, role: str, xp: Namespace, settings: Attributes, *args: Array, results: Arrays = ()
    ) -> object:
        keywords = dict(settings.values)
        if role in self._take_result:
            keywords["result"] = tuple(results) if len(results) > 1 else results[0]
        with xp.standard(args[-1]) as standard:
            return self._codes[role](*self._with_xp(role, standard), *args, **keywords)

    def _fitted(self, xp: Namespace, name: str, x: Array, spec: Spec) -> Array:
        if not hasattr(x, "shape") or tuple(x.shape) != spec.shape:
            raise bad_shape(self._name, name, str([*spec.shape]), getattr(x, "shape", [x]))
        return xp.astype(x, spec.dtype)

    def reference(self, xp: Namespace, settings: Attributes, *operands: Array) -> Arrays:
        if "reference" not in self._codes:
            raise NotImplementedError(
                f"{self._name} was defined with no reference=, so it runs only on its handlers"
            )
        specs = self._specs(xp, settings, operands)[1]
        given = self._run("reference", xp, settings, *operands)
        found = zip(
            self._declaration.listed("reference", given, len(specs), "result"), specs, strict=True
        )
        return [self._fitted(xp, "each result of reference", *pair) for pair in found]

    def _of_floats(
        self, xp: Namespace, settings: Attributes, operands: Arrays, lacks: str
    ) -> tuple[Callable[..., Arrays], Arrays]:
        """The reference form between the floats alone, and those operands."""
        if "reference" not in self._codes:
            raise NotImplementedError(
                f"{self._name} has no {lacks} or reference= to its definition"
            )
        places = [i for i, x in enumerate(operands) if _is_float(xp.type_name(x))]

        def function(*floats: Array) -> Arrays:
            given = dict(enumerate(operands)) | dict(zip(places, floats, strict=True))
            results = self.reference(xp, settings, *given.values())
            return [x for x in results if _is_float(xp.type_name(x))]

        return function, [operands[i] for i in places]

    def _reference_backward(
        self, launch: Launch, settings: Attributes, operands: Arrays, _: Arrays, grads: Arrays
    ) -> Arrays:
        lacks = "gradient, which this derivative needs. Add backward="
        return launch.xp.pull_back(*self._of_floats(launch.xp, settings, operands, lacks), grads)

    def _backward(
        self, launch: Launch, settings: Attributes, operands: Arrays, results: Arrays, grads: Arrays
    ) -> Arrays:
        xp, names, gradients = launch.xp, self._declaration.operands, []
        specs, result_specs = self._specs(xp, settings, operands)
        grad = _among([*map(xp.cotangent, grads)], result_specs)
        given = self._run("backward", xp, settings, grad, *operands, results=results)
        found = self._declaration.listed("backward", given, len(names), "operand")
        for name, x, spec, gradient in zip(names, operands, specs, found, strict=True):
            if gradient is None:
                gradient = xp.zeros_like(x)
            elif (batch := getattr(gradient, "ndim", 0) - x.ndim) > 0:
                gradient = gradient.sum(tuple(range(batch)))
            if _is_float(spec.dtype):
                fitted = self._fitted(xp, f"the gradient of {name}", gradient, spec)
                gradients.append(xp.cotangent(fitted))
        return gradients

    def _jvp(
        self, launch: Launch, settings: Attributes, operands: Arrays, results: Arrays, dots: Arrays
    ) -> Arrays:
        xp = launch.xp
        specs, result_specs = self._specs(xp, settings, operands)
        if not any(_is_float(spec.dtype) for spec in result_specs):
            return []
        if "jvp" not in self._codes:
            lacks = "forward mode, which this derivative needs. Add jvp="
            return xp.push_forward(*self._of_floats(xp, settings, operands, lacks), dots)
        given = self._run("jvp", xp, settings, _among(dots, specs), *operands, results=results)
        found = zip(
            self._declaration.listed("jvp", given, len(result_specs), "result"),
            result_specs,
            strict=True,
        )
        return [
            self._fitted(xp, "each tangent of jvp", x, s) for x, s in found if _is_float(s.dtype)
        ]

    def rules(self) -> Rules:
        if "backward" not in self._codes:
            return Rules(self._jvp, self._reference_backward, None, bool(self._take_result))
        second = self._reference_backward if "reference" in self._codes else None
        return Rules(self._jvp, self._backward, second, bool(self._take_result))
