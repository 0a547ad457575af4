#include "runtime/memory.h"

#include <sys/mman.h>

#include <cstdlib>

#include "runtime/scalar.h"

namespace xla_ops {
namespace {

constexpr int64_t kPage = 4096, kHugePage = 2 << 20;

// Oldest first.
class BlockCache {
 public:
  ~BlockCache() {
    while (count_ > 0) std::free(remove(0).data);
  }

  MemoryBlock take(int64_t bytes) {
#ifndef __SANITIZE_ADDRESS__  // A roomier block would hide an overrun.
    for (int i = count_ - 1; i >= 0; --i) {
      if (bytes <= blocks_[i].bytes && blocks_[i].bytes <= 2 * bytes + kPage) return remove(i);
    }
#endif
    return {};
  }

  void keep(MemoryBlock block) {
    if (block.bytes > kMaxBytes) return std::free(block.data);
    while (count_ == kMaxBlocks || bytes_ + block.bytes > kMaxBytes) std::free(remove(0).data);
    blocks_[count_++] = block;
    bytes_ += block.bytes;
  }

 private:
  static constexpr int kMaxBlocks = 24;
  static constexpr int64_t kMaxBytes = 12 << 20;

  MemoryBlock remove(int index) {
    const MemoryBlock block = blocks_[index];
    for (--count_; index < count_; ++index) blocks_[index] = blocks_[index + 1];
    bytes_ -= block.bytes;
    return block;
  }

  MemoryBlock blocks_[kMaxBlocks];
  int count_ = 0;
  int64_t bytes_ = 0;
};

thread_local BlockCache cache;

}  // namespace

void advise_huge_pages(void* data, int64_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < 2 * kHugePage) return;
  const int64_t start = reinterpret_cast<intptr_t>(data), first_page = round_up(start, kPage);
  madvise(reinterpret_cast<void*>(first_page), start + bytes - first_page, MADV_HUGEPAGE);
#endif
}

MemoryBlock take_block(int64_t bytes) {
  MemoryBlock block = cache.take(bytes);
  if (block.data != nullptr) return block;
  block.bytes = greater<int64_t>(bytes, 1);
  if (posix_memalign(&block.data, 64, block.bytes) != 0) throw std::bad_alloc();
  advise_huge_pages(block.data, block.bytes);
  return block;
}

void return_block(MemoryBlock block) {
  if (block.data != nullptr) cache.keep(block);
}

}  // namespace xla_ops
