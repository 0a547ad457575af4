"""`ffi_call` on the handlers of jaxlib's LAPACK and of jax-finufft, against JAX's results."""

import subprocess
import sys
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import xla_ops_ffi
from jax import ShapeDtypeStruct as Spec
from jaxlib import lapack
from support.models import Lambda
from support.platforms import has_gpu
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

from torch_bridge import ffi_call

LAPACK = {name: handler for name, handler, _ in lapack.registrations()["cpu"]}
BY_COLUMNS, LOWER = (0, 2, 1), np.uint8(ord("L"))


@pytest.fixture(autouse=True)
def _doubles_on_the_cpu():
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        yield


def draw(dtype, *shape):
    parts = np.random.default_rng(0).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def in_place(routine, a, *others, **attributes):
    """For a routine that overwrites a batch of matrices, and has these other results."""
    layouts = [BY_COLUMNS if len(x.shape) == 3 else None for x in (a, *others)]
    return ffi_call(
        LAPACK[lapack.prepare_lapack_call(f"{routine}_ffi", a.dtype)],
        (a, *others),
        input_layouts=[BY_COLUMNS],
        output_layouts=layouts,
        input_output_aliases={0: 0},
    )(torch.from_numpy(a), **attributes)


def assert_same(tensors, arrays):
    assert_close([*tensors], [torch.from_dlpack(array) for array in arrays])


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_lapack(dtype):
    a, real, info = draw(dtype, 40, 24, 24), np.finfo(dtype).dtype, Spec((40,), "int32")
    hermitian, linalg = a @ a.conj().mT + np.eye(24, dtype=dtype), jax.lax.linalg
    before, values = a.copy(), Spec((40, 24), real)

    factor, failures = in_place("potrf", hermitian, info, uplo=LOWER)
    assert_same([factor.tril()], [linalg.cholesky(hermitian, symmetrize_input=False)])
    assert not failures.any()

    lu, pivots, _ = in_place("getrf", a, Spec((40, 24), "int32"), info)
    assert_same([lu, pivots - 1], linalg.lu(a)[:2])

    packed, _ = in_place("geqrf", a, Spec((40, 24), dtype))
    assert_same([packed.triu()], linalg.qr(a)[1:])

    routine, vectors = "heevd" if "complex" in dtype else "syevd", np.uint8(ord("V"))
    found = in_place(routine, hermitian, values, info, mode=vectors, uplo=LOWER)
    assert_same(found[:2], linalg.eigh(hermitian, symmetrize_input=False))

    _, s, u, vt, _ = in_place("gesdd", a, values, a, a, info, mode=np.uint8(ord("A")))
    assert_same([u, s, vt], linalg.svd(a))
    np.testing.assert_array_equal(a, before)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("kind", [1, 2])
def test_finufft(dtype, kind):
    finufft = pytest.importorskip("jax_finufft")
    x, y = draw(np.finfo(dtype).dtype.name, 2, 50)
    source, calls, lowering = draw(dtype, *[(50,), (6, 8)][kind - 1]), [], jax.ffi.ffi_lowering

    def noting(target):
        def rule(context, *operands, **attributes):
            calls.append((target, attributes))
            return lowering(target)(context, *operands, **attributes)

        return rule

    with mock.patch.object(jax.ffi, "ffi_lowering", noting):
        expected = (
            finufft.nufft1((6, 8), source, x, y) if kind == 1 else finufft.nufft2(source, x, y)
        )
    ((target, attributes),) = calls
    handler = finufft.jax_finufft_cpu.registrations()[target]
    tensors = [torch.from_numpy(array) for array in (source[None, None], y[None], x[None])]
    found = ffi_call(handler, Spec((1, 1, *expected.shape), dtype))(*tensors, **attributes)
    assert_same([found[0, 0]], [expected])


@pytest.mark.skipif(not has_gpu(), reason="needs a GPU")
def test_cusolver_on_a_stream_of_its_own():
    """Its handler asks for the stream and for scratch memory."""
    from jaxlib import gpu_solver

    known = {name: handler for name, handler, _ in gpu_solver.registrations()["CUDA"]}
    a = torch.from_numpy(draw("float32", 1, 200, 200)).cuda()
    factor = ffi_call(
        {"cuda": known["cusolver_getrf_ffi"]},
        (a, Spec((1, 200), "int32"), Spec((1,), "int32")),
        input_layouts=[BY_COLUMNS],
        output_layouts=[BY_COLUMNS, None, None],
        input_output_aliases={0: 0},
    )
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        lu, pivots, info = factor(a)
        permutation, lower, upper = torch.lu_unpack(lu, pivots)
        assert_close(permutation @ lower @ upper, a, rtol=0, atol=1e-3)
        assert info == 0
    if not xla_ops_ffi.is_capturable(known["cusolver_getrf_ffi"]):
        with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(RuntimeError, match="trait"):
            factor(a + 1)


POTRF = LAPACK[lapack.prepare_lapack_call("potrf_ffi", np.dtype("float32"))]
RESULTS = [Spec((1, 1), "float32"), Spec((), "int32")]
NINE = torch.tensor([[9.0]])


def root(x, handler=POTRF, results=RESULTS, **options):
    return ffi_call(handler, results, **options)(x, uplo=LOWER)[0]


def test_each_form_of_handler_and_results():
    for handler in POTRF, {"cpu": POTRF, "tpu": None}, {"execute": POTRF}:
        assert root(NINE, handler) == 3
    for container in list, tuple:
        assert type(ffi_call(POTRF, container(RESULTS))(NINE, uplo=LOWER)) is container


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        (dict(handler="lapack_spotrf_ffi"), TypeError, "must be a capsule"),
        (dict(handler={"rocm": POTRF}), ValueError, 'for "cpu" or "cuda"'),
        (dict(handler={"cuda": POTRF}), NotImplementedError, "tensors are on cpu"),
        (dict(handler={"instantiate": POTRF, "execute": POTRF}), ValueError, "in stages"),
        (dict(results=[(1, 1)]), TypeError, "a shape and a dtype"),
        (dict(results=[Spec((), jnp.int4)]), TypeError, "no tensors of int4"),
        (dict(results=RESULTS[:1]), ValueError, "Wrong number of results"),
        (dict(input_layouts=[(0, 0)]), ValueError, r"input_layouts\[0\] must name each"),
        (dict(input_layouts=[]), ValueError, "must have 1 entries"),
        (dict(output_layouts=(1, 0)), ValueError, r"output_layouts\[0\] must name each"),
        (dict(input_output_aliases={1: 0}), ValueError, "for 1 inputs"),
        (dict(input_output_aliases={0: 1}), ValueError, "differ in shape"),
        (dict(x=NINE.double()), ValueError, "Wrong buffer dtype"),
        (dict(x=NINE.numpy()), TypeError, "input 0 must be a tensor"),
        (dict(x=NINE.to_sparse()), NotImplementedError, "must be a dense tensor"),
        (dict(x=NINE.to("meta")), NotImplementedError, "must be a dense tensor"),
    ],
)
def test_mistakes_are_named(changes, error, words):
    with pytest.raises(error, match=words):
        root(**dict(x=NINE) | changes)


@pytest.mark.filterwarnings("ignore")
def test_no_derivative_or_trace_is_silently_wrong():
    result = root(NINE.clone().requires_grad_())
    assert result == 3
    with pytest.raises(RuntimeError, match="no derivative"):
        result.backward()
    dual = torch.autograd.forward_ad
    with dual.dual_level(), pytest.raises(RuntimeError, match="no derivative"):
        root(dual.make_dual(NINE, NINE))
    for traced in make_fx(lambda x: root(x)), torch.vmap(root), lambda x: torch.jit.trace(root, x):
        with pytest.raises(NotImplementedError, match=r"xla_ops\.extend"):
            traced(NINE)
    with pytest.raises(NotImplementedError, match=r"xla_ops\.extend"):
        torch.export.export(Lambda(lambda _, x: root(x)), (NINE,))


@pytest.mark.ci
def test_compile_runs_it_between_two_graphs():
    cholesky = ffi_call(POTRF, RESULTS)
    compiled = torch.compile(lambda x: cholesky(x * 4, uplo=LOWER)[0] + 1, backend="aot_eager")
    assert [compiled(NINE), compiled(NINE * 4)] == [7, 13]


@pytest.mark.filterwarnings("error:Dynamo")
def test_a_compiled_function_may_make_the_call():
    def factor(x):
        return ffi_call(POTRF, RESULTS)(x * 4, uplo=LOWER)[0] + 1

    assert torch.compile(factor, backend="aot_eager")(NINE) == 7


@pytest.mark.ci
def test_no_backend_of_jax_starts():
    program = """if True:
        import doctest, jax, numpy as np, torch, torch_bridge
        jax.config.update("jax_platforms", "there_is_none")
        (test,) = doctest.DocTestFinder().find(torch_bridge.ffi_call, globs=globals())
        assert doctest.DocTestRunner().run(test) == (0, 6)"""
    subprocess.run([sys.executable, "-c", program], check=True)
