"""The demo with a transformers detector: as it is, under `accelerate()`, and under `jax.jit`."""

from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import torch
import transformers
from matplotlib.figure import Figure

import torch_bridge
from torch_bridge.demo import pictures
from torch_bridge.demo.timing import print_times

LEAST_SCORE = 0.6


class Detector:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        self.processor = transformers.AutoImageProcessor.from_pretrained(name)
        model, report = transformers.AutoModelForObjectDetection.from_pretrained(
            name, output_loading_info=True
        )
        if missing := sorted(report["missing_keys"]):  # They have been filled in at random.
            raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
        self.model = model.eval()

    def _objects(self, outputs: Any, image: np.ndarray) -> dict[str, torch.Tensor]:
        tensors = {key: torch.tensor(np.asarray(outputs[key])) for key in ("logits", "pred_boxes")}
        return self.processor.post_process_object_detection(
            SimpleNamespace(**tensors), threshold=LEAST_SCORE, target_sizes=[image.shape[:2]]
        )[0]

    def demonstrate(self, image: np.ndarray) -> tuple[Figure, bool]:
        """A picture, and whether the three find the same."""
        prepared = self.processor(
            image, do_rescale=False, input_data_format="channels_last", return_tensors="pt"
        )
        pixels, model = prepared["pixel_values"], self.model
        print("Converting the model and compiling it...", flush=True)
        function, params = torch_bridge.to_jax(model, (pixels,))
        compiled, stock = jax.jit(function), torch.no_grad()(lambda: model(pixels))

        def in_jax() -> tuple[jax.Array, ...]:
            return jax.block_until_ready(compiled(params, pixels.numpy()))

        def accelerated() -> object:
            with torch_bridge.accelerate():
                return stock()

        runs = {"stock": stock, "accelerate()": accelerated, "jax.jit": in_jax}
        found, *others = (self._objects(run(), image) for run in runs.values())
        agreed = all(
            other["labels"].equal(found["labels"])
            and other["boxes"].allclose(found["boxes"], rtol=0, atol=0.5)
            for other in others
        )
        pairs = zip(found["labels"].tolist(), found["scores"].tolist(), strict=True)
        labels = [f"{model.config.id2label[label]} {score:.2f}" for label, score in pairs]
        print(f"Found: {', '.join(labels) or 'nothing'}")
        print(f"All three find the same: {'yes' if agreed else 'NO'}")
        print_times(runs, repeats=3)
        if not any("DeformableAttention" in type(layer).__name__ for layer in model.modules()):
            print(
                "This model has no deformable attention, so accelerate() has nothing to speed up."
            )
        return pictures.draw_labelled(image, found["boxes"].numpy(), labels), agreed
