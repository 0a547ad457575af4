// Each warp runs as far as it can before the next one starts, and each lane likewise. A missing
// barrier then reads stale or poisoned memory in at least one of the two orders.
#include "grid.h"

#include <algorithm>
#include <string>

#include "fiber.h"

namespace cuda_emulator {

Dim3 threadIdx, blockIdx, blockDim;
int current_device = 0;
bool reversed = false;
std::string weakened_file;
unsigned weakened_line = 0;

namespace {

constexpr int kMostThreads = 1024, kWarpSize = 32;
constexpr size_t kMostSharedBytes = 48 << 10, kGuardBytes = 1024;
constexpr unsigned char kPoison = 0xff, kGuard = 0xfe;

enum class Waiting { kNo, kForWarp, kForBlock, kFinished };

struct Thread {
  Fiber fiber;
  bool started = false;
  Waiting waiting;
  int line;
  unsigned mask, votes;
  uint64_t offered;
  // Barriers use two tokens in turn, lest a fast thread's next one order a slow thread's last.
  int block_barriers, warp_barriers;
};

// One bit of a block's index chooses between two of these. ThreadSanitizer sees no order between
// them, since each has its own threads and shared memory.
struct Multiprocessor {
  Thread threads[kMostThreads];
  alignas(128) unsigned char shared[kGuardBytes + kMostSharedBytes + kGuardBytes];
  uint64_t block_tokens[2], warp_tokens[kMostThreads / kWarpSize][2], end_tokens[2];
  int blocks = 0;
};

Multiprocessor multiprocessors[2], *processor;
unsigned split_bit, most_blocks;
Fiber scheduler;
Thread* running;
const std::function<void()>* running_kernel;
size_t shared_size;
uint64_t launch_token, exchanged[kWarpSize];
bool block_vote;
const char* failure_reason;
int failure_line;
std::string failure;

void wait(Waiting waiting, int line) {
  running->waiting = waiting;
  running->line = line;
  running->fiber.switch_to(scheduler);
}

void thread_main() {
  while (true) {
    acquire(&launch_token);
    acquire(&processor->end_tokens[(processor->blocks + 1) % 2]);
    (*running_kernel)();
    release(&processor->end_tokens[processor->blocks % 2]);
    wait(Waiting::kFinished, 0);
  }
}

void meet_warp(unsigned mask, uint64_t value, int line) {
  if (!(mask >> threadIdx.x % kWarpSize & 1)) fail("a lane is missing from its own mask", line);
  running->mask = mask;
  running->offered = value;
  wait(Waiting::kForWarp, line);
}

bool refuse(const char* reason, int line = 0) {
  failure = reason + (line ? " (line " + std::to_string(line) + ")" : "");
  return false;
}

int in_order(int64_t step, int64_t count) { return reversed ? count - 1 - step : step; }

// Wakes each set of lanes that have all come to the same call with the same mask.
bool wake_lanes(Thread* lanes, int count) {
  bool woke = false;
  for (const Thread* leader = lanes; leader < lanes + count; ++leader) {
    if (leader->waiting != Waiting::kForWarp) continue;
    unsigned present = 0, votes = 0;
    for (int i = 0; i < count; ++i) {
      const Thread& lane = lanes[i];
      if (lane.waiting == Waiting::kForWarp && lane.mask == leader->mask &&
          lane.line == leader->line) {
        present |= 1u << i;
        votes |= unsigned{lane.offered != 0} << i;
      }
    }
    if (present != leader->mask) continue;
    for (int i = 0; i < count; ++i) {
      if (!(present >> i & 1)) continue;
      exchanged[i] = lanes[i].offered;
      lanes[i].votes = votes;
      lanes[i].waiting = Waiting::kNo;
    }
    woke = true;
  }
  return woke;
}

bool run_warp(int first, int count) {
  Thread* lanes = processor->threads + first;
  do {
    for (int step = 0; step < count; ++step) {
      running = lanes + in_order(step, count);
      if (running->waiting != Waiting::kNo) continue;
      threadIdx = Dim3(running - processor->threads, 0, 0);
      scheduler.switch_to(running->fiber);
      if (failure_reason) return refuse(failure_reason, failure_line);
    }
  } while (wake_lanes(lanes, count));
  for (const Thread* lane = lanes; lane < lanes + count; ++lane) {
    if (lane->waiting != Waiting::kForWarp) continue;
    return refuse("a mask names a lane that never makes the same call", lane->line);
  }
  return true;
}

bool run_threads(int count) {
  Thread* threads = processor->threads;
  for (Thread* thread = threads; thread < threads + count; ++thread) {
    if (!thread->started) thread->fiber.restart(thread_main);
    thread->started = true;
    thread->waiting = Waiting::kNo;
    thread->block_barriers = thread->warp_barriers = 0;
  }
  const int warps = (count + kWarpSize - 1) / kWarpSize;
  while (true) {
    for (int step = 0; step < warps; ++step) {
      const int first = kWarpSize * in_order(step, warps);
      if (!run_warp(first, std::min(count - first, kWarpSize))) return false;
    }
    block_vote = false;
    for (const Thread* thread = threads; thread < threads + count; ++thread) {
      if (thread->line != threads->line) {
        return refuse("not all threads come to a barrier", std::max(thread->line, threads->line));
      }
      block_vote |= thread->offered != 0;
    }
    if (threads->waiting == Waiting::kFinished) return true;
    for (int i = 0; i < count; ++i) threads[i].waiting = Waiting::kNo;
  }
}

// Through a volatile pointer, since the sanitizers would take a memset for an access by a kernel.
void fill(unsigned char* bytes, size_t count, unsigned char value) {
  auto* words = reinterpret_cast<volatile uint64_t*>(bytes);
  for (size_t i = 0; i < count / 8; ++i) words[i] = value * 0x0101010101010101u;
}

bool run_block(int threads) {
  unsigned char* const before = processor->shared;
  unsigned char* const after = before + kGuardBytes + (shared_size + 7) / 8 * 8;
  fill(before, kGuardBytes, kGuard);
  fill(before + kGuardBytes, shared_size + 7, kPoison);
  fill(after, kGuardBytes, kGuard);
  if (!run_threads(threads)) return false;
  ++processor->blocks;
  unsigned char changed = 0;
  for (size_t i = 0; i < kGuardBytes; ++i) changed |= (before[i] ^ kGuard) | (after[i] ^ kGuard);
  return !changed || refuse("a write lies outside shared memory");
}

}  // namespace

const char* last_failure() { return failure.c_str(); }

bool is_weakened(Site site) {
  return site.line() == weakened_line &&
         std::string_view(site.file_name()).ends_with(weakened_file);
}

void with_each_split(const std::function<bool()>& work) {
  split_bit = most_blocks = 0;
  while (work() && __tsan_acquire && uint64_t{2} << split_bit < most_blocks) ++split_bit;
}

bool accepts(void* stream) {
  if (stream != kHandlersStream) return refuse("the stream is not the caller's");
  return current_device == kHandlersDevice || refuse("the stream's device is not current");
}

bool run_grid(Dim3 grid, Dim3 block, size_t shared_bytes, const std::function<void()>& kernel) {
  if (grid.y * grid.z * block.y * block.z != 1) return refuse("only one axis is emulated");
  if (grid.x == 0 || grid.x > 0x7fffffff) return refuse("a grid must have 1 to 2^31 - 1 blocks");
  if (block.x == 0 || block.x > kMostThreads) return refuse("a block must have 1 to 1024 threads");
  if (shared_bytes > kMostSharedBytes) return refuse("a block may have 48 KB of shared memory");
  blockDim = block;
  most_blocks = std::max(most_blocks, grid.x);
  shared_size = shared_bytes;
  running_kernel = &kernel;
  failure_reason = nullptr;
  scheduler.adopt_caller();
  for (Multiprocessor& each : multiprocessors) {
    if (!__asan_poison_memory_region) break;
    __asan_poison_memory_region(each.shared, sizeof each.shared);
    __asan_unpoison_memory_region(each.shared + kGuardBytes, shared_bytes);
  }
  release(&launch_token);
  bool ran = true;
  for (unsigned step = 0; ran && step < grid.x; ++step) {
    blockIdx = Dim3(in_order(step, grid.x), 0, 0);
    processor = &multiprocessors[step >> split_bit & 1];
    ran = run_block(block.x);
  }
  for (Multiprocessor& each : multiprocessors) {
    for (uint64_t& token : each.end_tokens) acquire(&token);
  }
  if (ran) return true;
  for (Thread& thread : processor->threads) thread.started = false;
  return false;
}

void fail(const char* reason, int line) {
  failure_reason = reason;
  failure_line = line;
  wait(Waiting::kFinished, 0);
  __builtin_unreachable();
}

void* shared_memory(size_t bytes) {
  if (bytes > shared_size) fail("the launch asked for too little shared memory");
  return processor->shared + kGuardBytes;
}

bool meet_block(bool vote, int line) {
  uint64_t* token = &processor->block_tokens[running->block_barriers++ % 2];
  running->offered = vote;
  release(token);
  wait(Waiting::kForBlock, line);
  acquire(token);
  return block_vote;
}

// Of the warp's calls, only this one orders memory.
void sync_warp(unsigned mask, int line) {
  uint64_t* token = &processor->warp_tokens[threadIdx.x / kWarpSize][running->warp_barriers++ % 2];
  release(token);
  meet_warp(mask, 0, line);
  acquire(token);
}

unsigned ballot(unsigned mask, bool vote, int line) {
  meet_warp(mask, vote, line);
  return running->votes;
}

uint64_t shuffle(unsigned mask, uint64_t value, int source, int line) {
  if (!(mask >> source & 1)) fail("a shuffle reads a lane outside its mask", line);
  meet_warp(mask, value, line);
  return exchanged[source];
}

}  // namespace cuda_emulator
