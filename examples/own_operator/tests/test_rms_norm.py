import jax
import numpy as np
import pytest

from own_operator import rms_norm
from xla_ops import extend

jax.config.update("jax_num_cpu_devices", 4)
RNG = np.random.default_rng(0)
X, WEIGHT = RNG.standard_normal((4, 3, 70), np.float32), RNG.standard_normal(70, np.float32)


def test_it_matches_its_reference_under_every_transform():
    extend.check(rms_norm, (X, WEIGHT), {"eps": 0.1})


@pytest.mark.parametrize("kind", [jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit])
@pytest.mark.parametrize("function", [rms_norm, jax.vmap(rms_norm, (0, None))], ids=["", "vmap"])
def test_a_sharded_step_runs_both_kernels_and_gathers_nothing(kind, function):
    step = jax.jit(jax.grad(lambda x, weight: (function(x, weight) ** 2).sum(), (0, 1)))
    expected = step(X, WEIGHT)
    with jax.set_mesh(jax.make_mesh((4,), ("rows",), (kind,), devices=jax.devices("cpu"))):
        placed = jax.device_put((X, WEIGHT), (jax.P("rows"), jax.P()))
        text, found = step.lower(*placed).compile().as_text(), step(*placed)
    assert "own::rms_norm_vjp" in text and "all-gather" not in text
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)
