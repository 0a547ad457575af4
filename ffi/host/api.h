// What a handler can ask of its runtime: the table of functions that XLA would give it.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "host/task_pool.h"
#include "runtime/threads.h"
#include "xla/ffi/api/c_api.h"

// The C API leaves these two for the runtime to define.
struct XLA_FFI_Error {
  XLA_FFI_Error_Code code;
  std::string message;
};

struct XLA_FFI_Future {
  std::promise<XLA_FFI_Error*> promise;
  std::future<XLA_FFI_Error*> outcome = promise.get_future();
};

namespace xla_ops::host {

// What the calling framework lends to one call.
struct Resources {
  Threads threads;
  int device_ordinal = 0;
  // Only on a GPU, where a null one is the default stream.
  std::optional<void*> stream;
  // Scratch memory on the call's device, in the order of its stream. It throws if there is none.
  std::function<std::shared_ptr<void>(size_t bytes)> allocate;
};

// What a call frame's opaque `ctx` points to.
struct Context {
  explicit Context(const Resources& resources)
      : resources(resources), tasks(resources.threads.count()) {}

  const Resources& resources;
  const int64_t run_id = ++runs;
  std::mutex scratch_mutex;
  // By the address that the handler was given.
  std::map<void*, std::shared_ptr<void>> scratch;
  // Last, so that its tasks end before the rest does.
  TaskPool tasks;

  static inline std::atomic<int64_t> runs = 0;
};

const XLA_FFI_Api* api();

}  // namespace xla_ops::host
