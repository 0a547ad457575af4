// The ground is cut into strips along x and along y, each with a bit for every box that reaches
// into it. A point is tested only against the boxes of both its strips.
#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "points/indexed.h"
#include "points_in_boxes/problem.h"

namespace xla_ops {
namespace {

// Those along one axis. The first and the last have no outer edge.
template <typename T>
class Strips {
 public:
  // `spans` has the ends of each box, or NaN.
  void fill(const std::vector<std::pair<T, T>>& spans, int count) {
    // A few far boxes must not stretch the strips.
    std::vector<T> ends;
    for (const auto& [low, high] : spans) {
      if (high - low < kInfinity<T>) ends.push_back(low), ends.push_back(high);
    }
    std::sort(ends.begin(), ends.end());
    if (const size_t outer = ends.size() / 16; !ends.empty()) {
      const T low = ends[outer], length = ends[ends.size() - 1 - outer] - low;
      start_ = low - length / 4, scale_ = count / (length * T(1.5));
    }
    if (!(scale_ > 0 && scale_ < kInfinity<T> && start_ > -kInfinity<T>)) start_ = 0, scale_ = 1;
    last_ = count - 1, words_ = ceil_div(spans.size(), 64);
    bits_.assign((count + 1) * words_, 0);
    for (size_t box = 0; box < spans.size(); ++box) {
      const auto [low, high] = spans[box];
      if (!(low <= high)) continue;
      for (int edge : {strip_of(low), strip_of(high) + 1})
        bits_[edge * words_ + box / 64] ^= uint64_t{1} << box % 64;
    }
    for (size_t i = words_; i < bits_.size(); ++i) bits_[i] ^= bits_[i - words_];
  }

  // It never falls as `at` rises.
  int strip_of(T at) const { return int(lesser(greater(T(0), (at - start_) * scale_), last_)); }
  const uint64_t* boxes_in(int strip) const { return bits_.data() + strip * words_; }

 private:
  T start_ = 0, scale_ = 1, last_;
  int64_t words_;
  std::vector<uint64_t> bits_;
};

template <typename T>
class FiledBoxes {
 public:
  void read(const PointsInBoxes& problem, int64_t cloud) {
    std::vector<std::pair<T, T>> spans[2];
    for (int i = 0; i < problem.box_count; ++i) {
      const auto box = HoldingBox<T>::read(problem.boxes, cloud * problem.box_count + i);
      const auto span = [&](T centre, T along, T across) {
        const T reach = box.rotation.reach(along, across) + std::numeric_limits<T>::min();
        return std::pair(along > 0 && across > 0 ? centre - reach : kNaN<T>, centre + reach);
      };
      spans[0].push_back(span(box.centre.x, box.half.x, box.half.y));
      spans[1].push_back(span(box.centre.y, box.half.y, box.half.x));
      boxes_.push_back(box);
    }
    for (int axis = 0; axis < 2; ++axis)
      strips_[axis].fill(spans[axis], std::clamp(problem.clouds.size / 16, 1, 512));
  }

  void find_owners(const PointsInBoxes& problem, int64_t cloud, int first, int count) const {
    const Clouds clouds = problem.clouds;
    const IndexBuffer owners = problem.owners;
    const int64_t words = ceil_div(boxes_.size(), 64), row = cloud * clouds.size + first;
    T x[kRun], y[kRun], z[kRun];
    int columns[kRun], rows[kRun], near[kRun], near_count = 0;
    for (int i = 0; i < count; ++i) {
      const Point<T> point = clouds.point<T>(cloud, first + i);
      x[i] = point.x, y[i] = point.y, z[i] = point.z;
    }
    for (int i = 0; i < count; ++i)
      columns[i] = strips_[0].strip_of(x[i]), rows[i] = strips_[1].strip_of(y[i]);
    for (int i = 0; i < count; ++i) owners.set(row + i, -1);
    // Each round tests one more box for the points that have any left, with no branch.
    uint64_t left[kRun];
    bool is_owned[kRun] = {};
    for (int64_t word = 0; word < words; ++word) {
      for (int i = 0; i < count; ++i) {
        left[i] = strips_[0].boxes_in(columns[i])[word] & strips_[1].boxes_in(rows[i])[word];
        near[near_count] = i, near_count += (left[i] != 0) & !is_owned[i];
      }
      while (near_count > 0) {
        const int tested = std::exchange(near_count, 0);
        for (int j = 0; j < tested; ++j) {
          const int i = near[j], box = 64 * word + std::countr_zero(left[i]);
          is_owned[i] = boxes_[box].holds({x[i], y[i], z[i]});
          owners.set(row + i, box | (is_owned[i] - 1));
          left[i] &= left[i] - 1;
          near[near_count] = i, near_count += (left[i] != 0) & !is_owned[i];
        }
      }
    }
  }

  static constexpr int kRun = 512;

 private:
  std::vector<HoldingBox<T>> boxes_;
  Strips<T> strips_[2];
};

template <typename T>
void run(const PointsInBoxes& problem, const Threads& threads) {
  const Clouds& clouds = problem.clouds;
  const double each = clouds.size * (4 + problem.box_count / 64.) + 200. * problem.box_count;
  look_up_in_each<FiledBoxes<T>>(
      threads, clouds.count, each, clouds.size, FiledBoxes<T>::kRun,
      [&](FiledBoxes<T>& boxes, int64_t cloud) { boxes.read(problem, cloud); },
      [&](const FiledBoxes<T>& boxes, int64_t cloud, int begin, int end) {
        boxes.find_owners(problem, cloud, begin, end - begin);
      });
}

}  // namespace

void run_without_vectors(const PointsInBoxes& problem, const Threads& threads) {
  with_compute_type(problem.clouds.points.dtype, [&]<typename T>() { run<T>(problem, threads); });
}

}  // namespace xla_ops
