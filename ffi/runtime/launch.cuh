// The host's side of CUDA. Nothing here allocates, synchronises or reads the device, so that a
// CUDA graph can capture any handler.
#pragma once

#include <cuda_runtime.h>

#include "runtime/call.h"
#include "runtime/kernel.h"

namespace xla_ops {

// Throws std::runtime_error unless `status` is success.
void check_cuda(cudaError_t status, const char* doing);

struct Grid {
  int64_t blocks;  // None is allowed.
  int threads;
  size_t shared_bytes = 0;
};

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), Grid grid, Stream stream,
            const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  require(grid.blocks <= kMaxExtent, "the call needs ", grid.blocks,
          " thread blocks, and CUDA allows fewer than 2^31");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = static_cast<cudaStream_t>(stream.handle);
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

// For a kernel that takes one item a thread, by `grid_thread()`.
inline Grid thread_each(int64_t items) { return {ceil_div(items, 256), 256}; }

void fill_bytes(void* data, int value, int64_t bytes, Stream stream);

// Whether the current card runs the code for Hopper, with its atomic for four floats.
bool adds_four_at_once();

inline bool is_aligned(const void* data, size_t bytes) {
  return reinterpret_cast<uintptr_t>(data) % bytes == 0;
}

// Hands out the parts of a workspace. The record of each operator gives its size.
class Arena {
 public:
  static constexpr int64_t kAlignment = 256;

  explicit Arena(Workspace workspace) : workspace_(workspace) {}

  // The bytes that can still be taken, in so many parts.
  int64_t room(int parts) const { return workspace_.bytes - used_ - parts * kAlignment; }
  bool has_room(int64_t bytes, int parts) const { return bytes <= room(parts); }

  template <typename T>
  T* take(int64_t count) {
    if (count == 0) return nullptr;
    const int64_t start =
        used_ + (-(reinterpret_cast<uintptr_t>(workspace_.data) + used_) % kAlignment);
    used_ = start + count * sizeof(T);
    require(used_ <= workspace_.bytes, "workspace must have at least ", used_, " bytes, got ",
            workspace_.bytes);
    return reinterpret_cast<T*>(static_cast<char*>(workspace_.data) + start);
  }

 private:
  Workspace workspace_;
  int64_t used_ = 0;
};

}  // namespace xla_ops
