#include <string>

#include "runtime/launch.cuh"
#include "runtime/target.h"

namespace xla_ops {
namespace launch_cuda {

// All kernels are one module, so they load if this does.
__global__ void probe() {}

cudaFuncAttributes load_probe() {
  cudaFuncAttributes attributes;
  check_cuda(cudaFuncGetAttributes(&attributes, probe), "loading a kernel");
  return attributes;
}

}  // namespace launch_cuda

void check_cuda(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Leaves nothing behind for a later call to find.
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                           cudaGetErrorString(status));
}

void fill_bytes(void* data, int value, int64_t bytes, Stream stream) {
  if (bytes == 0) return;
  check_cuda(cudaMemsetAsync(data, value, bytes, static_cast<cudaStream_t>(stream.handle)),
             "filling memory");
}

bool adds_four_at_once() { return launch_cuda::load_probe().ptxVersion >= 90; }

void on_cuda_device(int device, const std::function<void()>& work) {
  int current;
  check_cuda(cudaGetDevice(&current), "finding the current device");
  if (current == device) return work();
  check_cuda(cudaSetDevice(device), "choosing the device");
  const struct Restore {
    int device;
    ~Restore() { cudaSetDevice(device); }
  } restore{current};
  work();
}

[[gnu::visibility("default")]] std::string cuda_load_failure(int device) try {
  on_cuda_device(device, launch_cuda::load_probe);
  return "";
} catch (const std::runtime_error& failure) {
  return failure.what();
}

}  // namespace xla_ops
