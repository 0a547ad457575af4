#include <array>
#include <bit>

#include "grid_sample/points.h"

XLA_OPS_BEGIN_ISA
namespace {

template <Interpolation kMode, int kRank, bool kReflects, typename T>
void find(const GridProblem& problem, const T* points, int begin, int end, PointRun<T>& run) {
  const GridAxis<T> axes[3] = {problem.axis<T>(0), problem.axis<T>(1), problem.axis<T>(2)};
  const std::array pitches = std::to_array(problem.steps.pitches);
  XLA_OPS_VECTORISE
  for (int i = begin; i < end; ++i) {
    T start = 0;
    int cell = 0;
    XLA_OPS_UNROLL
    for (int axis = 0; axis < kRank; ++axis) {
      const GridTaps<kMode, T> taps(points[i * kRank + axis], axes[axis], kReflects);
      const int side = axes[axis].side;
      auto& to = run.axes[axis];
      start = taps.is_nan ? kNaN<T> : start;
      if constexpr (kMode == Interpolation::kBilinear) {
        const int first = lesser(greater(taps.pixels[0], 0), greater(side - 2, 0));
        const bool stays = first == taps.pixels[0];
        const Flag<T> near = -Flag<T>{taps.is_on_map(0, side)};
        const Flag<T> far = -Flag<T>{taps.is_on_map(1, side)};
        cell += first * pitches[axis];
        to.on_map[0][i] = stays ? near : far, to.on_map[1][i] = stays ? far : near;
        to.shares[0][i] = stays ? taps.shares[0] : taps.shares[1];
        to.shares[1][i] = stays ? taps.shares[1] : taps.shares[0];
        to.slopes[1][i] = stays ? taps.slopes[1] : taps.slopes[0];  // The other is its negative.
      } else {
        XLA_OPS_UNROLL
        for (int tap = 0; tap < taps.kCount; ++tap) {
          to.places[tap][i] = lesser(greater(taps.pixels[tap], 0), side - 1) * pitches[axis];
          to.on_map[tap][i] = -Flag<T>{taps.is_on_map(tap, side)};
          to.shares[tap][i] = taps.shares[tap], to.slopes[tap][i] = taps.slopes[tap];
        }
      }
    }
    run.start[i] = start, run.cells[i] = cell;
  }
}

// The same for bilinear samples, with a third of the work for vectors that lie inside the map.
template <int kRank, typename T>
void find_inside(const GridProblem& problem, const T* points, int begin, int end,
                 PointRun<T>& run) {
  constexpr int lanes = kLanes<T>;
  const GridAxis<T> axes[3] = {problem.axis<T>(0), problem.axis<T>(1), problem.axis<T>(2)};
  const std::array pitches = std::to_array(problem.steps.pitches);
  alignas(64) T positions[kRank][kPoints];
  XLA_OPS_VECTORISE
  for (int i = begin; i < end; ++i) {
    XLA_OPS_UNROLL
    for (int axis = 0; axis < kRank; ++axis)
      positions[axis][i] = axes[axis].position(points[i * kRank + axis]);
  }
  uint32_t others = 0;
  for (int i = begin; i < end; i += lanes) {
    uint32_t inside = (1u << lanes) - 1;
    Ints<T> cell{};
    XLA_OPS_UNROLL
    for (int axis = 0; axis < kRank; ++axis) {
      const Vec<T> given = load(positions[axis] + i), last = splat(axes[axis].last);
      inside &= lanes_above(given, Vec<T>{}) & lanes_above(last, given);
      const Vec<T> at = lane_min(lane_max(given, Vec<T>{}), last);
      const Ints<T> first = __builtin_convertvector(at, Ints<T>);
      const Vec<T> fraction = at - __builtin_convertvector(first, Vec<T>);
      auto& to = run.axes[axis];
      cell += first * pitches[axis];
      store(to.shares[1] + i, fraction);
    }
    memcpy(run.cells + i, &cell, sizeof cell);
    others |= uint32_t{inside != (1u << lanes) - 1} << unsigned(i) / lanes;
  }
  run.inside = ~others;
  while (others != 0) {
    const int first = std::countr_zero(others), count = std::countr_one(others >> first);
    find<Interpolation::kBilinear, kRank, false>(problem, points, first * lanes,
                                                 (first + count) * lanes, run);
    others &= others + (1u << first);
  }
}

template <bool kReflects, typename T>
auto finder_for(const GridProblem& problem) {
  using enum Interpolation;
  if (problem.mode == kBicubic) return find<kBicubic, 2, kReflects, T>;
  if (problem.mode == kNearest)
    return problem.rank == 2 ? find<kNearest, 2, kReflects, T> : find<kNearest, 3, kReflects, T>;
  // Past 2^24, the last pixel's position may round up to one that does not exist.
  if (!kReflects &&
      greater(problem.sides[0], greater(problem.sides[1], problem.sides[2])) <= 1 << 24)
    return problem.rank == 2 ? find_inside<2, T> : find_inside<3, T>;
  return problem.rank == 2 ? find<kBilinear, 2, kReflects, T> : find<kBilinear, 3, kReflects, T>;
}

// Whole vectors of any width.
int padded(int count) { return (count + 15) / 16 * 16; }

}  // namespace

template <typename T>
void PointRun<T>::find_taps(const GridProblem& problem, int64_t image, int64_t first) {
  count = lesser<int64_t>(problem.points - first, kPoints);
  const int rank = problem.rank;
  const FloatBuffer grid = problem.grid + (image * problem.points + first) * rank;
  const T* points = static_cast<const T*>(grid.data);
  alignas(64) T copy[3 * kPoints];
  if (count != padded(count) || grid.element_bytes() != sizeof(T)) {
    with_elements<T>(grid, [&](const auto* from) { convert(from, copy, count * rank); });
    for (int i = count * rank; i < padded(count) * rank; ++i) copy[i] = 0;
    points = copy;
  }
  const bool reflects = problem.padding == Padding::kReflection;
  const auto finder = reflects ? finder_for<true, T>(problem) : finder_for<false, T>(problem);
  inside = 0;
  finder(problem, points, 0, padded(count), *this);
}

template <typename T>
void PointRun<T>::find_corners(const GridProblem& problem) {
  const int bits = taps_of(problem.mode) / 2, mask = taps_of(problem.mode) - 1;
  const int end = padded(count), corners = problem.corners();
  const bool has_cells = problem.mode == Interpolation::kBilinear;
  has_adjacent_columns = 0;
  for (int i = 0; i < end && problem.mode == Interpolation::kBicubic; i += kLanes<T>) {
    const auto column = [&](int tap) { return word_at<Ints<T>>(axes[0].places[tap] + i) - tap; };
    const Ints<T> apart =
        (column(1) ^ column(0)) | (column(2) ^ column(0)) | (column(3) ^ column(0));
    has_adjacent_columns |= uint32_t{largest_lane(-(apart != 0)) == 0} << unsigned(i) / kLanes<T>;
  }
  for (int corner = 0; corner < corners; ++corner) {
    const int x = corner & mask, y = corner >> bits & mask, z = corner >> 2 * bits;
    const int offset = corner_offset(problem, corner);
    int* place = places[corner];
    if (has_cells) {
      for (int i = 0; i < end; ++i) place[i] = cells[i] + offset;
    } else {
      for (int i = 0; i < end; ++i) place[i] = axes[0].places[x][i] + axes[1].places[y][i];
      for (int i = 0; i < (problem.rank == 3 ? end : 0); ++i) place[i] += axes[2].places[z][i];
    }
    for (int i = 0; i < end; i += kLanes<T>) {
      Vec<T> weight;
      Mask<T> flags = ~Mask<T>{};
      if (is_inside(i)) {
        weight = inside_share(0, x, i) * inside_share(1, y, i);
        if (problem.rank == 3) weight *= inside_share(2, z, i);
        store(start + i, Vec<T>{});
      } else {
        weight = load(axes[0].shares[x] + i) * load(axes[1].shares[y] + i);
        flags = word_at<Mask<T>>(axes[0].on_map[x] + i) & word_at<Mask<T>>(axes[1].on_map[y] + i);
        if (problem.rank == 3) {
          weight *= load(axes[2].shares[z] + i);
          flags &= word_at<Mask<T>>(axes[2].on_map[z] + i);
        }
      }
      store(weights[corner] + i, weight);
      memcpy(on_map[corner] + i, &flags, sizeof flags);
    }
  }
}

template struct PointRun<float>;
template struct PointRun<double>;

XLA_OPS_END_ISA
