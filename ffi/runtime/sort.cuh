// A stable radix sort, in linear time whatever the keys are.
#pragma once

#include "runtime/launch.cuh"

namespace xla_ops {

struct alignas(8) Keyed {
  unsigned key;
  int value;
};

// What `sort_by_key` takes from the arena, in two parts.
int64_t sorting_bytes(int64_t segments, int count);

// Sorts each of the [segments, count] entries, which it overwrites. Gives where the result lies.
const Keyed* sort_by_key(Keyed* entries, int64_t segments, int count, unsigned largest_key,
                         Arena& arena, Stream stream);

}  // namespace xla_ops
