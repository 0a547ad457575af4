import functools
from unittest import mock

import jax
import numpy as np
import pytest
import torch
import torchvision
from hypothesis import strategies as st
from support import strategies
from support.example import Operator
from support.exports import check_onnx
from support.fronts import FLOAT_TYPES
from torch import Tensor

import xla_ops
from torch_bridge import ops
from torch_bridge._core.handler_call import HandlerCall

OP = "multiclass_nms"


def make(rng, *shape, classes=3, extent=6, by_class=False):
    low = rng.uniform(0, extent, (*shape, *[classes] * by_class, 2))
    return [
        np.concatenate([low, low + rng.uniform(3, 6, low.shape)], -1),
        rng.random((*shape, classes)),
    ]


@st.composite
def calls(draw):
    rows, classes = (
        [*draw(st.lists(strategies.sizes, max_size=2)), draw(strategies.counts)],
        draw(strategies.depths) % 20,
    )
    shapes = st.sampled_from([rows, [*rows, classes]])
    boxes = draw(strategies.tensors([*draw(shapes), 4], [0, 0, 8, 8], [12, 12, 20, 20]))
    optional = dict(score_threshold=strategies.thresholds, max_output_size=strategies.counts)
    optional |= dict(
        max_candidates=strategies.counts, multi_label=st.booleans(), class_agnostic=st.booleans()
    )
    optional["valid"] = strategies.tensors(draw(shapes), 0, 4, [torch.bool])
    args = [boxes, draw(strategies.tensors([*rows, classes])), draw(strategies.thresholds)]
    return strategies.Call(OP, args, draw(st.fixed_dictionaries({}, optional=optional)))


def _through(module):
    def function(boxes, scores, **more):
        found = module.multiclass_nms(
            boxes, scores, 0.3, score_threshold=0.2, max_output_size=9, **more
        )
        return found.boxes

    return function


EXAMPLES = [
    Operator(
        OP,
        make,
        _through(xla_ops),
        _through(ops),
        (0,),
        has_own_gradient=False,
        calls=calls(),
        onnx_node="NonMaxSuppression",
    )
]


def by_a_loop(
    boxes,
    scores,
    threshold,
    score_threshold=0.0,
    max_output_size=100,
    max_candidates=None,
    multi_label=True,
    class_agnostic=False,
    valid=None,
):
    """The kept `(box, class)` of one image."""
    real = np.float64 if scores.dtype == np.float64 else np.float32
    scores, boxes = (
        real(scores),
        np.broadcast_to(real(boxes).reshape(len(boxes), -1, 4), (*scores.shape, 4)),
    )
    scores = np.where(
        (scores > real(score_threshold))
        & (True if valid is None else valid.reshape(len(boxes), -1)),
        scores,
        -np.inf,
    )
    if not multi_label:
        scores = np.where(np.arange(scores.shape[1]) == scores.argmax(1)[:, None], scores, -np.inf)
    pairs = np.argwhere(scores > -np.inf)
    pairs = pairs[np.argsort(-scores[*pairs.T], kind="stable")][:max_candidates]
    kept, groups = [], pairs[:, 1] * (not class_agnostic)
    for group in np.unique(groups):
        ranks = np.flatnonzero(groups == group)
        chosen = torchvision.ops.nms(
            torch.tensor(boxes[*pairs[ranks].T]), torch.tensor(-ranks.astype(real)), threshold
        )
        kept += ranks[chosen.numpy()].tolist()
    return pairs[sorted(kept)[:max_output_size]]


def check(front, boxes, scores, threshold, **options):
    got = front.call(OP, boxes, scores, threshold, **options)
    for i in range(len(boxes)):
        own = options | ({"valid": options["valid"][i]} if "valid" in options else {})
        rows, labels = by_a_loop(boxes[i], scores[i], threshold, **own).T
        kept_boxes = boxes[i][(rows, labels)[: boxes.ndim - 2]]
        assert got.count[i] == len(rows)
        for found, wanted, fill in zip(
            got, (kept_boxes, scores[i, rows, labels], labels, rows), (0, 0, -1, -1), strict=False
        ):
            assert (
                found[i, : len(rows)].tolist() == wanted.tolist()
                and (found[i, len(rows) :] == fill).all()
            )
    assert (got.boxes.dtype, got.scores.dtype) == (boxes.dtype, scores.dtype)
    return got


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize("multi_label", [True, False])
def test_float_types(front, dtype, multi_label):
    arrays = [x.astype(dtype) for x in make(np.random.default_rng(0), 2, 30, classes=19)]
    check(front, *arrays, 0.4, score_threshold=0.7, multi_label=multi_label)


OPTIONS = [
    dict(class_agnostic=True),
    dict(max_candidates=25),
    dict(max_candidates=0),
    dict(max_output_size=0),
    dict(max_output_size=5, score_threshold=-1.0),
    dict(multi_label=False, class_agnostic=True, max_candidates=12),
    dict(valid=np.arange(40).reshape(2, 20) % 3 > 0, multi_label=False),
    dict(valid=np.arange(120).reshape(2, 20, 3) % 4 > 0, multi_label=False),
    dict(valid=np.arange(120).reshape(2, 20, 3) % 4 > 0),
]


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("options", OPTIONS, ids="-".join)
def test_options_among_tied_scores(front, options, by_class):
    boxes, scores = make(np.random.default_rng(0), 2, 20, by_class=by_class)
    check(front, np.float32(boxes), np.float32(scores.round(1)), 0.3, **options)


@pytest.mark.parametrize(
    ("extent", "options"),
    [
        (6, dict(max_output_size=60)),
        (6, dict(multi_label=False, max_output_size=30)),
        (60, dict(max_output_size=700)),
        (6, dict(max_candidates=1300)),
    ],
    ids=["crowd", "best class", "many kept", "capped"],
)
@pytest.mark.parametrize("digits", [0, 6])
def test_more_candidates_than_one_list_holds(front, extent, options, digits):
    boxes, scores = make(np.random.default_rng(0), 1, 1100, extent=extent)
    check(front, np.float32(boxes), np.float32(scores.round(digits)), 0.3, **options)


def test_the_kept_scores_pass_gradients_back():
    boxes, scores = map(np.float32, make(np.random.default_rng(0), 9))
    expected = np.zeros_like(scores)
    expected[*by_a_loop(boxes, scores, 0.3).T] = 1
    in_jax = jax.grad(lambda s: xla_ops.multiclass_nms(boxes, s, 0.3).scores.sum())(scores)
    in_torch = torch.func.grad(
        lambda s: ops.multiclass_nms(torch.tensor(boxes), s, 0.3).scores.sum()
    )
    assert in_jax.tolist() == in_torch(torch.tensor(scores)).tolist() == expected.tolist()


def test_odd_scores(front):
    boxes, scores = map(np.float32, make(np.random.default_rng(0), 1, 4, extent=99))
    scores[0, :3] = [[np.nan, 0.5, 0.2], [-np.inf, np.inf, -0.0], [0.0, np.nan, -1]]
    for multi_label in (True, False):
        check(front, boxes, scores, 0.5, score_threshold=-np.inf, multi_label=multi_label)


@pytest.mark.parametrize("shape", [(2, 0, 3), (2, 3, 0), (0, 3, 2)], ids=str)
def test_empty_axes(front, shape):
    got = front.call(OP, np.ones((*shape[:2], 4)), np.ones(shape), 0.5, max_output_size=2)
    assert got.boxes.shape == (shape[0], 2, 4) and not got.boxes.any() and not got.count.any()
    assert (got.labels == -1).all() and (got.indices == -1).all()


LAYOUTS = {
    "transposed": lambda scores: scores.mT.contiguous().mT,
    "YOLOv8": lambda scores: (
        torch.nn.functional.pad(scores.mT, (0, 0, 4, 0), value=9).contiguous()[:, 4:].mT
    ),
    "with masks": lambda scores: (
        torch.nn.functional.pad(scores.mT, (0, 0, 4, 7), value=9).contiguous()[:, 4:-7].mT
    ),
    "YOLOv5": lambda scores: torch.nn.functional.pad(scores, (5, 0), value=9)[..., 5:],
}


@pytest.mark.parametrize("multi_label", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_yolos_scores_are_read_where_they_lie(kernels, layout, multi_label):
    boxes, scores = (
        torch.tensor(x.round(2)).float() for x in make(np.random.default_rng(0), 2, 70, classes=19)
    )
    choose = functools.partial(ops.multiclass_nms, iou_threshold=0.4, multi_label=multi_label)
    expected, view = choose(boxes, scores), LAYOUTS[layout](scores)
    spying = mock.patch.object(HandlerCall, "run", autospec=True, side_effect=HandlerCall.run)
    with kernels.active(), spying as spy, mock.patch.object(Tensor, "contiguous") as copy:
        torch.testing.assert_close(choose(boxes, view), expected)
    copy.assert_not_called()
    assert view.untyped_storage().data_ptr() in [
        x.untyped_storage().data_ptr() for x in spy.call_args.args[2]
    ]


@pytest.mark.parametrize("implementation", ["ffi", "xla"])
def test_thresholds_may_be_traced_and_mapped(implementation):
    boxes, scores = map(np.float32, make(np.random.default_rng(0), 20))
    pairs = np.float32([[0.1, 0.3], [0.6, 0.8]])

    def count(both):
        return xla_ops.multiclass_nms(
            boxes, scores, both[0], score_threshold=both[1], implementation=implementation
        ).count

    assert jax.jit(jax.vmap(count))(pairs).tolist() == [
        len(by_a_loop(boxes, scores, *both)) for both in pairs.tolist()
    ]


@pytest.mark.ci
@pytest.mark.parametrize(
    ("by_class", "options"),
    [(True, dict(max_candidates=25)), (False, dict(class_agnostic=True, multi_label=False))],
    ids=["by class", "agnostic"],
)
def test_onnx_with_options(tmp_path, by_class, options):
    inputs = [
        [np.float32(x.round(1)) for x in make(np.random.default_rng(0), *shape, by_class=by_class)]
        for shape in [(2, 20), (3, 9), (1, 0)]
    ]
    assert "Loop" not in check_onnx(
        tmp_path, lambda *tensors: tuple(ops.multiclass_nms(*tensors, 0.3, **options)), *inputs
    )


@pytest.mark.parametrize(
    ("boxes", "scores", "options", "words"),
    [
        ((3, 4), (3,), {}, r"scores must have shape \[..., N, C\]"),
        ((3, 8), (3, 2), {}, r"boxes must have shape \[3, 4\] or \[3, 2, 4\]"),
        ((3, 4), (3, 2), dict(valid=np.ones(2, bool)), r"valid must have shape \[3\] or \[3, 2\]"),
        ((3, 4), (3, 2), dict(max_output_size=-1), "max_output_size must be at least 0"),
        ((3, 4), (3, 2), dict(max_candidates=-1), "max_candidates must be at least 0"),
    ],
)
def test_bad_arguments(front, boxes, scores, options, words):
    with pytest.raises(ValueError, match=words):
        front.call(OP, np.ones(boxes), np.ones(scores), 0.5, **options)
