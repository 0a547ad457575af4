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
//
// Once searches grow long, upright boxes are filed again in the cells of size_cells.h.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "nms/shapes.h"
#include "nms/size_cells.h"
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
    may_file_again_ = Kind::kFillsItsBounds && !one_cell_ && sure >= SizeCells::kLeastThreshold;
    if (may_file_again_) kept_.reserve(most_kept);
  }

  // Files the box unless a kept one drops it. It is open if the caller says so, or an open one
  // would drop it.
  XLA_OPS_INLINE Verdict admit(const Box& box, uint64_t label, bool is_open = false) {
    if (Kind::is_inert(box, threshold_)) return Verdict::kKept;
    if (Kind::kFillsItsBounds && may_file_again_ && ++searches_ == kSearchesBetweenReviews)
      review();
    Probe probe{box, label, is_open};
    if (one_cell_) {
      int& head = bucket(probe.label, 0, 0, 0);
      if (chain_drops(head, probe)) return Verdict::kDropped;
      file(head, probe);
    } else if (Kind::kFillsItsBounds && is_by_size_) {
      if (size_cells_drop(probe)) return Verdict::kDropped;
      file_by_size(probe);
    } else {
      // The IoU of two subnormal areas is too coarse for any margin.
      const T trust = box.area > T(1e-30) ? 1 : 0;
      if (grid_drops(shrunk(box.bounds, trust * query_shrink_), probe)) return Verdict::kDropped;
      file_in_grid(shrunk(box.bounds, trust * filing_shrink_), probe);
    }
    if (Kind::kFillsItsBounds && may_file_again_) kept_.push_back({box, label, probe.is_open});
    return probe.is_open ? Verdict::kOpen : Verdict::kKept;
  }

  // Fetches what these boxes will most likely meet first, once that has outgrown the cache.
  // It must be inlined: GCC drops a call that only prefetches.
  XLA_OPS_INLINE void expect(std::span<const Box> boxes, const uint64_t* labels) const {
    if (one_cell_ || is_by_size_ || block_count_ < kCachedBlocks) return;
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
  static constexpr int kSearchesBetweenReviews = 128;

  struct Kept {
    Box box;
    uint64_t label;
    bool is_open;
  };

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
      ++blocks_visited_;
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

  int& bucket(uint64_t label, SizeCells::Cell x, SizeCells::Cell y) const {
    const uint64_t sizes = (x.size * uint64_t{0x9e3779b1} + y.size) * 0xd6e8feb86659fd93;
    return bucket(label + (sizes >> 20), 0, x.place, y.place);
  }

  [[gnu::noinline]] bool size_cells_drop(Probe& probe) const {
    const Corners<T>& box = probe.box.bounds;
    SizeCells::Cell xs[SizeCells::kMost], ys[SizeCells::kMost];
    const int across = size_cells_.cells_near(box.x1, box.x2, xs);
    const int down = size_cells_.cells_near(box.y1, box.y2, ys);
    if (across == 0 || down == 0 || !(probe.box.area > T(1e-30))) return any_block_drops(probe);
    int heads[SizeCells::kMost * SizeCells::kMost], count = 0;
    for (int j = 0; j < down; ++j) {
      for (int i = 0; i < across; ++i)
        count += (heads[count] = bucket(probe.label, xs[i], ys[j])) >= 0;
    }
    // The chains advance together, so that their cache misses overlap.
    for (int left; count > 0; count = left) {
      blocks_visited_ += count;
      left = 0;
      for (int i = 0; i < count; ++i) {
        const Block& block = blocks_[heads[i]];
        if (block_drops(block, probe)) return true;
        left += (heads[left] = block.older) >= 0;
      }
    }
    return false;
  }

  void file_by_size(const Probe& probe) {
    const Corners<T>& box = probe.box.bounds;
    file(bucket(probe.label, size_cells_.cell_of(box.x1, box.x2),
                size_cells_.cell_of(box.y1, box.y2)),
         probe);
  }

  // Moves on to finer cells if the last searches were longer than theirs would be.
  [[gnu::noinline]] void review() {
    const double visits = double(std::exchange(blocks_visited_, 0)) / std::exchange(searches_, 0);
    const SizeCells finer(threshold_ - Kind::kMargin, next_coarseness_);
    if (visits < 12 + 3 * finer.cells_searched()) return;
    if (!is_by_size_) bucket_bits_ -= 1;
    size_cells_ = finer, is_by_size_ = true, block_count_ = 0;
    std::fill_n(heads_.data(), int64_t{1} << bucket_bits_, -1);
    for (const Kept& kept : kept_) file_by_size({kept.box, kept.label, kept.is_open});
    may_file_again_ = (next_coarseness_ /= 2) > 0.5;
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

  bool may_file_again_, is_by_size_ = false;
  std::vector<Kept> kept_;
  SizeCells size_cells_{};
  double next_coarseness_ = 3;
  int searches_ = 0;
  mutable int64_t blocks_visited_ = 0;
};

XLA_OPS_END_ISA
