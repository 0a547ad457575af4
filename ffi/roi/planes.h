// The order in which CPU kernels visit boxes, and how they share the work out.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "roi/box.h"
#include "runtime/threads.h"

namespace xla_ops {

struct PlacedBox {
  int64_t plane = -1;  // -1 if the box touches no pixel.
  int box = 0;
  int top = 0, bottom = 0;  // The first and last row that it touches.

  template <typename T>
  static PlacedBox on(const RoiProblem& problem, const Box<T>& box, int index, int top,
                      int bottom) {
    return {box.map * problem.all_images() + box.image, index, top, bottom};
  }
};

// One image of one map, with its boxes by rising bottom row.
struct Plane {
  const FeatureMap* map;
  int64_t image;
  std::span<const PlacedBox> boxes;
  int tallest;

  // Those that can touch rows [begin, end).
  std::span<const PlacedBox> near_rows(int begin, int end) const {
    const auto from = [&](int64_t row) {
      return std::ranges::partition_point(boxes,
                                          [&](const PlacedBox& b) { return b.bottom < row; });
    };
    return {from(begin), from(int64_t{end} + tallest - 1)};
  }
};

// Piece `index` of `count` near-equal ones.
struct Piece {
  int64_t index, count;

  int64_t begin(int64_t size) const { return size * index / count; }
  int64_t end(int64_t size) const { return size * (index + 1) / count; }

  std::span<const PlacedBox> of(std::span<const PlacedBox> boxes) const {
    return {boxes.begin() + begin(boxes.size()), boxes.begin() + end(boxes.size())};
  }
};

// For a Planes that keeps each plane's boxes in this order.
std::vector<PlacedBox> in_call_order(const RoiProblem& problem);

// Forward has the planes with boxes. Backward has all, since it must write them.
class Planes {
 public:
  // `boxes` are in the call's order.
  Planes(const RoiProblem& problem, Direction direction, std::vector<PlacedBox> boxes);
  Planes(const Planes&) = delete;

  int64_t size() const { return planes_.size(); }
  const Plane& operator[](int64_t i) const { return planes_[i]; }
  auto begin() const { return planes_.begin(); }
  auto end() const { return planes_.end(); }

  // How many pieces to cut each channel block of each plane into, for this many items a thread.
  int64_t pieces_for(const Threads& threads, int64_t blocks, int per_thread) const {
    if (threads.count() == 1 || planes_.empty()) return 1;
    return ceil_div(per_thread * threads.count(), size() * blocks);
  }

  // Calls visit(plane's number, channel block, piece) for all of them.
  template <typename Visit>
  void for_each_piece(const Threads& threads, int64_t blocks, int64_t pieces, Visit visit) const {
    threads.parallel_for(size() * blocks * pieces, [&](int64_t item) {
      visit(item / pieces / blocks, item / pieces % blocks, Piece{item % pieces, pieces});
    });
  }

  // Writes the results of the boxes that touch no pixel.
  void fill_unplaced(const RoiProblem& problem, const Threads& threads,
                     int32_t* argmax = nullptr) const;

 private:
  std::vector<PlacedBox> boxes_;
  std::span<const PlacedBox> unplaced_;
  std::vector<Plane> planes_;
};

inline double map_elements(const RoiProblem& problem) {
  double pixels = 0;
  for (int i = 0; i < problem.map_count; ++i) pixels += problem.maps[i].pixels();
  return pixels * problem.all_images() * problem.channels;
}

// A call may hold its maps' size again, plus 16 MB. These are the shares of the boxes' weights,
// and of the scratch memory of all threads together.
inline double weight_budget(const RoiProblem& problem) {
  return lesser(0.25 * map_elements(problem) * bytes_of(problem.dtype) + (2 << 20), 0x1p30);
}
inline double scratch_budget(const RoiProblem& problem) {
  return 0.75 * map_elements(problem) * bytes_of(problem.dtype) + (8 << 20);
}

inline Threads threads_within_budget(const Threads& threads, const RoiProblem& problem,
                                     double bytes_each) {
  return threads.at_most(static_cast<int64_t>(scratch_budget(problem) / (bytes_each + 1)));
}

// For a call whose boxes take about this long. Backward also clears the maps.
inline Threads threads_for(const Threads& threads, const RoiProblem& problem, Direction direction,
                           double nanoseconds) {
  const double writes = direction == Direction::kForward ? 0 : map_elements(problem) / 4;
  return threads.for_nanoseconds(nanoseconds + writes +
                                 0.25 * problem.boxes() * problem.pooled_per_box());
}

inline Threads threads_worth_waking(const Threads& threads, const RoiProblem& problem,
                                    Direction direction) {
  return threads_for(threads, problem, direction,
                     0.75 * problem.boxes() * problem.pooled_per_box());
}

// Where a channel starts, in either layout. With channels last, the next channel follows at once.
inline FloatBuffer channel_buffer(const RoiProblem& problem, const Plane& plane, int64_t channel) {
  const int64_t pixels = plane.map->pixels();
  return FloatBuffer{plane.map->data, problem.dtype} +
         (plane.image * problem.channels * pixels + channel * (problem.channels_last ? 1 : pixels));
}

template <typename S>
S* channel_start(const RoiProblem& problem, const Plane& plane, int64_t channel) {
  return static_cast<S*>(channel_buffer(problem, plane, channel).data);
}

// Likewise for a box's results, as an offset.
inline int64_t pooled_offset(const RoiProblem& problem, int box, int64_t channel) {
  return box * problem.pooled_per_box() + channel * (problem.channels_last ? 1 : problem.bins());
}

inline FloatBuffer pooled_buffer(const RoiProblem& problem, int box, int64_t channel) {
  return FloatBuffer{problem.pooled, problem.dtype} + pooled_offset(problem, box, channel);
}

}  // namespace xla_ops
