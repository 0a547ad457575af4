"""Trains a small torchvision Mask R-CNN in JAX, and writes it back to PyTorch."""

import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
import torch
from coco_data import BadData, Dataset
from command_line import PICTURE, at_least, common_options, read_data, save_model
from scoring import coco_results, print_map, save_picture
from torch import nn
from torchvision.models.detection import MaskRCNN, faster_rcnn, mask_rcnn, rpn
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.ops import Conv2dNormActivation, MultiScaleRoIAlign
from tqdm import trange

import torch_bridge

WIDTH = 32


def small_mask_rcnn(classes: int, side: int) -> MaskRCNN:
    """Class 0 is the background."""
    stages = [
        nn.Sequential(Conv2dNormActivation(given, made, stride=2), Conv2dNormActivation(made, made))
        for given, made in ((16, 24), (24, 48), (48, 64))
    ]
    body, names = nn.Sequential(Conv2dNormActivation(3, 16, stride=2), *stages), ["2", "3"]
    return MaskRCNN(
        BackboneWithFPN(body, {name: name for name in names}, [48, 64], WIDTH),
        min_size=side,
        max_size=side,
        rpn_anchor_generator=rpn.AnchorGenerator([[side // 6], [side // 3], [side // 2]], [1.0]),
        rpn_pre_nms_top_n_train=200,
        rpn_post_nms_top_n_train=64,
        rpn_pre_nms_top_n_test=200,
        rpn_post_nms_top_n_test=64,
        rpn_batch_size_per_image=64,
        box_roi_pool=MultiScaleRoIAlign(names, 7, 2),
        box_head=faster_rcnn.TwoMLPHead(WIDTH * 7 * 7, 128),
        box_predictor=faster_rcnn.FastRCNNPredictor(128, classes + 1),
        box_batch_size_per_image=32,
        box_detections_per_img=20,
        mask_roi_pool=MultiScaleRoIAlign(names, 14, 2),
        mask_head=mask_rcnn.MaskRCNNHeads(WIDTH, [WIDTH], 1),
        mask_predictor=mask_rcnn.MaskRCNNPredictor(WIDTH, 16, classes + 1),
    )


def arguments(data: Dataset, ids: Any) -> tuple[Any, ...]:
    batch = data.batch(ids)
    batch["targets"]["labels"] += 1
    return batch["images"], batch["targets"], batch["sizes"]


def training_step(losses: Any, optimizer: Any) -> Callable[..., Any]:
    """`(state, batch, key) -> (state, loss)`, where the state is (params, buffers, moments)."""

    def total(params: Any, buffers: Any, batch: Any, key: jax.Array) -> Any:
        each, buffers = losses(params, *batch, buffers=buffers, key=key)
        return sum(each.values()), buffers

    def step(state: Any, batch: Any, key: jax.Array) -> Any:
        params, buffers, moments = state
        (loss, buffers), grads = jax.value_and_grad(total, has_aux=True)(
            params, buffers, batch, key
        )
        updates, moments = optimizer.update(grads, moments, params)
        return (optax.apply_updates(params, updates), buffers, moments), loss

    return step


def train(model: MaskRCNN, data: Dataset, steps: int, batch_size: int) -> tuple[Any, Any]:
    example = jax.tree.map(torch.from_numpy, arguments(data, data.ids[:1] * batch_size))
    losses, params = torch_bridge.to_jax(torch_bridge.fixed_shape_loss(model), example)
    schedule = optax.warmup_cosine_decay_schedule(1e-4, 3e-3, steps // 20, steps + 1)
    optimizer = optax.chain(optax.clip_by_global_norm(10), optax.adamw(schedule))
    mesh = jax.make_mesh((jax.device_count(),), ("batch",), (jax.sharding.AxisType.Auto,))
    whole, split = jax.NamedSharding(mesh, jax.P()), jax.NamedSharding(mesh, jax.P("batch"))
    step = jax.jit(training_step(losses, optimizer), out_shardings=whole, donate_argnums=0)
    state = jax.device_put(jax.device_get((params, losses.buffers, optimizer.init(params))), whole)

    rng, history = np.random.default_rng(0), []
    for number in (bar := trange(steps, desc="training", disable=jax.process_index() > 0)):
        chosen = rng.choice(len(data.ids), batch_size).reshape(jax.process_count(), -1)
        own = arguments(data, [data.ids[i] for i in chosen[jax.process_index()]])
        batch = jax.make_array_from_process_local_data(split, own)
        state, loss = step(state, batch, jax.random.key(number))
        history.append(float(loss))
        bar.set_postfix(loss=f"{history[-1]:.3f}", refresh=False)
    if jax.process_index() == 0:
        print(f"loss: {history[0]:.5f} at the first step, {history[-1]:.5f} at the last")
    params, buffers, _ = jax.device_get(state)
    losses.write_back(params, buffers)
    return params, buffers


def save(model: MaskRCNN, names: list[str], folder: Path) -> None:
    torch.save(model.state_dict(), folder / "weights.pt")
    (folder / "labels.txt").write_text("\n".join(["background", *names, ""]), "utf-8")


def evaluate(model: MaskRCNN, params: Any, buffers: Any, data: Dataset, out: Path) -> None:
    """Detects in JAX, and checks each image that fills its square against the stock model."""
    model.eval()
    images, _, sizes = jax.tree.map(torch.from_numpy, arguments(data, data.ids[:1]))
    detect = jax.jit(torch_bridge.to_jax(torch_bridge.fixed_shape(model), (images, sizes))[0])
    results, agreements = [], []
    for image in data.ids:
        images, _, sizes = arguments(data, [image])
        padded = jax.device_get(detect(params, images, sizes, buffers=buffers)[0])
        count, (height, width) = padded.pop("count")[0], sizes[0]
        found = {name: rows[0, :count] for name, rows in padded.items()}
        results += coco_results(data, image, sizes[0], found | {"labels": found["labels"] - 1})
        if height == width:
            with torch.no_grad():
                (stock,) = model(torch.from_numpy(images))
            agreements.append(
                len(stock["boxes"]) == count
                and all(np.allclose(found[name], stock[name], atol=1e-2) for name in stock)
            )
    if agreements:
        print(f"PyTorch gives the same detections in {sum(agreements)} of {len(agreements)} images")
    print_map(data, results)
    save_picture(data, results, out / PICTURE)


def start_processes(count: int) -> int:
    """Runs this script that many times on this machine. One that fails ends the others."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        command = [sys.executable, *sys.argv, f"--coordinator=127.0.0.1:{free.getsockname()[1]}"]
    workers = [subprocess.Popen([*command, f"--process-id={i}"]) for i in range(count)]
    return max(abs(worker.wait()) for worker in workers)


def main() -> None:
    parser = common_options(__doc__)
    parser.set_defaults(out=Path("mask_rcnn"), steps=1000, batch_size=8, side=128)
    add = parser.add_argument
    add("--processes", type=at_least(1), default=1, help="splits each batch among this many")
    add("--coordinator", help="host:port of process 0, if you start the processes yourself")
    add("--process-id", type=at_least(0), default=0)
    options = parser.parse_args()
    if options.process_id >= options.processes:
        parser.error("--process-id must be less than --processes")
    if options.batch_size % options.processes:
        parser.error("--batch-size must be a multiple of --processes")
    if options.processes > 1 and not options.coordinator:
        sys.exit(start_processes(options.processes))

    with tempfile.TemporaryDirectory() as scratch:
        training, held_out = read_data(options, Path(scratch), with_masks=True)
        if address := options.coordinator:
            place = options.processes, options.process_id
            jax.distributed.initialize(address, *place, coordinator_bind_address=address)
        if options.batch_size % jax.device_count():
            parser.error(f"--batch-size must be a multiple of {jax.device_count()}, the devices")
        torch.manual_seed(0)
        model = small_mask_rcnn(len(training.names), options.side)
        params, buffers = train(model, training, options.steps, options.batch_size)
        if options.process_id == 0:
            out = save_model(options.out, lambda folder: save(model, training.names, folder))
        # Left to their exit, the others would give up on process 0 during a long evaluation.
        jax.distributed.shutdown()
        if options.process_id == 0:
            evaluate(model, params, buffers, held_out, out)


if __name__ == "__main__":
    try:
        main()
    except BadData as error:
        sys.exit(str(error))
