// A stack of its own for one CUDA thread, and what the sanitizers must be told of it. No file that
// includes this is instrumented.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <cstddef>
#include <new>

// Null unless the sanitizer is linked.
extern "C" {
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void __asan_poison_memory_region(const volatile void* address, size_t bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, size_t bytes);
}

namespace cuda_emulator {

// For ThreadSanitizer, what comes before a release is ordered before what follows an acquire.
inline void release(void* token) {
  if (__tsan_release) __tsan_release(token);
}
inline void acquire(void* token) {
  if (__tsan_acquire) __tsan_acquire(token);
}

class Fiber {
 public:
  // Makes this stand for the calling thread.
  void adopt_caller() {
    if (__tsan_get_current_fiber) identity_ = __tsan_get_current_fiber();
  }

  // The next switch to this fiber calls `entry`, which must never return.
  void restart(void (*entry)()) {
    if (stack_ == nullptr) {
      stack_ =
          mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (stack_ == MAP_FAILED) throw stack_ = nullptr, std::bad_alloc();
      mprotect(stack_, 1, PROT_NONE);
      if (__tsan_create_fiber) identity_ = __tsan_create_fiber(0);
    }
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(stack_, kStackBytes);
    entry_ = entry;
  }

  // swapcontext would make a system call each time, so contexts serve only to start a fiber.
  [[gnu::noipa]] void switch_to(Fiber& next) {
    if (__builtin_setjmp(resume_) == 0) next.enter();
  }

 private:
  static constexpr size_t kStackBytes = 256 << 10;

  [[gnu::noipa]] void enter() {
    constexpr unsigned kOrdersNothing = 1;
    if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(identity_, kOrdersNothing);
    if (entry_ == nullptr) __builtin_longjmp(resume_, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = stack_, .ss_size = kStackBytes - stagger()};
    makecontext(&context, entry_, 0);
    entry_ = nullptr;
    setcontext(&context);
  }

  // Or the tops of all stacks would compete for the same few cache sets.
  size_t stagger() const { return reinterpret_cast<size_t>(stack_) / kStackBytes * 1088 % 65536; }

  void* resume_[5];
  void (*entry_)() = nullptr;
  void *stack_ = nullptr, *identity_ = nullptr;
};

}  // namespace cuda_emulator
