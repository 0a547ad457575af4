"""Pickles name a function or class by its `__module__`, so that is the public one."""

import sys

# For each public package, the modules below it that pickles of 0.2.0 and 0.3.0 name and that are
# gone. A private module that still exists needs no entry.
MOVED = {
    "xla_ops": """_box_coding _box_formats _box_iou_rotated _boxes _boxes.coding _boxes.formats
        _boxes.losses _boxes.overlaps _boxes.training _deform_conv _export _jax.export _nms
        _ms_deform_attn _multiscale_roi_align _out_dtype _ps_roi _roi_align _roi_align_rotated
        _roi_pool _soft_nms""",
    "torch_bridge": "_fixed_shape _from_jax _to_jax _torch2jax",
}


def publish(package: str) -> None:
    """Makes an imported package the home of what its `__all__` lists."""
    module = sys.modules[package]
    for name in module.__all__:
        if callable(value := vars(module).get(name)):
            value.__module__ = package
    sys.modules.update({f"{package}.{old}": module for old in MOVED.get(package, "").split()})
