"""The races of the operators on point clouds."""

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, jax_run, torch_run
from benchmarks.harness.timing import Run
from benchmarks.operators import workloads
from torch_bridge import ops

TARGETS = {
    "voxel_pillars": 2,
    "voxel_fine": 3,
    "furthest_batch": 3,
    "furthest_scene": 2,
    "ball_query": 3,
    "knn": 3,
    "points_in_boxes": 150,
}
GPU_TARGET = 10


def _call(name: str) -> tuple[str, list[np.ndarray], list[Any]]:
    """The operator, its arrays and its settings."""
    if name in workloads.VOXELS:
        count, *settings = workloads.VOXELS[name]
        points = workloads.lidar(np.random.default_rng(0), count)
        return "voxelize", [points], settings
    if name in workloads.FURTHEST:
        batch, size, count = workloads.FURTHEST[name]
        return "furthest_point_sample", [workloads.clouds(0, batch, size)], [count]
    if name in workloads.NEIGHBOURS:
        batch, size, count, k, radius = workloads.NEIGHBOURS[name]
        points = workloads.clouds(0, batch, size)
        return name, [points, points[:, :count].copy()], [k] if radius is None else [radius, k]
    return name, workloads.in_boxes(name), []


def subject(name: str) -> dict[str, Any]:
    op, arrays, settings = _call(name)
    # One thread samples a cloud, or files its points by cell.
    threaded = name != "furthest_scene" and op != "voxelize"
    return dict(function=named(op, *settings)(ops), arrays=arrays, threaded=threaded)


def voxels_by_sorting(points: Any, size: Any, bounds: Any, each: int, most: int) -> Any:
    size, (low, high) = points.new_tensor(size), points.new_tensor(bounds).view(2, 3)
    cells, grid = (
        ((points[:, :3] - low) / size).floor().long(),
        ((high - low) / size).round().long(),
    )
    inside = ((cells >= 0) & (cells < grid)).all(1)
    points, cells = points[inside], cells[inside]
    keys, order = ((cells[:, 0] * grid[1] + cells[:, 1]) * grid[2] + cells[:, 2]).sort(stable=True)
    sizes = keys.unique_consecutive(return_counts=True)[1]
    starts = sizes.cumsum(0) - sizes
    chosen = order[starts].argsort()[:most]
    starts, sizes, within = starts[chosen], sizes[chosen], torch.arange(each, device=keys.device)
    voxels = points[order[(starts[:, None] + within).clamp(max=len(order) - 1)]]
    return (
        voxels * (within < sizes[:, None])[..., None],
        cells[order[starts]],
        sizes.clamp(max=each),
    )


def _squared(points: Any, others: Any) -> Any:
    x, y, z = ((points[..., i] - others[..., i]).square() for i in range(3))
    return x + y + z


def furthest_by_a_loop(points: Any, count: int) -> Any:
    gaps = points.new_full(points.shape[:2], torch.inf)
    taken = [gaps.argmax(1, keepdim=True)]
    for _ in range(count - 1):
        gaps = gaps.minimum(_squared(points, points.take_along_dim(taken[-1][..., None], 1)))
        taken.append(gaps.argmax(1, keepdim=True))
    return torch.cat(taken, 1)


def _least_keys(points: Any, queries: Any, k: int, key_of: Callable[[Any], Any]) -> Any:
    parts = queries.split(max(2**26 // points[..., 0].numel(), 1), 1)
    keys = (key_of(_squared(points[:, None], some[:, :, None])) for some in parts)
    return [torch.cat(x, 1) for x in zip(*(x.topk(k, largest=False) for x in keys), strict=True)]


def knn_by_full_search(points: Any, queries: Any, k: int) -> Any:
    squared, indices = _least_keys(points, queries, k, lambda squared: squared)
    return indices, squared.sqrt()


def balls_by_full_search(points: Any, queries: Any, radius: float, k: int) -> Any:
    places = torch.arange(size := points.shape[1], device=points.device)
    below = np.float32(radius) ** 2
    first, _ = _least_keys(points, queries, k, lambda squared: places.where(squared < below, size))
    return first.where(first < size, -1), (first < size).sum(-1)


def in_boxes_by_broadcasting(points: Any, boxes: Any) -> Any:
    x, y, z = (points[:, None] - boxes[:, :3]).unbind(2)
    cos, sin, half = boxes[:, 6].cos(), boxes[:, 6].sin(), boxes[:, 3:6] / 2
    holds = ((x * cos + y * sin).abs() < half[:, 0]) & ((y * cos - x * sin).abs() < half[:, 1])
    any_holds, first = (holds & (z.abs() <= half[:, 2])).max(1)
    return torch.where(any_holds, first, -1)


IN_PYTORCH: dict[str, Callable[..., Any]] = {
    "voxelize": voxels_by_sorting,
    "furthest_point_sample": furthest_by_a_loop,
    "ball_query": balls_by_full_search,
    "knn": knn_by_full_search,
    "points_in_boxes": in_boxes_by_broadcasting,
}


def _spconv(points: np.ndarray, size: Any, bounds: Any, each: int, most: int) -> Run:
    from spconv.pytorch.utils import PointToVoxel

    return torch_run(PointToVoxel(size, bounds, points.shape[1], most, each), points)


def _fpsample(height: int, points: np.ndarray, count: int) -> Run:
    from fpsample import bucket_fps_kdline_sampling as sample

    return lambda: np.stack([sample(cloud, count, height, start_idx=0) for cloud in points])


def _by_tree(module: str, points: np.ndarray, queries: np.ndarray, *settings: Any) -> Run:
    """In a ball they find the nearest and not the first, so only the counts can be compared."""
    tree, (*radius, k) = importlib.import_module(module).KDTree, settings
    options: dict[str, Any] = {"workers": torch.get_num_threads()} if "scipy" in module else {}
    options["distance_upper_bound"] = radius[0] if radius else np.inf

    def run() -> Any:
        found = [tree(x).query(at, k, **options)[0] for x, at in zip(points, queries, strict=True)]
        return None, [np.isfinite(x).sum(1) for x in found] if radius else found

    return run


_TREES = {
    "scipy": functools.partial(_by_tree, "scipy.spatial"),
    "pykdtree": functools.partial(_by_tree, "pykdtree.kdtree"),
}
SPECIALISTS: dict[str, Mapping[str, Callable[..., Run]]] = {
    "voxelize": {"spconv": _spconv},
    "furthest_point_sample": {f"fpsample, h={h}": functools.partial(_fpsample, h) for h in (7, 9)},
    "ball_query": _TREES,
    "knn": _TREES,
}


def _comparable(op: str, result: Any) -> list[np.ndarray]:
    if op == "voxelize":  # spconv's cells are (z, y, x), and it has no padding.
        voxels, _, sizes = map(np.asarray, [*result][:3])
        return [voxels[sizes > 0], sizes[sizes > 0]]
    return [np.asarray(result[1] if op in ("knn", "ball_query") else result)]


def races(name: str) -> list[Race]:
    op, arrays, settings = _call(name)
    peers = {"PyTorch": lambda: torch_run(lambda *xs: IN_PYTORCH[op](*xs, *settings), *arrays)}
    if name in workloads.NEIGHBOURS and torch.get_default_device().type == "cpu":
        peers.clear()  # A full search would take too long.
    for peer, make in SPECIALISTS.get(op, {}).items():
        peers[peer] = functools.partial(make, *arrays, *settings)
    ours = named(op, *settings)
    runs = torch_run(ours(ops), *arrays), jax_run(ours(xla_ops), *arrays)
    return [Race(name, TARGETS[name], peers, *runs, functools.partial(_comparable, op))]


def _drawn(op: str, draw: Draw) -> Call:
    batch = draw.size("clouds", 1, 16) if op not in ("voxelize", "points_in_boxes") else 1
    size = draw.size("points", 1, 200_000)
    count, k = draw.size("count", 1, size), draw.size("k", 1, min(size, 128))
    work = 200 * size + count * k if op == "voxelize" else batch * size * count
    draw.limit(10 * work if op == "points_in_boxes" else 4 * batch * count * k, 10 * work)
    points = torch.from_numpy(workloads.clouds(int(draw.rng.integers(2**31)), batch, size))
    some = points[:, :count].clone()
    calls: dict[str, tuple[list[torch.Tensor], list[Any]]] = {
        "voxelize": ([points[0]], [(0.2, 0.2, 8), (-70, -70, -4, 70, 70, 4), k, count]),
        "furthest_point_sample": ([points], [count]),
        "ball_query": ([points, some], [0.8, k]),
        "knn": ([points, some], [k]),
        "points_in_boxes": ([points[0], torch.cat([some[0], 4 * torch.rand(count, 4)], 1)], []),
    }
    tensors, settings = calls[op]
    return Call(lambda *xs: IN_PYTORCH[op](*xs, *settings), named(op, *settings), tensors)


DRAWS = {op: functools.partial(_drawn, op) for op in IN_PYTORCH}
