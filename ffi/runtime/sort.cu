// One pass for each byte of the keys, from the lowest. A warp takes a run of entries. It counts
// their digits, and once the counts are summed up it hands each entry to its place, in order.
#include <bit>
#include <utility>

#include "runtime/device.cuh"
#include "runtime/sort.cuh"

namespace xla_ops {
namespace sort_cuda {

constexpr int kBits = 8, kDigits = 1 << kBits, kRun = 512;
using PerDigit = int[kDigits];

struct Pass {
  const Keyed* from;
  Keyed* to;
  PerDigit* places;  // [segments, runs]: first the counts, and then where each digit starts.
  int count, runs, shift;

  __device__ int64_t segment_start() const { return int64_t{blockIdx.x / runs} * count; }
  __device__ int run_start() const { return blockIdx.x % runs * kRun; }
  __device__ int run_length() const { return lesser(count - run_start(), kRun); }
  __device__ int digit(Keyed entry) const { return entry.key >> shift & (kDigits - 1); }
};

__global__ void __launch_bounds__(kWarpSize) count_digits(Pass pass) {
  auto& counts = shared_memory<PerDigit>();
  for (int digit = lane_index(); digit < kDigits; digit += kWarpSize) counts[digit] = 0;
  __syncwarp();
  const Keyed* run = pass.from + pass.segment_start() + pass.run_start();
  for (int i = lane_index(); i < pass.run_length(); i += kWarpSize)
    atomicAdd(&counts[pass.digit(run[i])], 1);
  __syncwarp();
  for (int digit = lane_index(); digit < kDigits; digit += kWarpSize)
    pass.places[blockIdx.x][digit] = counts[digit];
}

// A block takes a segment, and a thread a digit.
__global__ void __launch_bounds__(kDigits) sum_counts(Pass pass) {
  auto& totals = shared_memory<PerDigit>();
  PerDigit* places = pass.places + int64_t{blockIdx.x} * pass.runs;
  const int digit = block_thread();
  int total = 0, place = 0;
  for (int run = 0; run < pass.runs; ++run) total += places[run][digit];
  totals[digit] = total;
  __syncthreads();
  for (int lower = 0; lower < digit; ++lower) place += totals[lower];
  for (int run = 0; run < pass.runs; ++run) {
    const int count = places[run][digit];
    places[run][digit] = place;
    place += count;
  }
}

__global__ void __launch_bounds__(kWarpSize) move_entries(Pass pass) {
  auto& next = shared_memory<PerDigit>();
  const int lane = lane_index(), length = pass.run_length();
  for (int digit = lane; digit < kDigits; digit += kWarpSize)
    next[digit] = pass.places[blockIdx.x][digit];
  const Keyed* run = pass.from + pass.segment_start() + pass.run_start();
  Keyed* segment = pass.to + pass.segment_start();
  for (int first = 0; first < length; first += kWarpSize) {
    const bool exists = first + lane < length;
    const Keyed entry = run[exists ? first + lane : 0];
    const int digit = pass.digit(entry);
    unsigned alike = __ballot_sync(kAllLanes, exists);
#pragma unroll
    for (int bit = 0; bit < kBits; ++bit) {
      const unsigned ones = __ballot_sync(kAllLanes, digit >> bit & 1);
      alike &= digit >> bit & 1 ? ones : ~ones;
    }
    __syncwarp();
    const int place = next[digit] + __popc(alike & ((1u << lane) - 1));
    __syncwarp();
    if (exists) segment[place] = entry;
    if (alike >> lane == 1) next[digit] = place + 1;
  }
}

}  // namespace sort_cuda

int64_t sorting_bytes(int64_t segments, int count) {
  using namespace sort_cuda;
  return segments * (count * sizeof(Keyed) + ceil_div(count, kRun) * sizeof(PerDigit));
}

const Keyed* sort_by_key(Keyed* entries, int64_t segments, int count, unsigned largest_key,
                         Arena& arena, Stream stream) {
  using namespace sort_cuda;
  const int runs = ceil_div(count, kRun);
  Keyed* spare = arena.take<Keyed>(segments * count);
  PerDigit* places = arena.take<PerDigit>(segments * runs);
  for (int shift = 0; count > 0 && shift < int(std::bit_width(largest_key)); shift += kBits) {
    const Pass pass{entries, spare, places, count, runs, shift};
    launch(count_digits, {segments * runs, kWarpSize, sizeof(PerDigit)}, stream, pass);
    launch(sum_counts, {segments, kDigits, sizeof(PerDigit)}, stream, pass);
    launch(move_entries, {segments * runs, kWarpSize, sizeof(PerDigit)}, stream, pass);
    std::swap(entries, spare);
  }
  return entries;
}

}  // namespace xla_ops
