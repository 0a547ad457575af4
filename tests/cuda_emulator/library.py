"""The emulator inside this process, where both frameworks can call it."""

import ctypes
import functools
import itertools

import jax
from support.builds import built


@functools.cache
def library(build):
    """The "emulator", or "ptx_75" or "ptx_90", which interpret what nvcc makes for those cards."""
    loaded = ctypes.CDLL(built("emulator", build))
    loaded.emulated_target.restype = ctypes.c_char_p
    loaded.emulated_handler.restype = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
    return loaded


@functools.cache
def handlers(build):
    """Capsules by target name. XLA knows each as a CPU target, with the build's name before it."""
    capsules = {}
    for index in map(ctypes.c_size_t, itertools.count()):
        if not (name := library(build).emulated_target(index)):
            return capsules
        target = name.decode()
        capsules[target] = jax.ffi.pycapsule(library(build).emulated_handler(index))
        jax.ffi.register_ffi_target(f"{build}_{target}", capsules[target], "cpu")
