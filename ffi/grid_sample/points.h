// The taps of a run of points, worked out a vector at a time, and the reading of their pixels.
#pragma once

#include "grid_sample/problem.h"
#include "runtime/gather.h"

XLA_OPS_BEGIN_ISA

inline constexpr int kPoints = 64;
inline constexpr int kMostCorners = 16;
// The runs of one task. Their taps stay cached while it visits the planes, some at a time.
inline constexpr int kRuns = 16, kPlanes = 4;

// All ones or all zeros, and as wide as T.
template <typename T>
using Flag = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;

template <typename T>
XLA_OPS_INLINE Vec<T> where_flagged(const Flag<T>* flags, Vec<T> values) {
  return (Vec<T>)((Mask<T>)values & word_at<Mask<T>>(flags));
}

// Every place is on the map, even where a flag says not to use it. So a bilinear cell that hangs
// over an edge is moved onto the map, and its taps change places. cpu_points.cc has the methods.
template <typename T>
struct alignas(64) PointRun {
  struct Taps {
    int places[4][kPoints];  // Not for bilinear taps, which have `cells`.
    Flag<T> on_map[4][kPoints];
    T shares[4][kPoints], slopes[4][kPoints];
  };

  int count;
  // A bit for each vector of bilinear samples that lie inside the map. Those have only their cells
  // and their second shares.
  uint32_t inside;
  // A bit for each vector of bicubic samples, each of whose rows is four pixels in order.
  uint32_t has_adjacent_columns;
  alignas(64) T start[kPoints];  // Of each sum: 0, or NaN.
  int cells[kPoints];
  Taps axes[3];
  // Of each corner, x first.
  int places[kMostCorners][kPoints];
  Flag<T> on_map[kMostCorners][kPoints];
  T weights[kMostCorners][kPoints];

  // Takes up to kPoints points of an image, from `first` on.
  void find_taps(const GridProblem& problem, int64_t image, int64_t first);
  void find_corners(const GridProblem& problem);

  XLA_OPS_INLINE bool is_inside(unsigned point) const { return inside >> point / kLanes<T> & 1; }

  XLA_OPS_INLINE Vec<T> inside_share(int axis, int tap, int point) const {
    const Vec<T> second = load(axes[axis].shares[1] + point);
    return tap == 1 ? second : 1 - second;
  }

  XLA_OPS_INLINE void move_off_map_corners(int corners, int place) {
    for (int k = 0, end = count; k < corners; ++k) {
      XLA_OPS_VECTORISE
      for (int i = 0; i < end; ++i) places[k][i] = on_map[k][i] ? places[k][i] : place;
    }
  }
};

// From a bilinear cell's first pixel to that of one of its corners.
inline int corner_offset(const GridProblem& problem, int corner) {
  int offset = 0;
  for (int axis = problem.rank - 1; axis >= 0; --axis)
    offset += problem.steps.pitches[axis] * (corner >> axis & (problem.sides[axis] > 1));
  return offset;
}

// A line is the channels of one pixel or point, side by side.
template <typename T>
inline constexpr int kCacheLine = 64 / sizeof(T);

// Whether a map is read often enough to repay turning its planes into lines.
inline bool is_dense(const GridProblem& problem) {
  return !problem.is_view && problem.points * problem.corners() >= problem.pixels;
}

// Asks for the share of a few planes that matches a run's share of the points. It takes that from
// the next image if planes are small, and otherwise from some rows ahead, where a warp will read.
inline void prefetch_map(const GridProblem& problem, int64_t image, int64_t channel, int64_t end,
                         int64_t first) {
  const int64_t pixels = problem.pixels, bytes = problem.input.element_bytes();
  if (problem.channels_last || problem.is_view || 8 * problem.points < pixels) return;
  const double ratio = double(pixels) / problem.points;
  const bool is_small = (end - channel) * pixels * bytes <= 256 << 10;
  const int64_t ahead =
      is_small ? problem.steps.image : 8 * (pixels / problem.sides[problem.rank - 1]);
  for (; channel < end; ++channel) {
    const int64_t start = problem.input_start(image, channel) + int64_t(first * ratio) + ahead;
    for (int64_t at = 0; at < kPoints * ratio * bytes; at += 64)
      prefetch(problem.input.data, start * bytes + at);
  }
}

// Whether a pixel's channels lie side by side, and fit a Quad.
inline bool has_quad_pixels(const GridProblem& problem) {
  return problem.channels_last && !problem.is_view && problem.channels <= 4 &&
         problem.input.dtype != DType::kF64;
}

// Whether maps are read by cells, two neighbouring pixels at a time, with no list of corners.
inline bool reads_pairs(const GridProblem& problem) {
  return problem.mode == Interpolation::kBilinear && problem.sides[0] > 1 &&
         problem.steps.pitches[0] == 1 && problem.input.dtype != DType::kF64 &&
         (!problem.channels_last || has_quad_pixels(problem));
}

// The pixels of a run's corners as Quads, whose last lanes may be anything. One that is off the map
// is read from zeros, and the map's last from a copy, so that no load needs a branch or a mask.
template <typename S>
class QuadPixels {
 public:
  QuadPixels(const GridProblem& problem, const PointRun<float>& run, const S* map) {
    const int last = problem.pixels - 1, corners = problem.corners();
    const int end = round_up(run.count, kLanes<float>);
    const intptr_t start = reinterpret_cast<intptr_t>(map), step = problem.channels * sizeof(S);
    const intptr_t zeros = reinterpret_cast<intptr_t>(zeros_),
                   copy = reinterpret_cast<intptr_t>(last_);
    for (int c = 0; c < problem.channels; ++c) last_[c] = map[int64_t{last} * problem.channels + c];
    for (int k = 0; k < corners; ++k) {
      XLA_OPS_VECTORISE
      for (int i = 0; i < end; ++i) {
        const int place = run.places[k][i];
        addresses_[k][i] = !run.on_map[k][i] ? zeros : place == last ? copy : start + place * step;
      }
    }
  }

  XLA_OPS_INLINE Quad at(int corner, int point) const {
    return load_quad(reinterpret_cast<const S*>(addresses_[corner][point]));
  }

 private:
  alignas(64) intptr_t addresses_[kMostCorners][kPoints];
  S zeros_[4] = {}, last_[4] = {};
};

// Calls body.template operator()<corners>().
template <typename Body>
XLA_OPS_INLINE void with_corners(const GridProblem& problem, Body body) {
  const int corners = problem.corners();
  if (corners == 1) return body.template operator()<1>();
  if (corners == 4) return body.template operator()<4>();
  if (corners == 8) return body.template operator()<8>();
  body.template operator()<16>();
}

// The pixels of one row of corners, for a vector of bicubic samples.
template <typename S>
XLA_OPS_INLINE void gather_row(const PointRun<float>& run, int i, int row, const S* plane,
                               Vec<float> (&pixels)[4]) {
  if (run.has_adjacent_columns >> unsigned(i) / kLanes<float> & 1)
    return gather_quads([&](int j) { return load_quad(plane + run.places[4 * row][i + j]); },
                        pixels);
  for (int x = 0; x < 4; ++x) pixels[x] = gather(plane, run.places[4 * row + x] + i);
}

template <int kSide, size_t... Lane>
XLA_OPS_INLINE Vec<float> side_of_pairs(Vec<float> a, Vec<float> b, std::index_sequence<Lane...>) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(
      a, b, (Lane / 4 * 4 + Lane % 2 * 2 + kSide + Lane % 4 / 2 * sizeof...(Lane))...);
#else
  return __builtin_shuffle(
      a, b, Mask<float>{(Lane / 4 * 4 + Lane % 2 * 2 + kSide + Lane % 4 / 2 * sizeof...(Lane))...});
#endif
}

// The pixels of a vector of cells' rows.
struct Pairs {
  Vec<float> left, right;

  XLA_OPS_INLINE Pairs(Vec<float> left, Vec<float> right) : left(left), right(right) {}

  template <typename S>
  XLA_OPS_INLINE Pairs(const S* from, const int* cells) {
    read(from, cells, std::make_index_sequence<kLanes<float>>(),
         std::make_index_sequence<kLanes<float> / 2>());
  }

 private:
  template <typename S, size_t... Lane, size_t... Pair>
  XLA_OPS_INLINE void read(const S* from, const int* cells, std::index_sequence<Lane...> lanes,
                           std::index_sequence<Pair...>) {
    using namespace simd_detail;
    if constexpr (sizeof(S) == 2) {
      const Vec<uint32_t> words{word_at<uint32_t>(from + cells[Lane])...};
      left = widen<S>(__builtin_convertvector(words, HalfBits));
      right = widen<S>(__builtin_convertvector(words >> 16, HalfBits));
    } else {
      // Each takes two of every four points, so that no shuffle leaves its 16 bytes.
      const Vec<double> a{word_at<double>(from + cells[2 * Pair - Pair % 2])...};
      const Vec<double> b{word_at<double>(from + cells[2 * Pair - Pair % 2 + 2])...};
      left = side_of_pairs<0>((Vec<float>)a, (Vec<float>)b, lanes);
      right = side_of_pairs<1>((Vec<float>)a, (Vec<float>)b, lanes);
    }
  }
};

// The same for all channels of pixels that fit a Quad, by the first and the last Quad of each pair.
template <int kRank>
class QuadPairs {
  static constexpr int kRows = 2 * (kRank - 1);

 public:
  template <typename S>
  XLA_OPS_INLINE QuadPairs(const S* map, int channels, const int* cells, const int* offsets)
      : channels_(channels) {
    alignas(64) int64_t places[kLanes<float>];
    for (int i = 0; i < kLanes<float>; ++i) places[i] = int64_t{cells[i]} * channels;
    for (int row = 0; row < kRows; ++row) {
      const S* from = map + int64_t{offsets[row]} * channels;
      for (int end = 0; end < (channels == 2 ? 1 : 2); ++end, from += 2 * channels - 4)
        gather_quads([&](int i) { return load_quad(from + places[i]); }, values_[row][end]);
    }
  }

  XLA_OPS_INLINE Pairs of(int row, int channel) const {
    return {values_[row][0][channel], values_[row][channels_ > 2][4 - channels_ + channel]};
  }

 private:
  Vec<float> values_[kRows][2][4];
  int channels_;
};

// As many as are left, if that is under a vector.
template <typename S>
XLA_OPS_INLINE auto load_some(const S* from, int64_t left) {
  return left >= kLanes<S> ? load(from) : load(from, left);
}

template <typename S, typename V>
XLA_OPS_INLINE void store_some(S* to, V values, int64_t left) {
  left >= kLanes<S> ? store(to, values) : store(to, values, left);
}

XLA_OPS_END_ISA
