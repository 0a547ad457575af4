// Stands in for the CUDA runtime, under objects that nvcc has made with no change.
#include <cuda_runtime_api.h>

#include "../cuda_emulator/include/grid.h"
#include "statement.h"

namespace {

// nvcc's objects register themselves before this file's globals would be made.
struct Program {
  std::vector<std::string_view> unread;
  int architecture;
  std::map<const void*, std::string> names;  // By a kernel's address on the host.
  std::map<std::string, ptx::Kernel> kernels;
};
Program& program() {
  static Program program;
  return program;
}

std::string failure;
ptx::Counts* counts = nullptr;

template <typename Work>
cudaError_t attempt(Work work) try {
  work();
  return cudaSuccess;
} catch (const std::exception& error) {
  failure = error.what();
  return cudaErrorLaunchFailure;
}

void check_stream(cudaStream_t stream) {
  if (!cuda_emulator::accepts(stream)) ptx::fail(cuda_emulator::last_failure());
}

void launch(ptx::Kernel& kernel, const cudaLaunchConfig_t& config, void** arguments) {
  const dim3 grid = config.gridDim, block = config.blockDim;
  if (grid.y * grid.z * block.y * block.z != 1) ptx::fail("only one axis is interpreted");
  for (const auto& [offset, bytes] : kernel.parameters)
    std::memcpy(&kernel.arguments[offset], *arguments++, bytes);
  ptx::run_grid(kernel, grid.x, block.x, config.dynamicSmemBytes, counts);
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  struct FatBinary {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
  };
  const FatBinary* binary = static_cast<const FatBinary**>(wrapper)[1];
  const std::string_view all(reinterpret_cast<const char*>(binary),
                             binary->header_bytes + binary->bytes);
  // It is built with no compression, and zeros pad its end.
  program().unread.push_back(all.substr(all.find(".version")).data());
  const std::string_view target = ".target sm_";
  program().architecture = std::atoi(all.data() + all.find(target) + target.size());
  static void* handle;
  return &handle;
}

void __cudaRegisterFunction(void**, const char* on_host, char*, const char* name, int, void*, void*,
                            void*, void*, int*) {
  program().names[on_host] = name;
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
// For launches with <<< >>>, of which there are none.
void __cudaPopCallConfiguration() { std::abort(); }
void __cudaGetKernel() { std::abort(); }
void __cudaLaunchKernel() { std::abort(); }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return failure.c_str(); }
cudaError_t cudaGetDevice(int* device) {
  return attempt([&] { *device = cuda_emulator::current_device; });
}
cudaError_t cudaSetDevice(int device) {
  return attempt([&] { cuda_emulator::current_device = device; });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* on_host) {
  return attempt([&] {
    program().names.at(on_host);
    attributes->ptxVersion = program().architecture;
  });
}

cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t stream) {
  return attempt([&] {
    check_stream(stream);
    std::memset(data, value, bytes);
    if (counts) counts->stored_sectors += (bytes + 31) / 32;
  });
}

// The first reads every kernel, so an unknown instruction in any of them fails every launch.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* on_host,
                                void** arguments) {
  return attempt([&] {
    auto& [unread, architecture, names, kernels] = program();
    for (; !unread.empty(); unread.pop_back()) ptx::read_module(unread.back(), kernels);
    check_stream(config->stream);
    launch(kernels.at(names.at(on_host)), *config, arguments);
  });
}

// Launches add to these from now on. Null ends that.
[[gnu::visibility("default")]] void count_into(ptx::Counts* to) { counts = to; }

// Runs one block of a module's one kernel, which takes one pointer. Gives the error, or "".
[[gnu::visibility("default")]] const char* run_text(const char* text, int threads, void* data) {
  const auto run = [&] {
    std::map<std::string, ptx::Kernel> kernels;
    ptx::read_module(text, kernels);
    void* arguments[] = {&data};
    launch(kernels.begin()->second, {dim3(1), dim3(threads), 256}, arguments);
  };
  return attempt(run) == cudaSuccess ? "" : failure.c_str();
}
}
