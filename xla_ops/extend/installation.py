"""What this build holds, and whether the installed jaxlib and driver take it."""

import functools
import warnings

import jax
import jaxlib
import xla_ops_ffi
from jaxlib import xla_client

from xla_ops._requirements import require as require

HAS_KERNELS = bool(xla_ops_ffi.handlers()["cpu"])
# Each reason why a device has no kernels follows "xla-ops".
PURE = "was installed as pure Python, with no kernels"
NO_CUDA = "was built without CUDA (reinstall it with nvcc on the PATH)"
NO_ROCM = "has no kernels for ROCm"


@functools.cache
def warn_once(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=1)


def warn_of_pure_python() -> None:
    warn_once(f"xla-ops {PURE}, so the slower reference forms run")


def cards_served(architectures: str) -> str:
    """In words, from a list in CMake's notation. A bare number there means both forms."""
    entries = [entry.partition("-")[::2] for entry in architectures.split()]
    built = [f"sm_{number}" for number, form in entries if form != "virtual"]
    # A number with a letter after it runs on that card alone.
    portable = [int(number) for number, form in entries if form != "real" and number.isdigit()]
    parts = [f"machine code for {', '.join(built)}"] if built else []
    if portable:
        parts.append(f"sm_{min(portable)} and later, through PTX that the driver compiles")
    return "; ".join(parts)


def serves_card(architectures: str, card: int) -> bool:
    """Machine code runs on the later cards of its major version, and PTX on all later ones."""
    for number, form in (entry.partition("-")[::2] for entry in architectures.split()):
        built = int(number.rstrip("af"))
        is_portable = form != "real" and number.isdigit()
        is_kin = built == card if number.endswith("a") else built // 10 == card // 10
        if built <= card and (is_portable or is_kin):
            return True
    return False


def why_card_refuses(ordinal: int) -> str | None:
    """Tries one kernel now. A driver that is older than the build loads none."""
    if failure := xla_ops_ffi.cuda_load_failure(ordinal):
        return (
            f"cannot load its kernels on GPU {ordinal} ({failure}. Update the driver, or reinstall"
            " it on this machine with an nvcc that is no newer than the driver)"
        )
    return None


def why_backend_refuses(backend: xla_client.Client | None) -> str | None:
    """For one of JAX's. An export has None, since it runs later and perhaps elsewhere."""
    cards = [card for card in backend.local_devices() if card.platform == "gpu"] if backend else []
    return next(filter(None, (why_card_refuses(card.local_hardware_id) for card in cards)), None)


def is_target_taken(target: str) -> bool:
    """A second handler of one name would keep JAX's backend from starting."""
    waiting = getattr(xla_client, "_custom_callback", {}).values()
    if any(entry[0] == target for entries in waiting for entry in entries):
        return True
    return any(target in xla_client.custom_call_targets(platform) for platform in ("cpu", "CUDA"))


@functools.cache
def why_jaxlib_refuses() -> str | None:
    """Tries one handler now. JAX itself waits until its backend starts, and then starts none."""
    register = getattr(getattr(jaxlib, "_jax", None), "register_custom_call_target", None)
    # It is private, and no public function registers at once.
    if register is None or not HAS_KERNELS:
        return None
    try:
        register("xla_ops_probe", next(iter(xla_ops_ffi.handlers()["cpu"].values())), "cpu", 1)
    except jax.errors.JaxRuntimeError as error:
        built = xla_ops_ffi.JAXLIB_VERSION
        return (
            f"xla-ops was built on jaxlib {built}, and jaxlib {jaxlib.__version__} does not load"
            f" its kernels. XLA loads them for at least 12 months, and never on an earlier jaxlib."
            f' Run pip install "jax=={built}", or build again in a checkout of xla-ops with'
            " pip install scikit-build-core nanobind && pip install --no-build-isolation ."
            f" XLA says: {error}"
        )
    return None


def jax_has_kernels() -> bool:
    return HAS_KERNELS and not why_jaxlib_refuses()
