// Chooses the kernel for a call and splits its work. The choice never depends on the number of
// threads, and a split never changes the order of a sum, so any number gives the same bits.
#include "roi_align/across_boxes.h"
#include "roi_align/direct.h"
#include "roi_align/lines.h"
#include "roi_align/problem.h"
#include "roi_align/sweep.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

template <typename T>
class Runner {
 public:
  Runner(const RoiProblem& problem, Direction direction, const Threads& threads)
      : problem_(problem),
        forward_(direction == Direction::kForward),
        plan_(problem, direction, forward_ ? WeightForm::kByBin : WeightForm::kByPixel, threads),
        planes_(plan_.planes()),
        threads_(threads) {}

  void run() const {
    if (forward_) planes_.fill_unplaced(problem_, threads_);
    double bytes = 0;
    for (const Plane& plane : planes_)
      bytes = greater(bytes, sweep::scratch_bytes<T>(problem_, plane));
    if (problem_.channels_last || bytes > scratch_budget(problem_)) {
      run_direct();
    } else {
      run_sweeps(threads_within_budget(threads_, problem_, bytes));
    }
  }

 private:
  // Forward splits a plane by boxes, and backward by rows.
  template <typename Kernel>
  void run_piece(const Kernel& kernel, Piece piece) const {
    const int height = kernel.plane.map->height;
    if (forward_) {
      kernel.forward(piece.of(kernel.plane.boxes));
    } else if (piece.begin(height) < piece.end(height)) {
      kernel.backward(piece.begin(height), piece.end(height));
    }
  }

  void run_sweeps(const Threads& threads) const {
    std::vector<sweep::Reach<T>> reaches(planes_.size());
    threads.for_nanoseconds(50. * problem_.boxes()).parallel_for(planes_.size(), [&](int64_t i) {
      reaches[i] = sweep::reach_of(plan_, planes_[i]);
    });
    const int64_t blocks = ceil_div(problem_.channels, kLanes<T>);
    const int64_t pieces = planes_.pieces_for(threads, blocks, 3);
    planes_.for_each_piece(threads, blocks, pieces, [&](int64_t i, int block, Piece piece) {
      run_piece(sweep::Sweep<T>{problem_, plan_, planes_[i], reaches[i], block * kLanes<T>}, piece);
    });
  }

  void run_direct() const {
    const int64_t blocks = problem_.channels_last ? 1 : problem_.channels;
    int64_t pieces = planes_.pieces_for(threads_, blocks, 16);
    Threads threads = threads_;
    if (!forward_) {  // A band of the gradient should stay in L2 while it is summed.
      constexpr int64_t kBandBytes = 512 << 10;
      for (const FeatureMap& map : std::span(problem_.maps, problem_.map_count)) {
        const int64_t row_bytes = int64_t{map.width} * (problem_.channels / blocks) * sizeof(T);
        pieces = greater(pieces, ceil_div(map.height, ceil_div(kBandBytes, row_bytes)));
        threads = threads_within_budget(threads, problem_, kBandBytes + row_bytes);
      }
    }
    planes_.for_each_piece(threads, blocks, pieces, [&](int64_t i, int channel, Piece piece) {
      with_elements<T>({nullptr, problem_.dtype}, [&]<typename S>(S*) {
        run_piece(direct::Image<S>{problem_, plan_, planes_[i], channel}, piece);
      });
    });
  }

  const RoiProblem& problem_;
  bool forward_;
  WeightPlan<T> plan_;
  const Planes& planes_;
  Threads threads_;
};

// Estimates in nanoseconds.
template <typename T>
std::pair<double, double> costs_by_box_and_planned(const RoiProblem& problem, bool forward) {
  const TypicalBoxes boxes(problem, problem.sampling_ratio);
  const double height = problem.pooled_height, bins = problem.bins();
  const auto weights = [&](AxisLoad rows, AxisLoad columns) {
    return 40 + 3 * (rows.per_bin * height + columns.per_bin * problem.pooled_width);
  };
  const double by_box = boxes.total([&](AxisLoad rows, AxisLoad columns) {
    const LineCosts<T> costs(problem, rows, columns);
    return weights(rows, columns) + lesser(costs.scalars, costs.vectors);
  });
  const double transposed = lesser(
      map_elements(problem) / problem.channels, boxes.total([](AxisLoad rows, AxisLoad columns) {
        return rows.touched * lesser(columns.span + kLanes<T>, columns.touched * kLanes<T>);
      }));
  const double sweep = 1.5 * transposed + boxes.total([&](AxisLoad rows, AxisLoad columns) {
    return 40 + 3 * (height + problem.pooled_width) +
           0.3 * height * rows.per_bin * columns.touched + bins * (0.9 + 0.3 * columns.per_bin);
  });
  const double planning = 1500 + 2 * boxes.total(weights) + 60. * problem.boxes();
  if (problem.channels_last) {
    const double per_tap = 1.3 + 0.4 * ceil_div(problem.channels, kLanes<T>);
    const double direct = boxes.total([&](AxisLoad rows, AxisLoad columns) {
      return bins * (2 + rows.per_bin * columns.per_bin * per_tap);
    });
    return {by_box, planning + direct};
  }
  // Backward clears each row of each channel on its own.
  const double rows =
      forward ? 0 : problem.all_images() * (30 + problem.maps[0].height * 1.) * problem.channels;
  return {by_box * (forward ? 1 : 1.3),
          planning + rows + ceil_div(problem.channels, kLanes<T>) * sweep};
}

void run(const RoiProblem& problem, Direction direction, const Threads& all_threads) {
  with_compute_type(problem.dtype, [&]<typename T>() {
    check_batch_indices<T>(problem);
    if (problem.channels == 0) return;
    const auto [by_box, planned] =
        costs_by_box_and_planned<T>(problem, direction == Direction::kForward);
    const Threads threads = threads_for(all_threads, problem, direction, lesser(by_box, planned));
    // Its backward pass has one thread, and float32 sums for the whole map.
    const bool is_across =
        AcrossBoxes<T>::serves(problem) && map_elements(problem) > 0 &&
        AcrossBoxes<T>::cost(problem) +
                (direction == Direction::kForward ? 0 : map_elements(problem) / 2) <
            lesser(by_box, planned) &&
        (direction == Direction::kForward || map_elements(problem) <= 2 << 20);
    if (!is_across && planned < by_box) return Runner<T>(problem, direction, threads).run();
    with_elements<T>({nullptr, problem.dtype}, [&]<typename S>(S*) {
      if (is_across) return run_across_boxes<S>(problem, direction, threads);
      if (direction == Direction::kForward)
        return pool_by_box<S, AlignByLines<S>>(problem, threads);
      spread_by_box<S, AlignByLines<S>>(problem, threads);
    });
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const RoiAlign& problem, const Threads& threads) {
  run(problem, Direction::kForward, threads);
}

template <>
void run_cpu<kIsa>(const RoiAlignBackward& problem, const Threads& threads) {
  run(problem, Direction::kBackward, threads);
}

}  // namespace xla_ops
