"""Each lowering against eager PyTorch, on the calls that PyTorch's own operator samples make."""

import collections
import contextlib
import itertools
import os
import random
import re
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support.fronts import to_numpy
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only

from torch_bridge import _torch_private as private
from torch_bridge import decomp, lowering
from torch_bridge._convert.graph import interpreter
from torch_bridge._core.overloads import overloads_named
from torch_bridge.lowering import _indexing
from torch_bridge.lowering._attention import FUSED_ATTENTION
from torch_bridge.lowering._creation import using_key

aten = torch.ops.aten
CALLS_EACH = int(os.environ.get("LOWERING_SAMPLES", 6))
# The tests of the jax device cover the backward operators.
LOWERED = [op for op in lowering.table if op.namespace == "aten" and "backward" not in op.name()]
# No CPU runs these, so test_on_a_card.py has them.
LOWERED = [op for op in LOWERED if op not in FUSED_ATTENTION]
RANDOM = [op for op in LOWERED if torch.Tag.nondeterministic_seeded in op.tags]
UNINITIALISED = [op for op in LOWERED if "empty" in op.name()]
UNRELATED = ("jiterator", "sparse", "signal.", "masked.")
x, positive = torch.linspace(-2, 3, 24).view(1, 2, 3, 4), torch.tensor([0.5, 2])
# Those that eager PyTorch takes apart before a mode sees them, or that no sample reaches.
BY_HAND = {
    aten.upsample_nearest1d.vec: [(x[0], [7], None), (x[0], None, [1.7])],
    aten.upsample_nearest2d.vec: [(x, [7, 3], None), (x, None, [2.0, 1.3]), (x, None, [2.4, 0.7])],
    aten.upsample_nearest3d.vec: [(x[None], [3, 6, 5], None)],
    aten.upsample_linear1d.vec: [(x[0], [7], True, None), (x[0], None, False, [1.2])],
    aten.upsample_bilinear2d.vec: [(x, [1, 9], True, None), (x, None, False, [1.7, 0.6])],
    aten.upsample_trilinear3d.vec: [(x[None], [3, 6, 5], False, None)],
    aten._upsample_nearest_exact1d.vec: [(x[0], None, [2.1])],
    aten._upsample_nearest_exact2d.vec: [(x, [7, 3], None), (x, None, [2.1, 0.7])],
    aten._upsample_nearest_exact3d.vec: [(x[None], [3, 6, 5], None)],
    **{
        op.vec: [(x, [2, 9], True, None), (x, None, False, [1.7, 0.6])]
        for op in (
            aten.upsample_bicubic2d,
            aten._upsample_bilinear2d_aa,
            aten._upsample_bicubic2d_aa,
        )
    },
    aten._upsample_bicubic2d_aa.default: [(x, [2, 9], False)],
    aten.special_xlog1py.default: [(x.round(), x.abs())],
    aten._is_any_true.default: [(x > 0,), (x > 4,)],
    aten._is_all_true.default: [(x > 0,), (x > -3,)],
    aten._safe_softmax.default: [(x.where(x > 0, -torch.inf), -1)],
    aten.fill.Scalar: [(x, 3)],
    aten.fill.Tensor: [(x, positive[0])],
    aten.clamp_max.default: [(x, 1)],
    aten.zero.default: [(x,)],
    aten.linear.default: [(x, x[0, 0], x[0, 0, :, 0]), (x, x[0, 0, 0])],
    aten.log_sigmoid.default: [(50 * x,)],
    aten.softplus.default: [(100 * x, 2, 5)],
    aten.slice_scatter.default: [(x, x[..., :2], -1, 1, 2**63 - 1, 2), (x, 2 * x)],
    aten._embedding_bag.default: [
        (x.view(6, 4), torch.tensor([5, 0, 2, 0]), torch.tensor([0, 1, 1]), False, mode)
        for mode in range(3)
    ],
    aten.special_log_ndtr.default: [(20 * x,)],
    aten._neg_view.default: [(x,)],
    aten._linalg_eigvals.default: [(x[..., :3].triu(),)],
    aten.special_zeta.self_scalar: [(2.5, positive)],
    aten.special_zeta.other_scalar: [(positive + 1, 2)],
    **{op: [(0.3, torch.arange(-1.0, 7))] for op in LOWERED if op.name().endswith(".x_scalar")},
    **{op: [(x / 2, 5)] for op in LOWERED if op.name().endswith(".n_scalar")},
    aten.sym_size.int: [(x, -1)],
    aten.sym_numel.default: [(x,)],
    aten.lift_fresh_copy.default: [(x,)],
    aten.copy.default: [(x, torch.arange(4))],
    aten._conj_physical.default: [(x * 1j,)],
    aten._unsafe_index.Tensor: [(x, [None, torch.tensor([1, 0])])],
    aten._unsafe_index_put.default: [(x, [None, torch.tensor([1])], x[0, 0])],
    aten.index_put.default: [
        (x, [x > 0], torch.tensor(7.0)),
        (x, [None, positive > 1], x[0, 0], True),
    ],
    aten._native_batch_norm_legit_no_training.default: [
        (x, positive, None, -positive, positive, 0.1, 1e-3)
    ],
    aten._native_batch_norm_legit_functional.default: [
        (x, positive, positive, -positive, positive, training, 0.3, 1e-3)
        for training in (False, True)
    ],
    aten.arange.start_step: [(0.5, 3, 0.3), (9, -2, -3)],
    aten.__lshift__.Tensor: [(x.int(), torch.tensor(2))],
    aten.__rshift__.Tensor: [(x.int(), torch.tensor(1))],
    aten.remainder.Scalar_Tensor: [(7, x)],
    aten.pow.Scalar: [(2, x), (3, x.long())],
    aten.linalg_vector_norm.default: [(x.round(), n, [2], True) for n in (0, 1, 2, 3, torch.inf)]
    + [(0 * x,), (x, -1)],
    **{op: [(x.round(),)] for op in (aten.abs.default, aten.relu.default, aten.hardtanh.default)},
    aten.clamp.default: [(x.round(), -1, 1)],
    **{
        getattr(aten, name).Scalar: [(x.int(), 2)]
        for name in (
            *("add", "sub", "mul", "div", "fmod", "remainder", "eq", "ne", "lt", "le", "gt", "ge"),
            *("bitwise_and", "bitwise_or", "bitwise_xor", "__lshift__", "__rshift__"),
        )
    },
}
BY_HAND_WITH_KEYWORDS = {
    aten.div.Scalar_mode: [
        ((t, -2), dict(rounding_mode=m)) for t in (x, x.int()) for m in ("floor", "trunc")
    ]
}


def is_supported(op, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    if any(
        t.layout != torch.strided or t.numel() > 5000 or t.dtype == torch.complex32 for t in tensors
    ):
        return False
    if op is aten.embedding.default and any(args[4:]):  # A sparse gradient.
        return False
    if op is aten.as_strided.default:
        return args[0].is_contiguous() and args[0].untyped_storage().nbytes() == args[0].nbytes
    is_indexing = "index" in op.name() and isinstance(args[1], (list, tuple))
    return not (is_indexing and any(map(_indexing.is_mask, args[1])))


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = collections.defaultdict(dict)

    def __torch_dispatch__(self, op, types, args, kwargs=None):
        result = op(*args, **(kwargs or {}))
        if op in lowering.table and is_supported(op, args, kwargs):
            call = tree_map_only(torch.Tensor, lambda t: t.detach().clone(), (args, kwargs or {}))
            form = tree_map_only(torch.Tensor, lambda t: (t.shape, t.dtype), call)
            self.calls[op].setdefault(repr(form), call)
        return result


@pytest.fixture(scope="module")
def recorded():
    with torch.backends.__allow_nonbracketed_mutation():
        from torch.testing._internal.common_methods_invocations import op_db

    recording = Recording()
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for info, dtype in itertools.product(op_db, (torch.float32, torch.int64)):
            if info.supports_dtype(dtype, "cpu") and not info.name.startswith(UNRELATED):
                samples = info.sample_inputs_func(info, "cpu", dtype, False)
                for sample in itertools.islice(samples, 80):
                    with recording, contextlib.suppress(RuntimeError):
                        info.op(sample.input, *sample.args, **sample.kwargs)
    return recording.calls


def calls_of(op, recorded):
    found = list(recorded[op].values())
    chosen = [
        found[i]
        for i in np.unique(np.linspace(0, len(found) - 1, min(len(found), CALLS_EACH)).astype(int))
    ]
    return chosen + [(args, {}) for args in BY_HAND.get(op, [])] + BY_HAND_WITH_KEYWORDS.get(op, [])


def assert_close(got, expected, message):
    expected = (
        to_numpy(expected.resolve_conj().resolve_neg())
        if isinstance(expected, torch.Tensor)
        else np.asarray(expected)
    )
    assert np.shape(got) == expected.shape, message
    finite = np.abs(expected[np.isfinite(expected)].astype(np.complex128))
    np.testing.assert_allclose(
        got, expected, rtol=2e-5, atol=2e-6 * finite.max(initial=1), err_msg=message
    )


def check(op, args, kwargs):
    leaves, spec = tree_flatten((args, kwargs))
    places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def called(function, arrays):
        args, kwargs = spec.unflatten(
            (dict(enumerate(leaves)) | dict(zip(places, arrays, strict=True))).values()
        )
        return function(*args, **kwargs)

    tensors = [leaves[i].clone() for i in places]
    if op in ILL_CONDITIONED:
        tensors = [t.double() if t.is_floating_point() else t for t in tensors]
    trained = [i for i, t in enumerate(tensors[: TRAINED.get(op)]) if t.is_floating_point()]
    trained = trained[1:] if op in BY_THE_SECOND else trained
    expected = called(op, [t.requires_grad_(i in trained) for i, t in enumerate(tensors)])
    first = tree_leaves(expected)[0] if tree_leaves(expected) else None
    has_gradient = getattr(first, "requires_grad", False) and first.is_floating_point()
    # JAX raises for the gradient of a scattered product.
    has_gradient &= "prod" not in [leaf for leaf in leaves if isinstance(leaf, str)]
    weights = torch.randn_like(first) if has_gradient else None

    def in_jax(arrays):
        def of_trained(*varied):
            given = dict(enumerate(arrays)) | dict(zip(trained, varied, strict=True))
            return interpreter.in_types_of(called(lowering.table[op], given.values()), expected)

        varied = [arrays[i] for i in trained]
        if not has_gradient:
            return of_trained(*varied), []
        pullback = jax.vjp(lambda *v: jax.tree.leaves(of_trained(*v))[0], *varied)[1]
        return of_trained(*varied), pullback(jnp.asarray(to_numpy(weights)))

    with jax.enable_x64():
        results, gradients = jax.jit(in_jax)([to_numpy(t.resolve_conj()) for t in tensors])
    message = (
        f"{op}{tree_map_only(torch.Tensor, lambda t: f'{t.dtype}{list(t.shape)}', (args, kwargs))}"
    )
    results = results if isinstance(expected, (list, tuple)) else [results]
    for place, (got, wanted) in enumerate(zip(results, tree_leaves(expected), strict=True)):
        if got is None:
            assert wanted is None or place in LEFT_OUT.get(op, ()), f"result {place} of {message}"
        else:
            assert_close(got, wanted, message)
        if op is aten.topk.default:  # The order among equal values is not defined.
            break
    if has_gradient:
        wanted = torch.autograd.grad(
            first, [tensors[i] for i in trained], weights, materialize_grads=True, allow_unused=True
        )
        for got, gradient in zip(gradients, wanted, strict=True):
            got = np.where(gradient.isfinite(), got, gradient)
            assert_close(got, gradient, f"the gradient of {message}")


# On some samples PyTorch's own float32 gradient is far off, so these run in float64.
ILL_CONDITIONED = [
    getattr(aten, name).default
    for name in ("acos", "acosh", "asin", "atanh", "hypot", "logcumsumexp", "native_layer_norm")
]
ILL_CONDITIONED += [
    op for op in LOWERED if re.search("linalg|cholesky|triangular|special|gamma", op.name())
]
# Their vectors are defined only up to a factor, so test_linalg.py has them.
AMBIGUOUS = [aten._linalg_eigh.default, aten._linalg_svd.default, aten.linalg_eig.default]
# Results that only PyTorch's own backward operator reads, and whose meaning differs by device.
LEFT_OUT = {
    aten._linalg_det.default: (1, 2),
    aten._linalg_slogdet.default: (2, 3),
    aten._linalg_solve_ex.default: (1, 2),
    aten._native_batch_norm_legit_no_training.default: (1, 2),
    aten._native_batch_norm_legit_functional.default: (1, 2),
    aten._embedding_bag.default: (1, 2, 3),
    aten._embedding_bag_forward_only.default: (1, 2, 3),
}
# PyTorch has no derivative by their first argument.
BY_THE_SECOND = overloads_named("igamma igammac special_zeta special_zeta.other_scalar")
# How many tensors have a gradient, where not all do.
TRAINED = {
    aten.histc.default: 0,
    aten.linalg_pinv.atol_rtol_tensor: 1,
    aten._native_batch_norm_legit_no_training.default: 2,
    aten._native_batch_norm_legit_functional.default: 3,
    aten._embedding_bag_forward_only.default: 0,
    aten.binary_cross_entropy.default: 2,
    aten.copy.default: 0,
    aten.remainder.Scalar_Tensor: 0,
}


@pytest.mark.cases(quick=0, ci=60)
@pytest.mark.parametrize(
    "op", [op for op in LOWERED if op not in RANDOM + UNINITIALISED + AMBIGUOUS], ids=str
)
def test_values_and_gradients(op, recorded):
    torch.manual_seed(0)
    calls = calls_of(op, recorded)
    assert calls
    for args, kwargs in calls:
        check(op, args, kwargs)


def test_a_lowering_that_gives_nothing_is_found(monkeypatch):
    monkeypatch.setitem(lowering.table, aten.sign.default, lambda x: None)
    with pytest.raises(AssertionError, match="result 0 of"):
        check(aten.sign.default, (x.int(),), {})


many = torch.full((20000,), 0.3)
DRAWS = {
    aten.rand.default: ([20000],),
    aten.randn.default: ([20000],),
    aten.rand_like.default: (many,),
    aten.randn_like.default: (many,),
    aten.randint.default: (5, [20000]),
    aten.randint.low: (-2, 5, [20000]),
    aten.randperm.default: (20000,),
    aten.uniform.default: (many, -1, 3),
    aten.normal_functional.default: (many, 2, 3),
    aten.randperm.generator: (20000,),
    aten.random.default: (many.bfloat16(),),
    aten.random.to: (many, 7),
    getattr(aten.random, "from"): (many, -3, 7),
    aten.exponential.default: (many, 2),
    aten.normal.Tensor_float: (many, 2),
    aten.normal.float_Tensor: (2, many),
    aten.normal.Tensor_Tensor: (many, 2 * many),
    aten.bernoulli.default: (many,),
    aten.bernoulli.p: (many, 0.8),
    aten.bernoulli.Tensor: (many, 2 * many),
    aten.native_dropout.default: (many, 0.25, True),
}


@pytest.mark.cases(quick=2)
@pytest.mark.parametrize("op", RANDOM, ids=str)
def test_random_numbers_have_pytorchs_distribution(op):
    torch.manual_seed(0)
    keywords = dict(generator=None) if op is aten.randperm.generator else {}
    expected = tree_leaves(op(*DRAWS[op], **keywords))[0].double().numpy()
    args = tree_map_only(
        torch.Tensor, lambda t: jnp.asarray(to_numpy(t), str(t.dtype)[6:]), DRAWS[op]
    )
    with using_key(jax.random.key(0)):
        first, second = (np.float64(jax.tree.leaves(lowering.table[op](*args))[0]) for _ in "ab")
    assert not np.array_equal(first, second)
    for measure in (np.mean, np.std):
        assert abs(measure(first) - measure(expected)) < 0.05 * expected.std()


@pytest.mark.parametrize("op", UNINITIALISED, ids=str)
def test_uninitialised_arrays_have_their_shape(op):
    assert lowering.table[op]([2, 3], [3, 1]).shape == (2, 3)


def test_what_is_missing_of_core_aten():
    names = (
        name[6:].partition(".")
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("aten::")
    )
    every = (getattr(getattr(aten, op), kind or "default") for op, _, kind in names)
    core = {op for op in every if torch.Tag.core in op.tags}
    missing = {op for op in core - set(lowering.table) - set(decomp.decomposition_table)}
    # A captured graph writes nothing in place, and JAX takes the gradients itself.
    possible = {
        str(op)
        for op in missing
        if not private.schema_of(op).is_mutable and "backward" not in op.name()
    }
    assert possible == {"aten.nonzero.default", "aten.sym_storage_offset.default"}
