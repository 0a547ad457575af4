"""The inputs that the speed targets are stated on. NumPy only.

Shapes are those of well-known detectors. Boxes are drawn the way detectors produce
them: in overlapping clusters, with sizes that suit the feature map's stride.
"""

from typing import Any

import numpy as np

Array = np.ndarray

# name: (operator, input shape NCHW, stride, boxes, box side range in pixels, arguments)
ROI: dict[str, tuple[str, tuple[int, ...], int, int, tuple[int, int], dict[str, Any]]] = {
    "align_box_head": (
        "roi_align",
        (1, 256, 200, 304),
        4,
        1000,
        (16, 112),
        dict(output_size=7, sampling_ratio=2),
    ),
    "align_mask_head": (
        "roi_align",
        (2, 256, 100, 152),
        8,
        128,
        (112, 224),
        dict(output_size=14, sampling_ratio=2),
    ),
    "align_adaptive": (
        "roi_align",
        (2, 256, 50, 76),
        16,
        512,
        (64, 560),
        dict(output_size=7, sampling_ratio=-1, aligned=True),
    ),
    "align_few_boxes": (
        "roi_align",
        (1, 256, 200, 304),
        4,
        8,
        (16, 112),
        dict(output_size=7, sampling_ratio=2),
    ),
    "align_rgb_crops": (
        "roi_align",
        (1, 3, 1080, 1920),
        1,
        16,
        (100, 600),
        dict(output_size=224, sampling_ratio=-1),
    ),
    "pool_vgg": ("roi_pool", (1, 512, 38, 50), 16, 300, (64, 420), dict(output_size=7)),
    "ps_align_rfcn": (
        "ps_roi_align",
        (2, 1029, 38, 50),
        16,
        600,
        (64, 420),
        dict(output_size=7, sampling_ratio=2),
    ),
    "ps_pool_rfcn": ("ps_roi_pool", (2, 1029, 38, 50), 16, 600, (64, 420), dict(output_size=7)),
}

# name: (batch, channels, height, width, weight groups, offset groups); 3x3, padding 1, with mask
DEFORM = {
    "dcn_res3": (1, 128, 100, 152, 1, 1),
    "dcn_res4": (2, 256, 50, 76, 1, 1),
    "dcn_video": (1, 64, 96, 160, 1, 8),
    "dcn_resnext": (1, 256, 50, 76, 32, 1),
}

# name: (boxes, objects, image side in pixels, classes, IoU threshold)
NMS = {
    "nms_small": (300, 20, 1000, 1, 0.5),
    "nms_rpn": (6000, 600, 1000, 1, 0.7),
    "nms_capped": (8400, 800, 640, 80, 0.7),
    "nms_classes": (30000, 1500, 1000, 80, 0.6),
    "nms_aerial": (100000, 25000, 20000, 1, 0.5),
}

# name: max_output_size, where there is one
NMS_LIMIT = {"nms_capped": 300}

# name: (image height, width, channels, boxes); maps of stride 4 to 32, 7x7 output, sampling ratio 2
PYRAMID = {"fpn_box_head": (800, 1216, 256, 1000)}
# name: (level shapes, heads, channels a head, points); one query a pixel, as in an encoder
ATTENTION = {"attn_encoder": ([(50, 76), (25, 38), (13, 19), (7, 10)], 8, 32, 4)}
# name: (boxes on each side, image side in pixels)
ROTATED = {"iou_rotated": (1000, 1024)}

# name: (M, K, N) of int8 x int8 -> int32
INT8_MM = {"mm_bert": (512, 768, 3072), "mm_decode": (1, 4096, 4096)}
# name: (batch, channels in and out, side); 3x3, padding 1
INT8_CONV = {"conv_res2": (4, 64, 56)}
# name: (images, height, width, groups); 16 channels a group, 3 x 3, padding 1
DCNV3 = {"dcnv3_stage1": (2, 200, 304, 4), "dcnv3_stage3": (2, 50, 76, 16)}
# name: (boxes, side of the volume); IoU 0.22
NMS_3D = {"nms_volume": (10_000, 256)}
# name: (input shape, boxes); to 7 x 7 x 7, sampling ratio 2, aligned
ALIGN_3D = {"align_volume": ((2, 64, 32, 64, 64), 200)}
# name: (masks, height, width); against as many others
MASKS = {"mask_iou": (150, 480, 640)}

# name: (points, voxel size, bounds, points in a voxel, voxels)
VOXELS = {
    "voxel_pillars": (120_000, (0.16, 0.16, 4), (-69.12, -39.68, -3, 69.12, 39.68, 1), 32, 40_000),
    "voxel_fine": (300_000, (0.075, 0.075, 0.2), (-54, -54, -5, 54, 54, 3), 10, 160_000),
}
# name: (clouds, points, samples)
FURTHEST = {"furthest_batch": (4, 16_384, 4096), "furthest_scene": (1, 120_000, 4096)}
# name: (clouds, points, queries, neighbours, radius or None for the nearest)
NEIGHBOURS = {"ball_query": (4, 16_384, 4096, 32, 0.8), "knn": (2, 60_000, 60_000, 16, None)}
# name: (points, boxes)
IN_BOXES = {"points_in_boxes": (120_000, 100)}


def clustered_boxes(
    rng: np.random.Generator,
    count: int,
    objects: int,
    height: int,
    width: int,
    sides: tuple[float, float],
) -> tuple[Array, Array]:
    """`count` jittered x1, y1, x2, y2 boxes around `objects` objects, and each one's object."""
    side = np.exp(rng.uniform(np.log(sides[0]), np.log(sides[1]), objects))
    aspect = np.exp(rng.uniform(-0.35, 0.35, objects))
    size = np.stack([side * aspect, side / aspect], 1)
    centre = size / 2 + rng.random((objects, 2)) * ([width, height] - size)
    owner = rng.integers(objects, size=count)
    centre = centre[owner] + rng.normal(0, 0.1, (count, 2)) * size[owner]
    size = size[owner] * np.exp(rng.normal(0, 0.12, (count, 2)))
    boxes = np.concatenate([centre - size / 2, centre + size / 2], 1)
    return boxes.clip(0, [width, height] * 2).astype(np.float32), owner


def roi(name: str, seed: int = 0) -> tuple[str, Array, Array, dict[str, Any]]:
    """Operator name, input, [K, 5] boxes and keyword arguments."""
    op, shape, stride, count, sides, kwargs = ROI[name]
    rng = np.random.default_rng(seed)
    boxes, _ = clustered_boxes(
        rng, count, max(count // 4, 8), shape[2] * stride, shape[3] * stride, sides
    )
    image = np.sort(rng.integers(shape[0], size=(count, 1)), 0).astype(np.float32)
    features = rng.standard_normal(shape, np.float32)
    return op, features, np.hstack([image, boxes]), dict(kwargs, spatial_scale=1 / stride)


def deform(name: str, seed: int = 0) -> tuple[Array, ...]:
    """Input, offset, weight, bias and mask."""
    n, c, h, w, groups, offset_groups = DEFORM[name]
    rng = np.random.default_rng(seed)
    return (
        rng.standard_normal((n, c, h, w), np.float32),
        rng.standard_normal((n, 18 * offset_groups, h, w), np.float32) * 2,
        rng.standard_normal((c, c // groups, 3, 3), np.float32) * 0.03,
        rng.standard_normal(c, np.float32),
        rng.random((n, 9 * offset_groups, h, w), np.float32),
    )


def nms(name: str, seed: int = 0) -> tuple[Array, Array, Array, float]:
    """Boxes, distinct scores, class of each box and the threshold."""
    count, objects, side, classes, threshold = NMS[name]
    rng = np.random.default_rng(seed)
    boxes, owner = clustered_boxes(rng, count, objects, side, side, (16, 256))
    scores = (rng.permutation(count) / count).astype(np.float32)
    labels = (rng.integers(classes, size=objects)[owner] + rng.integers(2, size=count)) % classes
    return boxes, scores, labels, threshold


def pyramid(name: str, seed: int = 0) -> tuple[list[Array], Array, list[float]]:
    """Feature maps, finest first, [K, 5] boxes and the maps' scales."""
    height, width, channels, count = PYRAMID[name]
    rng = np.random.default_rng(seed)
    strides = (4, 8, 16, 32)
    maps = [
        rng.standard_normal((1, channels, height // s, width // s), np.float32) for s in strides
    ]
    boxes, _ = clustered_boxes(rng, count, count // 4, height, width, (16, 560))
    return maps, np.pad(boxes, ((0, 0), (1, 0))), [1 / s for s in strides]


def attention(name: str, seed: int = 0) -> tuple[Array, list[tuple[int, int]], Array, Array]:
    """Value, level shapes, sampling locations near each query's own pixel, and weights."""
    shapes, heads, depth, points = ATTENTION[name]
    rng = np.random.default_rng(seed)
    sizes = np.array(shapes)[:, ::-1]
    pixels = [(np.indices(s).reshape(2, -1).T[:, ::-1] + 0.5) / s[::-1] for s in shapes]
    centres = np.concatenate(pixels)[None, :, None, None, None]
    samples = (1, centres.shape[1], heads, len(shapes), points)
    locations = centres + rng.normal(0, 3, (*samples, 2)) / sizes[:, None]
    value = rng.standard_normal((1, samples[1], heads, depth), np.float32)
    return value, shapes, locations.astype(np.float32), rng.random(samples, np.float32) / 8


def rotated(name: str, seed: int = 0) -> list[Array]:
    """Two sets of cx, cy, w, h, angle boxes around the same objects."""
    count, side = ROTATED[name]
    rng = np.random.default_rng(seed)
    boxes, owner = clustered_boxes(rng, 2 * count, count // 4, side, side, (16, 128))
    angle = rng.uniform(-90, 90, count // 4)[owner] + rng.normal(0, 5, 2 * count)
    low, high = boxes[:, :2], boxes[:, 2:]
    return np.split(np.column_stack([(low + high) / 2, high - low, angle]).astype(np.float32), 2)


def turned(boxes: Array, seed: int = 0) -> Array:
    """Upright boxes as rotated ones. Neighbours have about the same angle."""
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    angles = centres.sum(1) / 8 + np.random.default_rng(seed).normal(0, 5, len(boxes))
    return np.column_stack([centres, sides, angles % 180 - 90]).astype(np.float32)


def int8_mm(name: str, seed: int = 0) -> tuple[Array, Array]:
    """Activations [M, K] and a linear layer's weight [N, K], over the whole int8 range."""
    m, k, n = INT8_MM[name]
    rng = np.random.default_rng(seed)
    return rng.integers(-128, 128, (m, k), np.int8), rng.integers(-128, 128, (n, k), np.int8)


def int8_conv(name: str, seed: int = 0) -> tuple[Array, Array]:
    """Input NCHW and weight OIHW, over the whole int8 range."""
    n, c, side = INT8_CONV[name]
    rng = np.random.default_rng(seed)
    return (
        rng.integers(-128, 128, (n, c, side, side), np.int8),
        rng.integers(-128, 128, (c, c, 3, 3), np.int8),
    )


def dcnv3(name: str, seed: int = 0) -> list[Array]:
    """Input, offset and mask."""
    n, h, w, groups = DCNV3[name]
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((n, h, w, groups * each), np.float32) for each in (16, 18, 9)]


def nms_3d(name: str, seed: int = 0) -> list[Array]:
    """Boxes in clusters of about twenty, and scores."""
    count, side = NMS_3D[name]
    rng = np.random.default_rng(seed)
    owner = rng.integers(count // 20, size=count)
    size = rng.uniform(4, 30, (count // 20, 1))[owner] * rng.uniform(0.8, 1.25, (count, 3))
    centre = rng.uniform(0, side, (count // 20, 3))[owner] + size * rng.normal(0, 0.15, (count, 3))
    boxes = np.hstack([centre - size / 2, centre + size / 2])
    return [array.astype(np.float32) for array in (boxes, rng.permutation(count) / count)]


def align_3d(name: str, seed: int = 0) -> list[Array]:
    """Input, and `[N, K, 6]` boxes that lie inside it."""
    shape, count = ALIGN_3D[name]
    rng, sides = np.random.default_rng(seed), np.array(shape[:1:-1]) - 2
    size = rng.uniform(0.1, 0.5, (shape[0], count // shape[0], 3)) * sides
    corner = 1 + rng.random(size.shape) * (sides - size)
    boxes = np.concatenate([corner, corner + size], -1)
    return [rng.standard_normal(shape, np.float32), boxes.astype(np.float32)]


def masks(name: str, seed: int = 0) -> Array:
    """Two sets of ellipses, as bool."""
    count, h, w = MASKS[name]
    y, x, a, b = np.random.default_rng(seed).random((4, 2, count, 1, 1), np.float32)
    rows, columns = np.arange(h, dtype=np.float32)[:, None] / h, np.arange(w, dtype=np.float32) / w
    return ((rows - y) / (0.02 + a / 4)) ** 2 < 1 - ((columns - x) / (0.02 + b / 4)) ** 2


def lidar(rng: np.random.Generator, count: int) -> Array:
    """`[count, 4]`: ground that thins with distance, and a third of the points on 60 objects."""
    distance, bearing = 3 * 22 ** rng.random(count), rng.uniform(0, 2 * np.pi, count)
    height = rng.normal(-1.7, 0.03, count)
    xyz = np.stack([distance * np.cos(bearing), distance * np.sin(bearing), height], 1)
    centres = xyz[rng.integers(count, size=60)] + (0, 0, 0.8)
    on_object = rng.random(count) < 1 / 3
    near = centres[rng.integers(60, size=count)] + rng.normal(size=(count, 3)) * (1, 0.5, 0.4)
    xyz = np.where(on_object[:, None], near, xyz)
    return np.hstack([xyz, rng.random((count, 1))]).astype(np.float32)


def clouds(seed: int, batch: int, count: int) -> Array:
    rng = np.random.default_rng(seed)
    return np.stack([lidar(rng, count)[:, :3] for _ in range(batch)])


def in_boxes(name: str, seed: int = 0) -> list[Array]:
    """Points, and cars around some of them."""
    count, boxes = IN_BOXES[name]
    rng = np.random.default_rng(seed)
    points = lidar(rng, count)[:, :3].copy()
    size, yaw = rng.uniform(0.8, 1.2, (boxes, 3)) * (4, 1.8, 1.6), rng.uniform(-3, 3, (boxes, 1))
    cars = np.hstack([points[rng.integers(count, size=boxes)], size, yaw])
    return [points, cars.astype(np.float32)]
