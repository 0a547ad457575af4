// Threads from an OpenMP runtime that the process has already loaded. Linking our own would give
// PyTorch a second pool, and JAX a library that it does not need.
#pragma once

#include "runtime/threads.h"

namespace xla_ops::host {

// Takes the runtime that this loaded library uses, and makes it safe to fork. Returns whether it
// has one.
bool adopt_openmp_of(const char* library);

// The pool of the calling thread, which has `count` threads. One thread if none was adopted.
class OpenMpTeam {
 public:
  explicit OpenMpTeam(int count);
  OpenMpTeam(const OpenMpTeam&) = delete;
  Threads threads() const { return {count_, &spread_}; }

 private:
  int count_;
  Threads::Spread spread_;
};

}  // namespace xla_ops::host
