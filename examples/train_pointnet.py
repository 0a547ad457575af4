"""A small PointNet++ in Flax learns to find cars in lidar scenes that it draws itself."""

import argparse
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from command_line import PICTURE, at_least, save_model
from flax import nnx
from jax import Array
from matplotlib.figure import Figure
from tqdm import trange

import xla_ops

# A car stands near each of these places.
PLACES = np.array([[-4.5, -4.5], [-4.5, 4.5], [4.5, -4.5], [4.5, 4.5]])
CAR = np.array([4, 1.8, 1.6])


def draw_scene(key: Array) -> tuple[Array, Array]:
    """1,024 points on the ground and on the cars, and the cars' boxes."""
    keys = iter(jax.random.split(key, 6))

    def noise(*shape: int) -> Array:
        return jax.random.uniform(next(keys), shape, minval=-1, maxval=1)

    sides, yaw = CAR * (1 + 0.2 * noise(4, 3)), np.pi * noise(4, 1)
    centres = jnp.hstack([PLACES + 2 * noise(4, 2), sides[:, 2:] / 2])
    inside = noise(4, 128, 3)
    x, y, z = jnp.unstack(
        inside / abs(inside).max(2, keepdims=True) * 0.49 * sides[:, None], axis=2
    )
    cos, sin = jnp.cos(yaw), jnp.sin(yaw)
    on_cars = centres[:, None] + jnp.stack([x * cos - y * sin, x * sin + y * cos, z], 2)
    points = jnp.vstack([on_cars.reshape(-1, 3), noise(512, 3) * np.array([9, 9, 0.05])])
    return jax.random.permutation(next(keys), points), jnp.hstack([centres, sides, yaw])


def take(rows: Array, indices: Array) -> Array:
    return jax.vmap(lambda own, at: own[at])(rows, indices)


def layers(rngs: nnx.Rngs, *widths: int) -> Callable[[Array], Array]:
    first, second = (nnx.Linear(*widths[i : i + 2], rngs=rngs) for i in (0, 1))
    return nnx.Sequential(first, nnx.relu, second)


class SetAbstraction(nnx.Module):
    """Picks centres that are spread out, and pools the points in a ball around each."""

    def __init__(self, count: int, radius: float, mlp: Callable[[Array], Array]) -> None:
        self.count, self.radius, self.mlp = count, radius, mlp

    def __call__(self, points: Array, features: Array) -> tuple[Array, Array]:
        centres = take(points, xla_ops.furthest_point_sample(points, self.count))
        near = xla_ops.ball_query(points, centres, self.radius, 24).indices
        offsets = (take(points, near) - centres[:, :, None]) / self.radius
        each = nnx.relu(self.mlp(jnp.concatenate([offsets, take(features, near)], 3)))
        return centres, each.max(2, where=near[..., None] >= 0, initial=0)


class Detector(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.fine = SetAbstraction(192, 1.0, layers(rngs, 4, 16, 16))
        self.coarse = SetAbstraction(96, 3.0, layers(rngs, 19, 48, 64))
        self.head = layers(rngs, 64, 128, 9)

    def __call__(self, points: Array) -> tuple[Array, Array, Array]:
        """Some of the points, with each one's logit and the box that it believes it is in."""
        seeds, features = self.coarse(*self.fine(points, points[..., 2:]))
        logits, offsets, scales, cos, sin = jnp.split(self.head(features), [1, 4, 7, 8], 2)
        yaw = jnp.arctan2(sin, cos) / 2  # A box is the same after half a turn.
        return (
            seeds,
            logits[..., 0],
            jnp.concatenate([seeds + offsets, CAR * jnp.exp(scales), yaw], 2),
        )


def loss_of(model: Detector, points: Array, cars: Array) -> Array:
    seeds, logits, boxes = model(points)
    owners = xla_ops.points_in_boxes(seeds, cars)
    wanted, is_on_car = take(cars, owners), owners >= 0
    ious, errors = xla_ops.paired_iou_3d(boxes, wanted), boxes - wanted
    misfit = 1 - ious + abs(errors[..., :6]).mean(2) + jnp.sin(errors[..., 6]) ** 2
    # The score learns how good the box is, so that NMS keeps the best.
    quality = jax.lax.stop_gradient(ious) * is_on_car
    return optax.sigmoid_binary_cross_entropy(logits, quality).mean() + misfit.mean(where=is_on_car)


def scenes(number: int | Array, count: int) -> tuple[Array, Array]:
    return jax.vmap(draw_scene)(jax.random.split(jax.random.key(number), count))


@nnx.jit
def step(model: Detector, optimizer: nnx.Optimizer, number: int) -> Array:
    loss, gradients = nnx.value_and_grad(loss_of)(model, *scenes(number, 8))
    optimizer.update(model, gradients)
    return loss


@nnx.jit
def detect(model: Detector, points: Array) -> Array:
    """Eight boxes for each scene, padded with 0."""
    _, logits, boxes = model(points)
    footprints = boxes[..., [0, 1, 3, 4, 6]] * np.array([1, 1, 1, 1, -180 / np.pi])
    kept = xla_ops.nms_rotated(footprints, logits, 0.05, score_threshold=-1.0, max_output_size=8)
    return kept.take(boxes)


def save_picture(path: Path, points: Array, cars: Array, found: Array) -> None:
    figure = Figure((12, 4.3), layout="constrained")
    figure.suptitle("From above: the cars in green, and what was found in red")
    for axes, cloud, *sets in zip(figure.subplots(1, 3), points, cars, found, strict=False):
        axes.scatter(*cloud[:, :2].T, 3, cloud[:, 2])
        axes.set_aspect("equal")
        for boxes, colour in zip(sets, "gr", strict=True):
            x, y, _, dx, dy, _, yaw = np.asarray(boxes).T[..., None]
            outline = (dx * [1, 1, -1, -1, 1] + 1j * dy * [1, -1, -1, 1, 1]) / 2 * np.exp(1j * yaw)
            axes.plot((x + outline.real).T, (y + outline.imag).T, colour)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=at_least(1), default=1500)
    parser.add_argument(
        "--out", type=Path, default=Path("pointnet"), help="earlier results are kept"
    )
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    model, rate = Detector(nnx.Rngs(0)), optax.cosine_decay_schedule(5e-3, options.steps)
    optimizer = nnx.Optimizer(
        model, optax.chain(optax.clip_by_global_norm(1), optax.adam(rate)), wrt=nnx.Param
    )
    losses = []
    for number in (bar := trange(1, options.steps + 1, desc="training")):
        losses.append(step(model, optimizer, number).item())
        bar.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
    print(f"loss: {losses[0]:.3f} at the first step, {losses[-1]:.3f} at the last")

    points, cars = scenes(0, 100)
    found = detect(model, points)
    hits, boxes = (xla_ops.box_iou_3d(cars, found).max(2) > 0.5).sum(), (found[..., 3] > 0).sum()
    print(f"In 100 new scenes, {boxes} boxes find {hits} of 400 cars at a 3-d IoU of 0.5")
    weights = {".".join(map(str, path)): x[...] for path, x in nnx.to_flat_state(nnx.state(model))}
    folder = save_model(options.out, lambda to: np.savez(to / "weights.npz", **weights))
    save_picture(folder / PICTURE, points, cars, found)


if __name__ == "__main__":
    main()
