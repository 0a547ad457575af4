// What an operator provides: one specialisation of each for its Problem, a checked call.
#pragma once

#include "runtime/isa.h"
#include "runtime/threads.h"

namespace xla_ops {

struct Stream {
  void* handle;  // A cudaStream_t.
  int device;
};

template <Isa, typename Problem>
void run_cpu(const Problem& problem, const Threads& threads);

template <typename Problem>
void run_cuda(const Problem& problem, Stream stream);

}  // namespace xla_ops
