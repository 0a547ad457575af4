"""`ffi_call` gives a handler what XLA gives it, on the handlers of handlers.cc."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import xla_ops_ffi
from jax import ShapeDtypeStruct as Spec
from jax.experimental.layout import Layout
from torch.testing import assert_close

from torch_bridge import ffi_call
from torch_bridge._core import handler_call

pytestmark = pytest.mark.ci

TEXT, NUMBER = Spec((4000,), "uint8"), Spec((), "int32")


@pytest.fixture(scope="module")
def handler(tmp_path_factory):
    path = tmp_path_factory.mktemp("handlers") / "handlers.so"
    source, flags = Path(__file__).with_name("handlers.cc"), "-std=c++20 -shared -fPIC -w -pthread"
    command = [os.environ.get("CXX", "c++"), *flags.split(), "-isystem", jax.ffi.include_dir()]
    subprocess.run([*command, source, "-o", path], check=True)
    library = ctypes.CDLL(path)
    for name in ("Describe", "Copy"):
        jax.ffi.register_ffi_target(f"test_{name}", jax.ffi.pycapsule(getattr(library, name)))
    return lambda name: jax.ffi.pycapsule(getattr(library, name))


def text_of(result):
    return bytes(np.asarray(result)).rstrip(b"\0").decode()


def assert_as_in_xla(handler, arrays=(), attributes=None, **options):
    tensors = [torch.from_dlpack(array) for array in arrays]
    attributes = attributes or {}
    ours = text_of(ffi_call(handler("Describe"), TEXT, **options)(*tensors, **attributes))
    xlas = text_of(jax.ffi.ffi_call("test_Describe", TEXT, **options)(*arrays, **attributes))
    assert ours == xlas != ""


@pytest.fixture(autouse=True)
def _jax_on_the_cpu():
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def test_attributes_are_typed_and_ordered_as_in_jax(handler):
    numbers = [f"{kind}{n}" for kind in ("int", "uint") for n in (8, 16, 32, 64)]
    numbers += ["float32", "float64"]
    attributes = dict(yes=True, no=np.False_, whole=-(2**40), real=0.1, text="größe", raw=b"a\0b")
    attributes |= {name: np.dtype(name).type(7) for name in numbers}
    attributes |= {f"many_{name}": np.arange(1, 4, dtype=name) for name in numbers}
    attributes |= dict(Upper=1, empty="", strided=np.arange(6).reshape(2, 3).T, one=np.array(2.5))
    attributes["nested"] = {"z": 1, "a": np.float32(2), "b": "c"}
    assert_as_in_xla(handler, attributes=attributes)


def test_a_complex_attribute_which_only_the_ffi_has(handler):
    found = text_of(ffi_call(handler("Describe"), TEXT)(a=1j, b=np.complex64(1j)))
    parts = [" ".join(map(str, x.tobytes())) for x in (np.complex128(1j), np.complex64(1j))]
    assert found == f"a(scalar 18 {parts[0]}) b(scalar 15 {parts[1]}) "


@pytest.mark.parametrize("value", [None, (1, 2), [1.0], torch.ones(1), np.array(["a"]), {1: 2}])
def test_other_attributes_are_refused(handler, value):
    with pytest.raises(TypeError, match=r"attribute bad must|names must be strings"):
        ffi_call(handler("Describe"), TEXT)(bad=value)


def test_every_type_of_buffer(handler):
    names = (
        "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
    )
    names += " complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"
    with jax.enable_x64():
        arrays = [jnp.asarray(np.arange(3).astype(jnp.dtype(name))) for name in names.split()]
        assert_as_in_xla(handler, [*arrays, jnp.asarray(np.float32(2)), jnp.zeros((2, 0))])
    for array in arrays:
        tensor = torch.from_dlpack(array)
        copy = ffi_call(handler("Copy"), Spec(array.shape, array.dtype))(tensor)
        assert copy.dtype == tensor.dtype and copy.view(torch.uint8).equal(tensor.view(torch.uint8))


@pytest.mark.parametrize("order", [(0, 2, 1, 3), (2, 0, 3, 1), (0, 2, 3, 1), Layout((3, 2, 1, 0))])
def test_layouts(handler, order):
    array = jnp.asarray(np.arange(48, dtype="uint8").reshape(2, 3, 4, 2))
    assert_as_in_xla(handler, [array, array], input_layouts=[order, None])
    spec = Spec(array.shape, array.dtype)
    ours = ffi_call(handler("Copy"), spec, output_layouts=order)(torch.from_dlpack(array))
    np.testing.assert_array_equal(
        ours, jax.ffi.ffi_call("test_Copy", spec, output_layouts=order)(array)
    )


def test_only_what_the_handler_could_not_read_is_copied(handler):
    matrix = torch.rand(8, 4)
    kept = [matrix, matrix[1:], matrix.T, torch.nn.Parameter(matrix)]
    copied = [matrix.T, matrix[:, ::2], matrix.view(-1)[1:], matrix[:1].expand(3, 4)]
    layouts = [None, None, (1, 0), *[None] * 5]
    found = ffi_call(handler("Addresses"), Spec((9,), "int64"), input_layouts=layouts)(
        *kept, *copied
    )
    assert found.tolist()[:4] + found.tolist()[8:] == [x.data_ptr() for x in (*kept, found)]
    assert all(a != x.data_ptr() and a % 16 == 0 for a, x in zip(found[4:8], copied, strict=True))
    complex_ = torch.rand(3, dtype=torch.complex64)
    for view in (*copied, complex_.conj(), complex_.conj().imag):
        assert ffi_call(handler("Copy"), view)(view).equal(view)


def test_an_alias_is_one_buffer_and_spares_the_input(handler):
    x = torch.arange(6, dtype=torch.int32).view(2, 3)
    options = dict(input_layouts=[(1, 0)], output_layouts=(1, 0), input_output_aliases={0: 0})
    assert ffi_call(handler("Increment"), x, **options)(x).equal(x + 1) and x[0, 0] == 0
    with pytest.raises(RuntimeError, match="no alias"):
        ffi_call(handler("Increment"), x)(x)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_pool_has_as_many_threads_as_pytorch(handler, threads):
    with mock.patch.object(torch, "get_num_threads", lambda: threads):
        assert ffi_call(handler("Meet"), NUMBER)() == threads


def test_a_future_is_waited_for(handler):
    later, squares = ffi_call(handler("Later"), Spec((20,), "int32")), torch.arange(20).int() ** 2
    with ThreadPoolExecutor(3) as pool:
        assert_close([*pool.map(lambda _: later(fails=False), range(6))], [squares] * 6)
    with pytest.raises(RuntimeError, match="late failure"):
        later(fails=True)
    assert ffi_call(handler("OnOwnThread"), NUMBER)() == 42


def test_scratch_memory(handler):
    scratch = ffi_call(handler("Scratch"), NUMBER)
    for size, alignment in (1000, 1), (1000, 4096), (0, 8):
        assert scratch(size=size, alignment=alignment) == 3 * size
    for size in 2**60, -1:
        with pytest.raises(RuntimeError, match="no scratch memory"):
            scratch(size=size, alignment=8)


def test_the_device_the_run_and_the_stream(handler):
    context = ffi_call(handler("Context"), Spec((2,), "int32"))
    (ordinal, first), (_, second) = context(), context()
    assert ordinal == 0 and first != second
    with mock.patch.multiple(handler_call, platform_of=lambda _: "cuda", stream_of=lambda _: 1234):
        assert ffi_call({"cpu": handler("Meet"), "CUDA": handler("Stream")}, NUMBER)() == 1234
        with pytest.raises(NotImplementedError, match="the handler is for cpu"):
            ffi_call(handler("Meet"), NUMBER)()


def test_traits(handler):
    assert xla_ops_ffi.is_capturable(handler("Copy"))
    assert not xla_ops_ffi.is_capturable(handler("Meet"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Stream", "on the CPU has no stream"),
        ("MakeState", "has state"),
        ("ReadState", "only XLA keeps state"),
        ("ReadUserData", "only XLA itself"),
        ("FromTheFuture", "only XLA itself"),
        ("Internal", "internal API"),
        ("OtherMajorVersion", "version 9"),
        ("Increment", "Wrong number of arguments"),
    ],
)
def test_what_cannot_be_served_is_an_error(handler, name, words):
    with pytest.raises(RuntimeError, match=words):
        ffi_call(handler(name), NUMBER)()
