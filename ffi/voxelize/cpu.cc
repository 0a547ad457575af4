// Wider vectors gain nothing here, so every instruction set runs the code in hashing.cc.
#include "runtime/kernel.h"
#include "runtime/simd.h"
#include "voxelize/problem.h"

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Voxelization& problem, const Threads& threads) {
  run_without_vectors(problem, threads);
}

}  // namespace xla_ops
