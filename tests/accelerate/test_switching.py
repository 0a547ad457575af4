"""What `accelerate()` does to modules, and how it is undone."""

import importlib
import inspect
import sys
import threading
import types

import pytest
import torch
import torchvision
from reference.attention import attend
from support.mmcv_cases import with_gradients
from support.scripts import run_python
from torch.compiler import config
from torch.nn import functional
from torch.nn.functional import grid_sample

import torch_bridge

EXTENSION = "MultiScaleDeformableAttention"
ATTENTION = """
import torch
def multi_scale_deformable_attention(
    value, value_spatial_shapes, sampling_locations, attention_weights):
    from reference.attention import attend
    return attend(value, value_spatial_shapes, sampling_locations, attention_weights)
"""
MAPS, GRID = torch.rand(2, 3, 4, 5), torch.rand(2, 6, 7, 2) * 3 - 1.5


def ours_is_active():
    """torchvision's own kernel refuses bfloat16."""
    try:
        return len(torchvision.ops.nms(torch.ones(1, 4).bfloat16(), torch.ones(1).bfloat16(), 0.3))
    except RuntimeError:
        return False


@pytest.mark.filterwarnings("error")
def test_undo_nest_and_enter_again():
    outer = torch_bridge.accelerate()
    with torch_bridge.accelerate():
        assert ours_is_active()
    assert ours_is_active()
    outer.undo()
    outer.undo()
    assert not ours_is_active()
    with pytest.raises(KeyError), outer:
        assert ours_is_active()
        raise KeyError
    assert not ours_is_active()


def test_undoing_restores_everything():
    def state():
        modules = functional, torchvision.ops.boxes, sys.modules["torchvision.ops.roi_align"]
        values = [value for module in modules for value in vars(module).values()]
        functions = [f for f in values if isinstance(f, types.FunctionType)]
        parts = [(f, f.__code__, f.__kwdefaults__, dict(vars(f))) for f in functions]
        return parts, len(values), [*sys.meta_path], EXTENSION in sys.modules, config.cache_key_tag

    before, source = state(), inspect.getsource(grid_sample)
    with torch_bridge.accelerate():
        extension = importlib.import_module(EXTENSION)
        assert state() != before and inspect.getsource(grid_sample) == source
    assert state() == before
    with pytest.raises(NotImplementedError, match="has been undone"):
        extension.ms_deform_attn_forward()


def test_switching_while_other_threads_are_inside(at_any_size):
    boxes, scores, stop, results = (
        torch.rand(200, 4).cumsum(1),
        torch.rand(200),
        threading.Event(),
        [],
    )

    def work():
        while not stop.is_set():
            try:
                torchvision.ops.batched_nms(boxes, scores, scores > 0.5, 0.5)
                torchvision.ops.roi_align(MAPS, [boxes, boxes], 2)
                results.append(grid_sample(MAPS, GRID, align_corners=False).shape)
            except Exception as error:
                results.append(error)

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        while len(results) < 500:
            with torch_bridge.accelerate():
                stop.wait(0.001)
    finally:
        stop.set()
    for thread in threads:
        thread.join()
    assert set(results) == {(2, 3, 6, 7)}


def test_the_handle_says_what_is_covered_and_what_is_left(monkeypatch):
    with torch_bridge.accelerate() as handle:
        assert {"torchvision.ops.nms", "torch.nn.functional.grid_sample"} <= set(handle.covered)
        importlib.import_module(EXTENSION)
    assert f"covered  {EXTENSION}.ms_deform_attn_forward" in str(handle)
    assert EXTENSION not in handle.left
    monkeypatch.setattr(sys, "path", [])
    assert handle.left["groundingdino"] == "it is not installed"


@pytest.fixture
def family(tmp_path, monkeypatch):
    """Writes a module where transformers has its models, and gives its name."""
    models = pytest.importorskip("transformers.models")
    (tmp_path / "made_up").mkdir()
    monkeypatch.setattr(models, "__path__", [str(tmp_path)])
    name = "transformers.models.made_up.modeling_it"
    yield lambda source: (tmp_path / "made_up/modeling_it.py").write_text(source) and name
    del sys.modules[name], sys.modules["transformers.models.made_up"]


@pytest.mark.parametrize("is_imported_first", [True, False])
def test_a_library_is_covered_whenever_it_is_imported(family, is_imported_first):
    name = family(ATTENTION)
    if is_imported_first:
        importlib.import_module(name)
    with torch.device("meta"), torch.autocast("cpu"), torch_bridge.accelerate() as handle:
        seed = torch.get_rng_state()
        assert "SourceFileLoader" in repr(importlib.import_module(name).__spec__.loader)
        assert torch.equal(seed, torch.get_rng_state())
    assert f"{name}.multi_scale_deformable_attention" in handle.covered


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("attention_weights):", "attention_weights, scale=1):", "other parameters"),
        ("return attend", "return 2 * attend", "does not compute what ours does"),
    ],
)
def test_what_is_not_recognised_is_left_with_one_warning(family, old, new, reason):
    name = family(ATTENTION.replace(old, new) + "multi_scale_deformable_attention_v2 = 1")
    function = importlib.import_module(name).multi_scale_deformable_attention
    code = function.__code__
    with pytest.warns(UserWarning, match=reason) as caught, torch_bridge.accelerate() as handle:
        assert function.__code__ is code
    assert len(caught) == 1 and "tested on transformers 5" in str(caught[0].message)
    assert reason in handle.left[f"{name}.multi_scale_deformable_attention"]
    assert f"{name}.multi_scale_deformable_attention_v2" in handle.left


def test_the_attention_extension():
    shapes, starts = torch.tensor([[3, 4], [2, 2]]), torch.tensor([0, 12])
    value, *points = (
        torch.rand(2, 16, 2, 4),
        torch.rand(2, 5, 2, 2, 3, 2),
        torch.rand(2, 5, 2, 2, 3),
    )
    expected = with_gradients(lambda v, *xs: attend(v, shapes.tolist(), *xs), value, *points)
    grad = (torch.arange(80) % 5 - 1.5).view(2, 5, 8)
    with torch_bridge.accelerate(), torch.no_grad():
        extension, args = importlib.import_module(EXTENSION), (value, shapes, starts, *points)
        got = (
            extension.ms_deform_attn_forward(*args, 64),
            *extension.ms_deform_attn_backward(*args, grad, 64),
        )
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.ci
def test_a_compiled_extension_is_left_alone_unless_asked(tmp_path):
    (tmp_path / f"{EXTENSION}.py").write_text("ms_deform_attn_forward = other = 'real'")
    (package := tmp_path / "groundingdino").mkdir()
    (package / "__init__.py").touch()
    (package / "_C.so").write_text("built for another PyTorch")
    script = f"""
import sys; sys.modules["torchvision"] = None
import pytest, torch_bridge
with torch_bridge.accelerate() as handle:
    import {EXTENSION} as real
    assert real.ms_deform_attn_forward == "real"
    assert "replace_compiled" in handle.left["{EXTENSION}"]
    pytest.raises(ImportError, __import__, "groundingdino._C")
    with torch_bridge.accelerate(replace_compiled=True):
        from groundingdino import _C
        assert real.ms_deform_attn_forward is _C.ms_deform_attn_forward and real.other == "real"
assert real.ms_deform_attn_forward == "real"
"""
    assert run_python(tmp_path, "-c", script) == (0, "", "")
