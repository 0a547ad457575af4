#include "runtime/threads.h"

#include <atomic>
#include <exception>
#include <memory>
#include <thread>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace xla_ops {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;
uint64_t float_control() { return _mm_getcsr(); }
void set_float_control(uint64_t value) { _mm_setcsr(static_cast<unsigned>(value)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = (1 << 24) | (1 << 19);
uint64_t float_control() {
  uint64_t value;
  asm volatile("mrs %0, fpcr" : "=r"(value));
  return value;
}
void set_float_control(uint64_t value) { asm volatile("msr fpcr, %0" : : "r"(value)); }
#else
#error "xla-ops supports x86-64 and aarch64"
#endif

thread_local const Threads* caller_threads = nullptr;

// Outlives the loop: a worker that starts late finds no item left and touches nothing else.
struct Loop {
  int64_t items;
  const std::function<void(int64_t)>* body;
  std::atomic<int64_t> next = 0, finished = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;

  void work() {
    const IeeeMode mode;
    int64_t done = 0;
    for (int64_t item; (item = next.fetch_add(1, std::memory_order_relaxed)) < items; ++done) {
      if (failed.load(std::memory_order_relaxed)) continue;
      try {
        (*body)(item);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
    if (finished.fetch_add(done) + done == items) finished.notify_one();
  }

  void wait() {
    // The last items are usually about to end, and waking from sleep takes longer.
    for (int spin = 0; spin < 1000 && finished.load() < items; ++spin) std::this_thread::yield();
    for (int64_t seen; (seen = finished.load()) < items;) finished.wait(seen);
  }
};

}  // namespace

void Threads::share(int64_t items, const std::function<void(int64_t)>& body) const {
  const auto loop = std::make_shared<Loop>();
  loop->items = items;
  loop->body = &body;
  (*spread_)(static_cast<int>(std::min<int64_t>(count_, items)), [loop] { loop->work(); });
  loop->wait();
  if (loop->failure) std::rethrow_exception(loop->failure);
}

CallerThreads::CallerThreads(const Threads& threads) { caller_threads = &threads; }
CallerThreads::~CallerThreads() { caller_threads = nullptr; }
const Threads* CallerThreads::current() { return caller_threads; }

IeeeMode::IeeeMode() : saved_(float_control()) {
  if (saved_ & kFlushBits) set_float_control(saved_ & ~kFlushBits);
}

IeeeMode::~IeeeMode() {
  if (saved_ & kFlushBits) set_float_control(saved_);
}

}  // namespace xla_ops
