// Chooses the kernel for a call and splits its work. The choice never depends on the number of
// threads, and a split never changes the order of a sum, so any number gives the same bits.
#include "roi_align/direct.h"
#include "roi_align/problem.h"
#include "roi_align/sweep.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// Piece `index` of `count` near-equal ones that cover [0, size).
struct Piece {
  int64_t begin, end;
  Piece(int64_t size, int64_t index, int64_t count)
      : begin(size * index / count), end(size * (index + 1) / count) {}
};

template <typename S>
class Runner {
  using T = Compute<S>;
  using Plane = RoiAlignPlan<T>::Plane;

 public:
  Runner(const RoiProblem& problem, Direction direction, const Threads& threads)
      : problem_(problem), direction_(direction), plan_(problem, direction, threads) {
    double map_elements = 0;
    for (int i = 0; i < problem.map_count; ++i) {
      map_elements += double(problem.all_images()) * problem.channels * problem.maps[i].pixels();
    }
    scratch_budget_ = map_elements * sizeof(S) + (8 << 20);
    const double pooled_elements = double(problem.boxes()) * problem.pooled_per_box();
    threads_ = threads.for_nanoseconds(pooled_elements + (forward() ? 0 : map_elements / 4));
  }

  void run() {
    if (forward()) fill_weightless();
    if (plan_.planes().empty()) return;
    double sweep_bytes = 0;
    for (const Plane& plane : plan_.planes()) {
      sweep_bytes = greater(sweep_bytes, sweep::scratch_bytes<T>(problem_, plane));
    }
    if (problem_.channels_last || problem_.channels < 3 || sweep_bytes > scratch_budget_) {
      run_direct();
    } else {
      run_sweeps(threads_.at_most(static_cast<int64_t>(scratch_budget_ / sweep_bytes)));
    }
  }

 private:
  bool forward() const { return direction_ == Direction::kForward; }

  void fill_weightless() const {
    const auto entries = plan_.weightless();
    const int64_t size = problem_.pooled_per_box();
    threads_.for_nanoseconds(0.25 * size * entries.size())
        .parallel_for(entries.size(), [&](int64_t i) {
          const int box = entries[i].box;
          std::fill_n(static_cast<S*>(problem_.pooled) + box * size, size,
                      S(read_box<T>(problem_, box).fill()));
        });
  }

  // Forward splits a plane by boxes, and backward by rows.
  template <typename Kernel>
  void run_piece(const Kernel& kernel, const Plane& plane, int64_t index, int64_t count) const {
    const Piece piece(forward() ? plane.entries.size() : plane.map->height, index, count);
    if (piece.begin == piece.end) return;
    if (forward())
      kernel.forward(plane.entries.subspan(piece.begin, piece.end - piece.begin));
    else
      kernel.backward(piece.begin, piece.end);
  }

  // Calls visit(plane's number, channel block, piece) for all of them.
  template <typename Visit>
  void for_each_piece(const Threads& threads, int64_t blocks, int64_t pieces, Visit visit) const {
    threads.parallel_for(plan_.planes().size() * blocks * pieces, [&](int64_t item) {
      visit(item / pieces / blocks, static_cast<int>(item / pieces % blocks), item % pieces);
    });
  }

  int64_t pieces_to_occupy(const Threads& threads, int64_t blocks, int per_thread) const {
    if (threads.count() == 1) return 1;
    return ceil_div(per_thread * threads.count(), plan_.planes().size() * blocks);
  }

  void run_sweeps(const Threads& threads) const {
    const auto planes = plan_.planes();
    std::vector<sweep::Footprint<T>> footprints(planes.size());
    threads.for_nanoseconds(50. * problem_.boxes()).parallel_for(planes.size(), [&](int64_t i) {
      footprints[i] = sweep::Footprint<T>(plan_, planes[i]);
    });
    const int64_t blocks = ceil_div(problem_.channels, kLanes<T>);
    const int64_t pieces = pieces_to_occupy(threads, blocks, 3);
    for_each_piece(threads, blocks, pieces, [&](int64_t i, int block, int64_t piece) {
      const sweep::Sweep<S> kernel{problem_, plan_, planes[i], footprints[i], block * kLanes<T>};
      run_piece(kernel, planes[i], piece, pieces);
    });
  }

  void run_direct() const {
    const auto planes = plan_.planes();
    const int64_t blocks = problem_.channels_last ? 1 : problem_.channels;
    int64_t pieces = pieces_to_occupy(threads_, blocks, 16);
    Threads threads = threads_;
    if (!forward()) {  // A band of the gradient should stay in L2 while it is summed.
      constexpr int64_t kBandBytes = 512 << 10;
      for (const FeatureMap& map : std::span(problem_.maps, problem_.map_count)) {
        const int64_t row_bytes = int64_t{map.width} * (problem_.channels / blocks) * sizeof(T);
        pieces = greater(pieces, ceil_div(map.height, ceil_div(kBandBytes, row_bytes)));
        threads = threads.at_most(static_cast<int64_t>(scratch_budget_ / (kBandBytes + row_bytes)));
      }
    }
    for_each_piece(threads, blocks, pieces, [&](int64_t i, int channel, int64_t piece) {
      run_piece(direct::Image<S>{problem_, plan_, planes[i], channel}, planes[i], piece, pieces);
    });
  }

  const RoiProblem& problem_;
  Direction direction_;
  RoiAlignPlan<T> plan_;
  double scratch_budget_;
  Threads threads_;
};

void run(const RoiProblem& problem, Direction direction, const Threads& threads) {
  with_float_type(problem.dtype, [&]<typename S>() {
    check_batch_indices<Compute<S>>(problem);
    if (problem.channels > 0) Runner<S>(problem, direction, threads).run();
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
