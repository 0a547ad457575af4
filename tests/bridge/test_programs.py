"""Random programs and edge values, through `to_jax`. PROGRAMS sets how many of the first."""

import jax
import numpy as np
import pytest
import torch
from support.models import Lambda, as_arrays, assert_as_eager
from support.programs import AT_EDGES, SEEDS, at_edges, random_program

from torch_bridge import to_jax


@pytest.mark.cases(quick=0, ci=12)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program(seed):
    model, x, source = random_program(seed)
    print(source)
    assert_as_eager(Lambda(lambda m, x: m.model(x.clone()), model=model), x)


@pytest.mark.cases(quick=0, ci=10)
@pytest.mark.parametrize("name", AT_EDGES)
def test_edge_values(name):
    def run(function, *args):
        converted, params = to_jax(Lambda(lambda _, *xs: function(*xs)), args)

        def total(*xs):
            return (result := converted(params, *xs)).sum(), result

        gradients, result = jax.jit(jax.grad(total, (0, 1), has_aux=True))(*as_arrays(args))
        return [torch.tensor(np.asarray(x)) for x in (result, *gradients)]

    at_edges(name, run)
