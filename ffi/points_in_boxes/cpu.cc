// Wider vectors gain nothing here, so every instruction set runs the code in strips.cc.
#include "points_in_boxes/problem.h"
#include "runtime/kernel.h"
#include "runtime/simd.h"

namespace xla_ops {

template <>
void run_cpu<kIsa>(const PointsInBoxes& problem, const Threads& threads) {
  run_without_vectors(problem, threads);
}

}  // namespace xla_ops
