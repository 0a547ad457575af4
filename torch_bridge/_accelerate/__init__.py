"""Puts our kernels under other libraries. Each `for_*` module is the adapter of one."""

import importlib
import importlib.util
import threading

from torch_bridge._accelerate import (
    compile_cache,
    for_detectron2,
    for_extensions,
    for_internimage,
    for_kornia,
    for_mmcv,
    for_mmrotate,
    for_monai,
    for_supervision,
    for_torch,
    for_torchvision,
    for_transformers,
    for_ultralytics,
    gpus,
)
from torch_bridge._accelerate.imports import Watcher
from torch_bridge._accelerate.patches import PATCHES, Report
from xla_ops.extend.installation import HAS_KERNELS, PURE

_ADAPTERS = (
    for_torch.ADAPTER,
    for_torchvision.ADAPTER,
    for_transformers.ADAPTER,
    for_ultralytics.ADAPTER,
    for_mmcv.ADAPTER,
    for_mmrotate.ADAPTER,
    for_detectron2.ADAPTER,
    for_monai.ADAPTER,
    for_kornia.ADAPTER,
    for_supervision.ADAPTER,
    for_internimage.DCNV3,
    for_internimage.DCNV4,
    for_extensions.DEFORMABLE_DETR,
    for_extensions.GROUNDING_DINO,
)
EXTENSIONS = [adapter.extension for adapter in _ADAPTERS if adapter.extension]
# With no kernels, a library's own code is the faster, so only what would be missing is supplied.
_IDLE = [a for a in _ADAPTERS if not (HAS_KERNELS or a.extension or a is for_mmrotate.ADAPTER)]
_WATCHER = Watcher([adapter for adapter in _ADAPTERS if adapter not in _IDLE])
_requests: list["Acceleration"] = []


def _import_torchvision() -> None:
    try:
        if importlib.util.find_spec("torchvision"):
            importlib.import_module("torchvision")
    except (ImportError, RuntimeError) as error:  # The second, if it was built for another PyTorch.
        PATCHES.leave(for_torchvision.ADAPTER, "torchvision", f"it fails to import: {error}")


class Acceleration:
    """One request for our kernels. They stay until every request is undone.

    Print it to see what is covered, and what is left and why.

    Args:
        replace_compiled: Also stands in for an extension that has been compiled.

    Examples:
        >>> import torchvision
        >>> handle = torch_bridge.accelerate()
        >>> "torchvision.ops.nms" in handle.covered
        True
        >>> handle.undo()
    """

    def __init__(self, *, replace_compiled: bool = False) -> None:
        self._replace_compiled, self._report = replace_compiled, Report()

    def __enter__(self) -> "Acceleration":
        with PATCHES.lock:
            if self not in _requests:
                _requests.append(self)
                if not PATCHES.is_active:
                    PATCHES.begin()
                self._report = PATCHES.report
                try:
                    compile_cache.mark()
                    PATCHES.replace_compiled |= self._replace_compiled
                    _WATCHER.watch()
                except BaseException:
                    self.undo()
                    raise
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def undo(self) -> None:
        """Withdraws this request. Doing so twice is harmless."""
        with PATCHES.lock:
            if self in _requests:
                _requests.remove(self)
                if not _requests:
                    PATCHES.end()

    def _names_off_the_gpu(self) -> dict[str, str]:
        """Brings the report up to date, and gives what would be covered but for a GPU in use.

        `accelerate()` itself imports no library, since Ultralytics acts on what has been imported.
        """
        if self in _requests and threading.main_thread().is_alive():  # Not while Python exits.
            _import_torchvision()
            gpus.ask_the_current_gpu()
        reasons = [f"on {gpu} xla-ops {why}" for gpu, why in self._report.unserved_gpus.items()]
        names = [name for name in sorted(self._report.covered) if not name.startswith("torch.")]
        reason = f"{', and '.join(reasons)}, so only calls on the CPU get our kernels"
        return dict.fromkeys(names if reasons else [], reason)

    @property
    def covered(self) -> list[str]:
        """The full name of each function that runs on our kernels. It grows with later imports."""
        off_the_gpu = self._names_off_the_gpu()
        return sorted(self._report.covered.difference(off_the_gpu))

    @property
    def left(self) -> dict[str, str]:
        """The reason for each library or function that does not."""
        off_the_gpu = self._names_off_the_gpu()
        seen = {name.partition(".")[0] for name in (*self._report.covered, *self._report.left)}
        unseen = {a.library: a.why_unseen() for a in _ADAPTERS if a.library not in seen}
        idle = {adapter.library: f"xla-ops {PURE}" for adapter in _IDLE}
        return self._report.left | off_the_gpu | unseen | idle

    def __str__(self) -> str:
        left = [f"left     {name}: {reason}" for name, reason in self.left.items()]
        return "\n".join([*(f"covered  {name}" for name in self.covered), *left])


def accelerate(*, replace_compiled: bool = False) -> Acceleration:
    """Runs other libraries' detectors on our kernels, until `.undo()` or the end of a `with` block.

    It covers torchvision, transformers, Ultralytics, mmcv-lite, detectron2, MONAI, kornia,
    supervision, the extensions of Deformable DETR, GroundingDINO, DCNv3 and DCNv4, and
    `F.grid_sample` on the CPU. It needs none of them, most may be imported before or after, and it
    holds in every thread. A call on which ours would differ from the library's own code goes to
    that code.

    Args:
        replace_compiled: Also stands in for an extension that has been compiled, such as mmcv's.

    Returns:
        A handle whose `covered` and `left` say what happened.

    Examples:
        >>> import torchvision
        >>> with torch_bridge.accelerate():
        ...     kept = torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.ones(1), 0.5)
    """
    return Acceleration(replace_compiled=replace_compiled).__enter__()
