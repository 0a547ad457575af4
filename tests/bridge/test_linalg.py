"""Linear algebra, losses and experts through `to_jax`, in what no single lowering shows."""

import jax
import numpy as np
import pytest
import torch
from support.models import Lambda, assert_as_eager
from torch import linalg
from torch.nn import functional

from torch_bridge import lowering, to_jax

aten = torch.ops.aten


def product(u, s, vh):
    return (u[..., : s.shape[-1]] * s[..., None, :].square()) @ vh[..., : s.shape[-1], :]


def spectral(values, vectors):
    return (vectors * values.sin()[..., None, :]) @ linalg.inv(vectors)


def attention(a):
    query = a.view(2, 4, 1, 3).expand(2, 4, 2, 3).contiguous().transpose(1, 2)
    found = functional.scaled_dot_product_attention(query, query, query, is_causal=True)
    return found.transpose(1, 2).contiguous().view(2, 4, 6)


def ctc(targets, frames, labels, **options):
    def loss(a):
        log_probs = a.transpose(0, 1).log_softmax(-1) - 0.1
        return functional.ctc_loss(log_probs, torch.tensor(targets), frames, labels, **options)

    return loss


def grouped(a):
    ends = torch.tensor([1, 1, 4], dtype=torch.int32)
    rows = a[0] @ a[1].T
    return functional.grouped_mm(rows, torch.stack([rows, rows.sin(), rows.cos()]), offs=ends)


USES = {
    "cholesky": lambda a: linalg.cholesky(a.mT @ a + torch.eye(3)),
    "svd": lambda a: product(*linalg.svd(a)),
    "wide svd": lambda a: product(*linalg.svd(a.mT, full_matrices=False)),
    "norms": lambda a: linalg.matrix_norm(a, "nuc") + linalg.cond(a) + linalg.matrix_rank(a),
    "eigh": lambda a: spectral(*linalg.eigh(a[:, :3], "U")),
    "eig": lambda a: spectral(*linalg.eig(a[:, :3])).real,
    "eigvalsh": lambda a: linalg.eigvalsh(a[:, :3]),
    "solve": lambda a: linalg.solve(a[:, :3], a[:, 3]) * torch.logdet(a.mT @ a)[:, None],
    "pinv": lambda a: linalg.pinv(a) + linalg.pinv(a, atol=1.0),
    "lstsq": lambda a: linalg.lstsq(a, a.sin()).solution,
    "residuals": lambda a: linalg.lstsq(a, a[..., 0].sin(), driver="gelsd").residuals.detach(),
    "conjugate": lambda a: torch.complex(a, a.sin()).mH.imag * 2,
    "attention": attention,
    "ctc": ctc([[1, 1], [2, 0]], (4, 3), (2, 1)),
    "ctc in a row": ctc([1, 2, 1], (4, 2), (3, 0), reduction="none"),
    "impossible ctc": ctc([[1, 1], [1, 0]], (2, 3), (2, 1), blank=2, zero_infinity=True),
    "bincount": lambda a: a.argmax(-1).flatten().bincount(minlength=3) * a,
    "grouped_mm": grouped,
}


@pytest.mark.cases(quick=3)
@pytest.mark.parametrize("name", USES)
def test_values_and_gradients(name):
    torch.manual_seed(0)
    model = Lambda(lambda m, x: USES[name](m.w + x), w=torch.randn(2, 4, 3))
    assert_as_eager(model, torch.randn(2, 4, 3))


@pytest.mark.parametrize(
    "op", [aten.linalg_cholesky_ex, aten.linalg_inv_ex, aten.linalg_lu_factor_ex]
)
def test_info_names_the_place_of_a_failure(op):
    matrices = torch.diag_embed(1 - torch.eye(6)[:, :5])
    assert lowering.table[op.default](jax.numpy.array(matrices))[-1].tolist() == [1, 2, 3, 4, 5, 0]
    assert op(matrices)[-1].tolist() == [1, 2, 3, 4, 5, 0]


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize(
    ("use", "words"),
    [
        (linalg.cholesky, "positive definite"),
        (lambda a: linalg.solve(a, a), "singular"),
        (lambda a: linalg.inv_ex(a, check_errors=True)[0], "singular"),
        (lambda a: a[0].long().bincount(minlength=2), "below minlength"),
        (lambda a: functional.ctc_loss(a, a[0, :1].long(), (2,), (1,)), "is a class"),
    ],
)
def test_bad_values_raise(use, words):
    function, params = to_jax(Lambda(lambda _, a: use(a)), (torch.eye(2),))
    with pytest.raises(Exception, match=words):
        jax.block_until_ready(function(params, np.full((2, 2), 4, np.float32)))


@pytest.mark.ci
@pytest.mark.filterwarnings("ignore:torch.compile.*runs in PyTorch")
@pytest.mark.parametrize("name", ["cholesky", "svd", "solve", "conjugate", "attention"])
def test_the_back_end_has_what_backward_reads(name):
    torch.manual_seed(0)
    a = torch.randn(2, 4, 3, requires_grad=True)
    results = [use(a) for use in (torch.compile(USES[name], backend="jax"), USES[name])]
    found = [(y, torch.autograd.grad(y.sin().sum(), a)) for y in results]
    torch.testing.assert_close(*found, rtol=1e-3, atol=1e-3)
