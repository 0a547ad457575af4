// The order in which CPU kernels visit boxes, with each box's weights worked out once.
#pragma once

#include <bit>
#include <span>
#include <tuple>

#include "roi_align/weights.h"
#include "runtime/threads.h"

namespace xla_ops {

template <typename T>
class RoiAlignPlan {
 public:
  struct Entry {
    int64_t plane;  // -1 if the box has no weight on any pixel.
    int box;
    int top, bottom;    // The first and last row with any weight.
    int ints, weights;  // Where its matrices are stored, or -1.
  };

  // One image of one map, with its boxes by rising bottom row.
  struct Plane {
    const FeatureMap* map;
    int64_t image;
    std::span<const Entry> entries;
    int tallest;

    // Those that can have weight on rows [begin, end).
    std::span<const Entry> near_rows(int begin, int end) const {
      const auto from = [&](int64_t row) {
        return std::ranges::partition_point(entries,
                                            [&](const Entry& e) { return e.bottom < row; });
      };
      return {from(begin), from(int64_t{end} + tallest - 1)};
    }
  };

  RoiAlignPlan(const RoiProblem& problem, Direction direction, const Threads& threads)
      : problem_(problem),
        direction_(direction),
        entries_(problem.boxes()),
        store_shift_(std::bit_width(uint64_t(problem.boxes()) / 256 | 63)),
        stores_(ceil_div(problem.boxes(), 1 << store_shift_)) {
    threads.for_nanoseconds(300. * problem.boxes())
        .parallel_ranges(problem.boxes(), 1 << store_shift_, [&](int64_t begin, int64_t end) {
          for (int64_t box = begin; box < end; ++box) add(static_cast<int>(box));
        });
    std::ranges::sort(entries_, {},
                      [](const Entry& e) { return std::tie(e.plane, e.bottom, e.box); });

    auto next = std::ranges::partition_point(entries_, [](const Entry& e) { return e.plane < 0; });
    weightless_ = {entries_.begin(), next};
    const auto add_plane = [&](int64_t index) {
      Plane plane{&problem.maps[index / problem.all_images()], index % problem.all_images(), {}, 1};
      const auto first = next;
      for (; next != entries_.end() && next->plane == index; ++next) {
        plane.tallest = greater(plane.tallest, next->bottom - next->top + 1);
      }
      plane.entries = {first, next};
      planes_.push_back(plane);
    };
    if (direction == Direction::kForward) {
      while (next != entries_.end()) add_plane(next->plane);
    } else {
      for (int64_t i = 0; i < problem.map_count * problem.all_images(); ++i) add_plane(i);
    }
  }

  // Forward has the planes with boxes. Backward has all, since it must write them.
  std::span<const Plane> planes() const { return planes_; }
  std::span<const Entry> weightless() const { return weightless_; }

  // Weights that found no room in the plan are worked out again in `spare`.
  [[gnu::always_inline]] BoxWeights<T> weights(const Entry& entry, WeightStore<T>& spare) const {
    if (entry.ints >= 0) [[likely]] {
      return stores_[entry.box >> store_shift_].at({size_t(entry.ints), size_t(entry.weights)});
    }
    return weights_again(entry.box, spare);
  }

 private:
  static constexpr int64_t kStoredBytes = 2 << 20;

  [[gnu::noinline]] BoxWeights<T> weights_again(int box, WeightStore<T>& spare) const {
    spare.truncate({});
    return spare.at(spare.append(problem_, read_box<T>(problem_, box), direction_));
  }

  void add(int index) {
    Entry& entry = entries_[index] = {-1, index, 0, 0, -1, -1};
    const Box<T> box = read_box<T>(problem_, index);
    if (box.kind != BoxKind::kOnMap) return;

    WeightStore<T>& store = stores_[index >> store_shift_];
    const auto place = store.append(problem_, box, direction_);
    const auto [rows, columns] = store.at(place);
    if (rows.pixel_count > 0 && columns.pixel_count > 0) {
      const auto [top, bottom] = std::ranges::minmax(std::span(rows.pixels, rows.pixel_count));
      entry = {box.map * problem_.all_images() + box.image, index, top, bottom, -1, -1};
    }
    if (entry.plane < 0 || store.bytes() * std::ssize(stores_) > kStoredBytes) {
      return store.truncate(place);
    }
    entry.ints = static_cast<int>(place.ints);
    entry.weights = static_cast<int>(place.weights);
  }

  const RoiProblem& problem_;
  Direction direction_;
  std::vector<Entry> entries_;
  int store_shift_;  // A store holds 2^this boxes.
  std::vector<WeightStore<T>> stores_;
  std::span<const Entry> weightless_;
  std::vector<Plane> planes_;
};

}  // namespace xla_ops
