"""Named results as JAX's pytrees."""

import jax

from xla_ops.extend.results import NamedResult


def register_result(kind: type[NamedResult], public_name: str) -> None:
    """Exported programs store the name."""
    keys = [*map(jax.tree_util.GetAttrKey, kind._fields)]
    jax.tree_util.register_pytree_with_keys(
        kind,
        lambda result: (zip(keys, result, strict=True), None),
        lambda _, fields: kind(*fields),
        lambda result: (tuple(result), None),
    )
    jax.export.register_pytree_node_serialization(
        kind,
        serialized_name=public_name,
        serialize_auxdata=lambda _: b"",
        deserialize_auxdata=lambda _: None,
    )


class JaxResult(NamedResult):
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if JaxResult in cls.__bases__:
            register_result(cls, f"xla_ops.{cls.__name__}")
