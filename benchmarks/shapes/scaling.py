"""What ten times the size costs, on usual and on unkind inputs."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
import torchvision

import xla_ops
from benchmarks.harness.race import jax_run, torch_run
from benchmarks.harness.timing import Run, median_ms
from benchmarks.operators import attention, workloads
from benchmarks.shapes.properties import Figure, Subject, nms_subject, subject_of, with_threads
from torch_bridge import ops

UNKIND = ("all identical", "none overlapping", "one huge among tiny", "one class each")


def _ratio(numerator: Run, denominator: Run, rounds: int) -> float:
    ms = median_ms({"numerator": numerator, "denominator": denominator}, rounds)
    return ms["numerator"] / ms["denominator"]


def _nms_at_fixed_density(count: int, classes: int) -> Subject:
    rng, side = np.random.default_rng(0), int(20000 * (count / 100000) ** 0.5)
    boxes, owner = workloads.clustered_boxes(rng, count, count // 4, side, side, (16, 256))
    return nms_subject(boxes, rng.random(count, np.float32), owner % classes, 0.5)


def _crowded(kind: str, threshold: float, count: int) -> Run:
    rng = np.random.default_rng(0)
    corner, size = rng.uniform(0, 1000, (count, 2)), rng.uniform(10, 210, (count, 2))
    if kind == "thin":  # Horizontal and vertical, at a fixed density.
        corner, size = (
            corner * count**0.5 / 100,
            rng.permuted(np.tile([300, 1], (count, 1)), axis=1),
        )
    boxes = np.hstack([corner, corner + size]).astype(np.float32)
    return torch_run(
        functools.partial(ops.nms, iou_threshold=threshold), boxes, rng.random(count, np.float32)
    )


def _usual(rounds: int) -> Iterator[Figure]:
    align = subject_of("align_box_head")
    features, rois = align.tensors
    full = align.run()
    tenth = Subject(align.function, [features, rois[::10].contiguous()]).run()
    yield Figure("align_box_head", "10x the boxes", _ratio(full, tenth, rounds), 12)
    shrink = 10**-0.5
    small = features[..., : round(200 * shrink), : round(304 * shrink)].contiguous()
    tenth = Subject(align.function, [small, rois * shrink]).run()
    yield Figure("align_box_head", "10x the pixels", _ratio(full, tenth, rounds), 12)

    for count in (10_000, 100_000):
        few, many = (_nms_at_fixed_density(n, 1).run() for n in (count, 10 * count))
        yield Figure(f"nms, {count:,} boxes", "10x the boxes", _ratio(many, few, rounds), 15)
    for kind, threshold in ("dense", 0.7), ("dense", 0.9), ("thin", 0.5):
        many, few = (_crowded(kind, threshold, count) for count in (100_000, 10_000))
        name = f"nms at {threshold}, 10,000 {kind} boxes"
        yield Figure(name, "10x the boxes", _ratio(many, few, rounds), 25)
    classes = _nms_at_fixed_density(100_000, 80).run()
    ratio = _ratio(with_threads(2, classes), with_threads(1, classes), rounds)
    yield Figure("nms, 100,000 boxes in 80 classes", "2 threads / 1", ratio, 1 / 1.6)

    image, box = torch.ones(1, 4, 8, 8), torch.tensor([[0.0, 1, 1, 5, 5]])
    ratio = _ratio(
        lambda: ops.roi_align(image, box, 2),
        lambda: torchvision.ops.roi_align(image, box, 2),
        rounds,
    )
    yield Figure("tiny roi_align", "ours / torchvision", ratio, 1)


def _unkind_boxes(kind: str, count: int) -> np.ndarray:
    places = np.stack(np.divmod(np.arange(count), int(count**0.5)), 1) * 3.0
    boxes = np.c_[places, places + 2].astype(np.float32)
    if kind in ("all identical", "one class each"):
        boxes[:] = [2, 2, 22, 22]
    elif kind == "one huge among tiny":
        boxes[count // 2] = [-1e6, -1e6, 1e6, 1e6]
    return boxes


def _selection(op: str, kind: str, count: int) -> Run:
    boxes, scores = _unkind_boxes(kind, count), np.random.default_rng(0).random(count, np.float32)
    if op == "soft_nms":
        return torch_run(functools.partial(ops.soft_nms, max_output_size=100), boxes, scores)
    function = ops.padded_nms if op == "nms" else ops.padded_nms_rotated
    idxs = torch.arange(count) if kind == "one class each" else None
    boxes = boxes if op == "nms" else workloads.turned(boxes)
    return torch_run(functools.partial(function, iou_threshold=0.5, idxs=idxs), boxes, scores)


def _pooling(op: str, kind: str, count: int) -> Run:
    boxes, features = _unkind_boxes(kind, count), np.ones((1, 98, 320, 320), np.float32)
    rois = np.pad(workloads.turned(boxes) if "rotated" in op else boxes, [(0, 0), (1, 0)])
    size = 7 if op.startswith("ps") else 2  # Results that stay in the cache at either count.
    return torch_run(functools.partial(getattr(ops, op), output_size=size), features, rois)


def _overlaps(kind: str, count: int) -> Run:
    boxes = workloads.turned(_unkind_boxes(kind, count))
    return torch_run(ops.box_iou_rotated, boxes, boxes[:200])


def _attention(_: str, queries: int) -> Run:
    value, shapes, *samples = workloads.attention("attn_encoder")
    function = functools.partial(attention.of_arrays, ops.ms_deform_attn, shapes)
    # From all over the map: the first queries are at its edge, where many samples cost nothing.
    chosen = np.linspace(0, value.shape[1] - 1, queries).astype(int)
    return torch_run(function, value, *(array.take(chosen, 1) for array in samples))


def _assignments(kind: str, problems: int) -> Run:
    cost = np.random.default_rng(0).random((problems, 100, 100), np.float32)
    if kind == "all equal":
        cost[:] = 1
    elif kind != "usual":
        cost[:, :, -1] = float(kind)
    return jax_run(xla_ops.linear_sum_assignment, cost)  # PyTorch would raise at the first.


def _multiclass(kind: str, count: int) -> Run:
    scores = np.random.default_rng(0).random((count, 20), np.float32)
    return torch_run(
        functools.partial(ops.multiclass_nms, iou_threshold=0.5), _unkind_boxes(kind, count), scores
    )


def _on_points(op: str, kind: str, count: int) -> Run:
    """Only the points grow, and not the queries, samples, voxels or boxes."""
    points, boxes = workloads.clouds(0, 1, count)[0], workloads.in_boxes("points_in_boxes")[1]
    if kind == "all identical":
        points[:] = points[0]
    elif kind == "on a line":
        points = points[:, :1] * np.array([1, 0.5, 0.25], np.float32)
    elif kind == "one far away":
        points[count // 2] = 1e15
    queries = torch.from_numpy(points[:4096])
    arguments: dict[str, tuple[Any, ...]] = {
        "voxelize": workloads.VOXELS["voxel_pillars"][1:],
        "furthest_point_sample": (4096,),
        "ball_query": (queries, 0.8, 32),
        "knn": (queries, 16),
        "points_in_boxes": (torch.from_numpy(boxes),),
    }
    return torch_run(lambda x: getattr(ops, op)(x, *arguments[op]), points)


def figures(rounds: int) -> Iterator[Figure]:
    yield from _usual(rounds)
    for kind in ("nan", "inf", "all equal"):
        ratio = _ratio(_assignments(kind, 50), _assignments("usual", 50), rounds)
        yield Figure("linear_sum_assignment", f"{kind} / usual", ratio, 1.5)
    # name: (kind, count) -> run; the kinds; the smaller count; the limit
    cases: dict[str, tuple[Callable[[str, int], Run], tuple[str, ...], int, int]] = {
        "nms": (functools.partial(_selection, "nms"), UNKIND, 10_000, 15),
        "nms_rotated": (functools.partial(_selection, "nms_rotated"), UNKIND, 10_000, 15),
        "soft_nms": (functools.partial(_selection, "soft_nms"), UNKIND[:3], 10_000, 12),
        "box_iou_rotated": (_overlaps, UNKIND[:3], 2000, 12),
        "multiclass_nms": (_multiclass, UNKIND[:3], 10_000, 15),
        "linear_sum_assignment": (_assignments, ("usual",), 20, 12),
        "ms_deform_attn": (_attention, ("usual",), 500, 12),
    }
    for op in ("roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "roi_align_rotated"):
        cases[op] = functools.partial(_pooling, op), UNKIND[:3], 1000, 12
    for op in ("voxelize", "furthest_point_sample", "ball_query", "knn", "points_in_boxes"):
        clouds = "usual", "all identical", "on a line", "one far away"
        cases[op] = functools.partial(_on_points, op), clouds, 20_000, 15
    for name, (make, kinds, count, limit) in cases.items():
        ratios = {kind: _ratio(make(kind, 10 * count), make(kind, count), rounds) for kind in kinds}
        worst = max(ratios, key=ratios.__getitem__)
        yield Figure(f"{name}, {count:,}", f"10x as many, at worst ({worst})", ratios[worst], limit)
