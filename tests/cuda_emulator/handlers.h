// The real CUDA handlers, wrapped so that a caller with no GPU can run them.
#pragma once

#include "runtime/target.h"

extern "C" {

// The name of a target, or null past the last.
[[gnu::visibility("default")]] const char* emulated_target(size_t index);
[[gnu::visibility("default")]] xla_ops::Handler* emulated_handler(size_t index);
// "in_order" or "reversed", then "/" and the line to weaken, such as "nms/cuda.cu:107".
[[gnu::visibility("default")]] void set_variant(const char* variant);
// How many times a handler has run.
[[gnu::visibility("default")]] int emulated_calls();
}
