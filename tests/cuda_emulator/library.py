"""The emulator inside this process, where both frameworks can call it."""

import ctypes
import functools
import itertools

import jax
from support.builds import built

# XLA knows the handlers as CPU targets, by their names after this.
PREFIX = "emulated_"


@functools.cache
def library():
    loaded = ctypes.CDLL(built("emulator", "emulator"))
    loaded.emulated_target.restype = ctypes.c_char_p
    loaded.emulated_handler.restype = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
    return loaded


@functools.cache
def handlers():
    """Capsules by target name."""
    capsules = {}
    for index in map(ctypes.c_size_t, itertools.count()):
        if not (name := library().emulated_target(index)):
            return capsules
        target = name.decode()
        capsules[target] = jax.ffi.pycapsule(library().emulated_handler(index))
        jax.ffi.register_ffi_target(PREFIX + target, capsules[target], "cpu")
