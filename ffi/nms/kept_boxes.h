// The boxes kept so far, filed by class and position so that a candidate meets few of them.
//
// If IoU > t, two boxes overlap on each axis by more than t times either's length. So they still
// touch after one is shrunk by a, and the other by b, times its length on every side, where
// a + b <= t. A kept box is filed under the cells that its shrunk form covers, and a candidate
// looks in the cells that its own covers: from t = 0.5 up, just the one under its centre. For
// rotated boxes this holds of their upright bounds, with only the candidate shrunk.
//
// Cells are hashed, so far-away boxes cost nothing, and larger boxes go to coarser grids. All of
// this only chooses which pairs to test; the test itself is the exact one.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "nms/shapes.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

// An open box may yet be kept or dropped. See parts.h.
enum class Verdict { kOpen, kKept, kDropped };

template <typename Kind>
class KeptBoxes {
  using T = typename Kind::T;
  using Box = typename Kind::Box;

 public:
  // `cell` is the size of the finest cells, or infinite for one cell a class.
  KeptBoxes(T threshold, int64_t most_kept, bool has_classes, T cell_width, T cell_height)
      : threshold_(threshold),
        has_classes_(has_classes),
        one_cell_(threshold < 0 || !(cell_width < kInfinity<T>)),
        x_scale_(1 / cell_width),
        y_scale_(1 / cell_height),
        bucket_bits_(std::bit_width(uint64_t(most_kept) / 4 | 127)),
        heads_(int64_t{1} << bucket_bits_),
        capacity_(most_kept / 8 + 16),
        blocks_(capacity_) {
    std::fill_n(heads_.data(), int64_t{1} << bucket_bits_, -1);
    // The margin covers the rounding of the IoU.
    const T sure = greater<T>(threshold - Kind::kMargin, 0);
    query_shrink_ = lesser<T>(sure, 0.5);
    filing_shrink_ = Kind::kFillsItsBounds ? sure - query_shrink_ : 0;
  }

  // Files the box unless a kept one drops it. It is open if the caller says so, or an open one
  // would drop it.
  XLA_OPS_INLINE Verdict admit(const Box& box, uint64_t label, bool is_open = false) {
    if (Kind::is_inert(box, threshold_)) return Verdict::kKept;
    Probe probe{box, label, is_open};
    if (one_cell_) {
      int& head = bucket(probe.label, 0, 0, 0);
      if (chain_drops(head, probe)) return Verdict::kDropped;
      file(head, probe);
    } else {
      // The IoU of two subnormal areas is too coarse for any margin.
      const T trust = box.area > T(1e-30) ? 1 : 0;
      if (grid_drops(shrunk(box.bounds, trust * query_shrink_), probe)) return Verdict::kDropped;
      file_in_grid(shrunk(box.bounds, trust * filing_shrink_), probe);
    }
    return probe.is_open ? Verdict::kOpen : Verdict::kKept;
  }

  // Fetches what these boxes will most likely meet first, once that has outgrown the cache.
  // It must be inlined: GCC drops a call that only prefetches.
  XLA_OPS_INLINE void expect(std::span<const Box> boxes, const uint64_t* labels) const {
    if (one_cell_ || block_count_ < kCachedBlocks) return;
    const int* heads[4 * kMostExpected];
    int count = 0;
    for (size_t i = 0; i < boxes.size(); ++i) {
      if (Kind::is_inert(boxes[i], threshold_)) continue;
      const Cells cells = cells_under(shrunk(boxes[i].bounds, filing_shrink_));
      for (int y = cells.y1; y <= lesser(cells.y2, cells.y1 + 1); ++y) {
        for (int x = cells.x1; x <= lesser(cells.x2, cells.x1 + 1); ++x)
          prefetch(heads[count++] = &bucket(labels[i], 0, x, y), 0);
      }
    }
    const auto fetch = [&](int block) __attribute__((always_inline)) {
      for (size_t at = 0; block >= 0 && at <= sizeof(typename Kind::Block); at += 64)
        prefetch(&blocks_[block], at);
    };
    for (int i = 0; i < count; ++i) fetch(*heads[i]);
    for (int i = 0; i < count; ++i) fetch(*heads[i] < 0 ? -1 : blocks_[*heads[i]].older);
  }

  static constexpr size_t kMostExpected = 64;

 private:
  static constexpr int kCachedBlocks = 2048;
  static constexpr int kCoarsestLevel = 15;

  struct Probe {
    const Box& box;
    uint64_t label;
    bool is_open;
  };

  struct alignas(64) Block {
    typename Kind::Block boxes;
    int count, older;
    uint32_t open;  // A bit for each box.
    uint64_t labels[kBlockSize];
  };

  struct Cells {
    int x1, y1, x2, y2;
    int64_t count() const { return int64_t{x2 - x1 + 1} * (y2 - y1 + 1); }
  };

  // At a half, rounding can cross the two ends. Either of them is then a point of the overlap.
  static Corners<T> shrunk(const Corners<T>& box, T share) {
    const T dx = share * (box.x2 - box.x1), dy = share * (box.y2 - box.y1);
    const T x = box.x1 + dx, y = box.y1 + dy;
    return {x, y, greater(x, box.x2 - dx), greater(y, box.y2 - dy)};
  }

  // Cells of the finest grid. Each coarser one has cells four times as wide.
  Cells cells_under(const Corners<T>& region) const {
    const auto cell = [](T at) {
      return static_cast<int>(std::floor(greater(lesser(at, T(0x1p28)), T(-0x1p28)))) + (1 << 28);
    };
    return {cell(region.x1 * x_scale_), cell(region.y1 * y_scale_), cell(region.x2 * x_scale_),
            cell(region.y2 * y_scale_)};
  }

  static Cells coarsened(Cells cells, int level) {
    const int shift = 2 * level;
    return {cells.x1 >> shift, cells.y1 >> shift, cells.x2 >> shift, cells.y2 >> shift};
  }

  int& bucket(uint64_t label, int level, int x, int y) const {
    const uint64_t hash = x * 0xc13fa9a902a6328f + y * 0x91e10da5c79e7b1d +
                          (label + level * uint64_t{0x51ed270b}) * 0x9e3779b97f4a7c15;
    return heads_[hash >> (64 - bucket_bits_)];
  }

  XLA_OPS_INLINE bool block_drops(const Block& block, Probe& probe) const {
    for (uint32_t hits = block.boxes.hits(probe.box, threshold_); hits != 0; hits &= hits - 1) {
      const int i = std::countr_zero(hits);
      if (has_classes_ && block.labels[i] != probe.label) continue;
      if (!(block.open >> i & 1)) return true;
      probe.is_open = true;
    }
    return false;
  }

  XLA_OPS_INLINE bool chain_drops(int head, Probe& probe) const {
    for (int i = head; i >= 0; i = blocks_[i].older) {
      if (block_drops(blocks_[i], probe)) return true;
    }
    return false;
  }

  [[gnu::noinline]] bool any_block_drops(Probe& probe) const {
    for (int i = 0; i < block_count_; ++i) {
      if (block_drops(blocks_[i], probe)) return true;
    }
    return false;
  }

  XLA_OPS_INLINE bool grid_drops(const Corners<T>& region, Probe& probe) const {
    const Cells finest = cells_under(region);
    for (uint32_t levels = levels_used_; levels != 0; levels &= levels - 1) {
      const int level = std::countr_zero(levels);
      const Cells cells = coarsened(finest, level);
      if (cells.count() > block_count_) [[unlikely]] {
        Probe copy = probe;  // The usual paths keep theirs in registers.
        const bool drops = any_block_drops(copy);
        probe.is_open = copy.is_open;
        return drops;
      }
      for (int y = cells.y1; y <= cells.y2; ++y) {
        for (int x = cells.x1; x <= cells.x2; ++x) {
          if (chain_drops(bucket(probe.label, level, x, y), probe)) return true;
        }
      }
    }
    return false;
  }

  XLA_OPS_INLINE void file_in_grid(const Corners<T>& region, const Probe& probe) {
    const Cells finest = cells_under(region);
    int level = 0;
    while (level < kCoarsestLevel && coarsened(finest, level).count() > 9) ++level;
    levels_used_ |= 1u << level;
    const Cells cells = coarsened(finest, level);
    for (int y = cells.y1; y <= cells.y2; ++y) {
      for (int x = cells.x1; x <= cells.x2; ++x) file(bucket(probe.label, level, x, y), probe);
    }
  }

  XLA_OPS_INLINE void file(int& head, const Probe& probe) {
    if (head < 0 || blocks_[head].count == kBlockSize) head = new_block(head);
    Block& block = blocks_[head];
    const int i = block.count++;
    block.boxes.set(i, probe.box);
    block.open |= uint32_t{probe.is_open} << i;
    if (has_classes_) block.labels[i] = probe.label;
  }

  [[gnu::noinline]] int new_block(int older) {
    if (block_count_ == capacity_) {
      Scratch<Block> larger(capacity_ *= 2);
      std::copy_n(blocks_.data(), block_count_, larger.data());
      blocks_ = std::move(larger);
    }
    Block& block = blocks_[block_count_];
    block.boxes.clear();
    block.count = block.open = 0;
    block.older = older;
    return block_count_++;
  }

  T threshold_;
  bool has_classes_, one_cell_;
  T x_scale_, y_scale_, query_shrink_, filing_shrink_;
  uint32_t levels_used_ = 0;
  int bucket_bits_;
  Scratch<int> heads_;
  int64_t capacity_;
  int block_count_ = 0;
  Scratch<Block> blocks_;
};

XLA_OPS_END_ISA
