"""The calls that DCNv3 and DCNv4 make. Their own kernels need a GPU, so a reference stands in."""

import importlib
import sys

import pytest
import torch
from reference.dcnv3 import dcnv3

import torch_bridge

GROUPS, DEPTH, SCALE = 2, 3, 1.5


def problem(remove_center):
    """The extensions' settings, three arrays, a cotangent, and what the reference gives."""
    torch.manual_seed(0)
    taps = GROUPS * (15 - remove_center)
    shapes = (2, 5, 6, GROUPS * DEPTH), (2, 3, 2, 2 * taps), (2, 3, 2, taps)
    arrays = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    result = dcnv3(*arrays, (3, 5), (2, 1), (1, 2), (1, 2), SCALE, remove_center)
    grad = torch.randn_like(result)
    expected = result, torch.autograd.grad(result, arrays, grad)
    return (
        (3, 5, 2, 1, 1, 2, 1, 2, GROUPS, DEPTH, SCALE),
        [x.detach() for x in arrays],
        grad,
        expected,
    )


@pytest.mark.parametrize("remove_center", [(), (0,), (1,)], ids=str)
def test_dcnv3(remove_center):
    settings, arrays, grad, expected = problem(any(remove_center))
    with torch_bridge.accelerate():
        extension = importlib.import_module("DCNv3")
        result = extension.dcnv3_forward(*arrays, *settings, 256, *remove_center)
        gradients = extension.dcnv3_backward(*arrays, *settings, grad, 256, *remove_center)
        with pytest.raises(ValueError, match=r"input must have shape \[N, H, W, 2 \* 3\]"):
            extension.dcnv3_forward(arrays[0][..., :4], *arrays[1:], *settings, 256, *remove_center)
    torch.testing.assert_close((result, gradients), expected)
    with pytest.raises(ImportError):
        importlib.import_module("DCNv3")


def test_samples_at_minus_one_and_at_nan_are_skipped():
    input, mask = torch.ones(1, 1, 1, 1), torch.ones(1, 1, 1, 9)
    offset, settings = torch.zeros(1, 1, 1, 18), (3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1.0)
    offset[..., -1] = torch.nan
    with torch_bridge.accelerate():
        extension = importlib.import_module("DCNv3")
        assert extension.dcnv3_forward(input, offset, mask, *settings, 256).item() == 1
        slopes = extension.dcnv3_backward(input, offset, mask, *settings, input, 256)[1]
    assert slopes.flatten().tolist() == [0] * 8 + [-1, -1] + [0] * 8


def test_dcnv3_has_a_version():
    resources = pytest.importorskip("pkg_resources")
    with torch_bridge.accelerate():
        importlib.import_module("DCNv3")
        assert resources.get_distribution("DCNv3").version == "1.1"
        assert resources.get_distribution("pytest").version == pytest.__version__
    with pytest.raises(resources.DistributionNotFound):
        resources.get_distribution("DCNv3")


@pytest.mark.parametrize("remove_center", [0, 1])
def test_dcnv4(tmp_path, monkeypatch, request, remove_center):
    def packed(offset, mask):
        groups = torch.cat([x.unflatten(3, (GROUPS, -1)) for x in (offset, mask)], 4).flatten(3)
        return torch.nn.functional.pad(groups, (0, -groups.shape[3] % 8))

    (functions := tmp_path / "DCNv4" / "functions").mkdir(parents=True)
    (functions / "flash_deform_attn_func.py").write_text("import torch; torch.cuda.init(); F = 0")
    source = "from .functions.flash_deform_attn_func import F; from DCNv4 import ext"
    (functions.parent / "__init__.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: [sys.modules.pop(n) for n in [*sys.modules] if "DCNv4" in n])
    settings, (input, *samples), grad, (expected, gradients) = problem(remove_center)
    first, last = (input, packed(*samples), *settings, 256), (remove_center, 8, 64, False)
    with torch_bridge.accelerate():
        extension = importlib.import_module("DCNv4").ext
        got = extension.dcnv4_forward(*first, *last), extension.dcnv4_backward(*first, grad, *last)
    torch.testing.assert_close(got, (expected, (gradients[0], packed(*gradients[1:]))))
