#include "roi/planes.h"

#include <numeric>
#include <tuple>

namespace xla_ops {
namespace {

// A counting sort, unless the rows far outnumber the boxes. Both keep the order of ties.
std::vector<PlacedBox> by_plane_and_bottom(std::vector<PlacedBox> boxes) {
  int64_t planes = 0, rows = 0;  // Either may be -1.
  for (const PlacedBox& b : boxes) {
    planes = greater(planes, b.plane + 2);
    rows = greater(rows, b.bottom + int64_t{2});
  }
  if (double(planes) * rows >= 8. * boxes.size()) {
    std::ranges::sort(boxes, {},
                      [](const PlacedBox& b) { return std::tie(b.plane, b.bottom, b.box); });
    return boxes;
  }
  const auto key = [rows](const PlacedBox& b) { return (b.plane + 1) * rows + b.bottom + 1; };
  std::vector<int> starts(planes * rows);
  for (const PlacedBox& b : boxes) ++starts[key(b)];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  std::vector<PlacedBox> sorted(boxes.size());
  for (const PlacedBox& b : boxes) sorted[starts[key(b)]++] = b;
  return sorted;
}

}  // namespace

std::vector<PlacedBox> in_call_order(const RoiProblem& problem) {
  std::vector<PlacedBox> placed(problem.boxes());
  with_compute_type(problem.dtype, [&]<typename T>() {
    for (int i = 0; i < problem.boxes(); ++i) {
      const Box<T> box = read_box<T>(problem, i);
      placed[i] = box.kind == BoxKind::kOnMap ? PlacedBox::on(problem, box, i, 0, 0) : PlacedBox{};
    }
  });
  return placed;
}

Planes::Planes(const RoiProblem& problem, Direction direction, std::vector<PlacedBox> boxes)
    : boxes_(by_plane_and_bottom(std::move(boxes))) {
  auto next = std::ranges::partition_point(boxes_, [](const PlacedBox& b) { return b.plane < 0; });
  unplaced_ = {boxes_.begin(), next};
  const auto add_plane = [&](int64_t index) {
    Plane plane{&problem.maps[index / problem.all_images()], index % problem.all_images(), {}, 1};
    const auto first = next;
    for (; next != boxes_.end() && next->plane == index; ++next) {
      plane.tallest = greater(plane.tallest, next->bottom - next->top + 1);
    }
    plane.boxes = {first, next};
    planes_.push_back(plane);
  };
  if (direction == Direction::kForward) {
    while (next != boxes_.end()) add_plane(next->plane);
  } else {
    for (int64_t i = 0; i < problem.map_count * problem.all_images(); ++i) add_plane(i);
  }
}

void Planes::fill_unplaced(const RoiProblem& problem, const Threads& threads,
                           int32_t* argmax) const {
  const int64_t size = problem.pooled_per_box();
  with_float_type(problem.dtype, [&]<typename S>() {
    threads.for_nanoseconds(0.25 * size * unplaced_.size())
        .parallel_for(unplaced_.size(), [&](int64_t i) {
          const int box = unplaced_[i].box;
          std::fill_n(static_cast<S*>(problem.pooled) + box * size, size,
                      S(read_box<Compute<S>>(problem, box).fill()));
          if (argmax != nullptr) std::fill_n(argmax + box * size, size, -1);
        });
  });
}

}  // namespace xla_ops
