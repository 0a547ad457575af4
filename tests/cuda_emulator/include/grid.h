// Runs a grid on the host: one block at a time, with a fiber for each of its threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <source_location>
#include <string>

namespace cuda_emulator {

struct Dim3 {
  unsigned x = 1, y = 1, z = 1;
  Dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern Dim3 threadIdx, blockIdx, blockDim;

// Handlers are given a device that is not the current one, and a stream that is not the default.
inline constexpr int kHandlersDevice = 1;
inline void* const kHandlersStream = reinterpret_cast<void*>(0x57ea);
extern int current_device;
// Whether blocks, warps and lanes run from the last to the first.
extern bool reversed;

// The barrier of this line is skipped, or its atomic made plain, to see whether a test notices.
extern std::string weakened_file;
extern unsigned weakened_line;
using Site = std::source_location;
bool is_weakened(Site site);

// Calls `work`, and under ThreadSanitizer again while it gives true, until any two blocks of each
// of its grids have once been unordered.
void with_each_split(const std::function<bool()>& work);

// Where these two return false, last_failure() says why.
bool accepts(void* stream);
bool run_grid(Dim3 grid, Dim3 block, size_t shared_bytes, const std::function<void()>& kernel);
const char* last_failure();

// For kernels.
[[noreturn]] void fail(const char* reason, int line = 0);
void* shared_memory(size_t bytes);
bool meet_block(bool vote, int line);
void sync_warp(unsigned mask, int line);
unsigned ballot(unsigned mask, bool vote, int line);
uint64_t shuffle(unsigned mask, uint64_t value, int source, int line);

}  // namespace cuda_emulator
