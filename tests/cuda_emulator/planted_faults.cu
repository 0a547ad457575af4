// A small sound kernel, and the faults that test_emulator.py plants in it. Each block reverses its
// part of the input and swaps neighbours, and the last element of the result counts the blocks.
#include "runtime/device.cuh"
#include "runtime/launch.cuh"
#include "runtime/target.h"

namespace xla_ops {
namespace {

// In the order of FAULTS in test_emulator.py.
enum Fault {
  kNone,
  kMissingBarrier,
  kDivergentBarrier,
  kSharedWriteOutOfRange,
  kSharedReadOutOfRange,
  kUnwrittenShared,
  kMaskTooNarrow,
  kMaskTooWide,
  kUnwrittenOutput,
  kGlobalReadOutOfRange,
  kMisalignedPack,
  kRaceBetweenBlocks,
  kRaceBetweenEvenBlocks,
  kEmptyGrid,
  kHugeGrid,
  kHugeBlock,
  kTooMuchShared,
  kTooLittleShared,
  kDefaultStream,
};

constexpr int kThreads = 64;

struct Planted {
  Fault fault;
  const float* input;
  float* output;
  int size;
};

__global__ void reverse_and_swap(Planted problem) {
  const Fault fault = problem.fault;
  float* shared = shared_memory<float[kThreads]>();
  const int thread = block_thread();
  const float* mine = problem.input + grid_thread();
  if (fault != kUnwrittenShared || thread != 5) shared[thread] = *mine;

  // These leave the result alone.
  [[maybe_unused]] volatile float unused;
  if (fault == kSharedWriteOutOfRange && thread == 0) shared[kThreads] = 0;
  if (fault == kSharedReadOutOfRange) unused = shared[kThreads];
  if (fault == kGlobalReadOutOfRange) unused = mine[1];
  if (fault == kMisalignedPack && thread == 1) unused = load_pack<4>(mine).at[0];

  if (fault != kMissingBarrier && (fault != kDivergentBarrier || thread < 32)) __syncthreads();
  float value = shared[kThreads - 1 - thread];
  if (fault == kMaskTooWide && thread == 7) return;
  value = __shfl_xor_sync(fault == kMaskTooNarrow ? 0xffff : kAllLanes, value, 1);
  if (fault != kUnwrittenOutput || thread != 9) problem.output[grid_thread()] = value;
  if (thread != 0) return;
  if (fault == kRaceBetweenEvenBlocks && blockIdx.x == 2) unused = problem.output[0];
  if (fault == kRaceBetweenBlocks)
    problem.output[problem.size] += 1;
  else
    atomicAdd(problem.output + problem.size, 1.f);
}

Planted parse(const Call& call) {
  const Array input = call.operand(0, "input");
  return {static_cast<Fault>(call.attribute<int64_t>("fault")),
          static_cast<const float*>(input.data), static_cast<float*>(call.result(0, "output").data),
          static_cast<int>(input.dim(-1))};
}

}  // namespace

// Not through launch(), which would keep some of these from the emulator.
template <>
void run_cuda(const Planted& problem, Stream stream) {
  const Fault fault = problem.fault;
  fill_bytes(problem.output + problem.size, 0, sizeof(float), stream);
  cudaLaunchConfig_t config{dim3(problem.size / kThreads), dim3(kThreads), kThreads * sizeof(float),
                            static_cast<cudaStream_t>(stream.handle)};
  if (fault == kEmptyGrid) config.gridDim.x = 0;
  if (fault == kHugeGrid) config.gridDim.x = 1u << 31;
  if (fault == kHugeBlock) config.blockDim.x = 1025;
  if (fault == kTooMuchShared) config.dynamicSmemBytes = (48 << 10) + 1;
  if (fault == kTooLittleShared) config.dynamicSmemBytes -= 1;
  if (fault == kDefaultStream) config.stream = nullptr;
  check_cuda(cudaLaunchKernelEx(&config, reverse_and_swap, problem), "launching a kernel");
}

static const bool defined = define_target<parse>("planted_faults");

}  // namespace xla_ops
