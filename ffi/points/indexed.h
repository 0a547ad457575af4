// The loop of the CPU kernels that build an index for each cloud, and then look things up in it.
#pragma once

#include <vector>

#include "runtime/scalar.h"
#include "runtime/threads.h"

namespace xla_ops {

// Calls build(index, cloud), and then use(index, cloud, begin, end) on ranges of at most `step`
// that cover `size`. Only as many indices exist at a time as keep the threads busy.
template <typename Index, typename Build, typename Use>
void look_up_in_each(const Threads& all_threads, int64_t clouds, double nanoseconds_each, int size,
                     int step, const Build& build, const Use& use) {
  if (size == 0) return;
  const Threads threads = all_threads.for_nanoseconds(clouds * nanoseconds_each);
  const int64_t ranges = ceil_div(size, step);
  const int64_t together = threads.count() * std::clamp<int64_t>(5e6 / nanoseconds_each, 1, 256);
  for (int64_t first = 0; first < clouds; first += together) {
    std::vector<Index> indices(lesser(together, clouds - first));
    threads.parallel_for(indices.size(), [&](int64_t i) { build(indices[i], first + i); });
    threads.parallel_for(indices.size() * ranges, [&](int64_t item) {
      const int begin = item % ranges * step;
      use(indices[item / ranges], first + item / ranges, begin, lesser(begin + step, size));
    });
  }
}

}  // namespace xla_ops
