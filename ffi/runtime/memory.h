// Host memory for CPU kernels. Page faults on fresh memory can cost as much as a kernel.
#pragma once

#include <cstdint>
#include <new>
#include <utility>

namespace xla_ops {

// Asks for huge pages under a large buffer that has not been written yet.
void advise_huge_pages(void* data, int64_t bytes);

struct MemoryBlock {
  void* data = nullptr;
  int64_t bytes = 0;
};

// Each thread keeps a few megabytes of returned blocks for its next call.
MemoryBlock take_block(int64_t bytes);
void return_block(MemoryBlock block);

// An uninitialised array, aligned to a cache line.
template <typename T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(int64_t count) {
    int64_t bytes;
    if (__builtin_mul_overflow(count, sizeof(T), &bytes)) throw std::bad_alloc();
    block_ = take_block(bytes);
  }
  Scratch(Scratch&& other) noexcept : block_(std::exchange(other.block_, {})) {}
  Scratch& operator=(Scratch&& other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Scratch() { return_block(block_); }

  T* data() const { return static_cast<T*>(block_.data); }
  T& operator[](int64_t i) const { return data()[i]; }

 private:
  MemoryBlock block_;
};

}  // namespace xla_ops
