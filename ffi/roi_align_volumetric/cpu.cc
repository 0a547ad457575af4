// Each box's weights are worked out once, for each axis. A line of bins reads a few rows of the
// volume where they lie. Vectors run along those rows, or along the channels if they lie last.
#include <algorithm>
#include <vector>

#include "roi_align/axis_taps.h"
#include "roi_align_volumetric/problem.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA
namespace {

// What one line of bins takes of one row.
template <typename T>
struct Row {
  int voxel;  // Its first.
  T weight;
};

template <typename T>
struct Plan {
  VolumeBox box;
  AxisTaps<T> axes[3];

  const AxisTaps<T>& across() const { return axes[2]; }
  double taps() const { return 1. * axes[0].count() * axes[1].count() * axes[2].count(); }

  // Calls visit(the line's first bin, its rows).
  template <typename Visit>
  XLA_OPS_INLINE void for_each_line(const VolumeProblem& problem, std::vector<Row<T>>& room,
                                    Visit visit) const {
    for (int deep = 0, bin = 0; deep < problem.bins[0]; ++deep) {
      for (int down = 0; down < problem.bins[1]; ++down, bin += problem.bins[2]) {
        const Taps<T> z = axes[0].line(deep), y = axes[1].line(down);
        if (std::ssize(room) < z.count * y.count) room.resize(z.count * y.count);
        Row<T>* row = room.data();
        for (int i = 0; i < z.count; ++i) {
          for (int j = 0; j < y.count; ++j)
            *row++ = {(z.indices[i] * problem.sides[1] + y.indices[j]) * problem.sides[2],
                      z.weights[i] * y.weights[j]};
        }
        visit(bin, std::span<const Row<T>>(room.data(), row));
      }
    }
  }
};

// Also leaves only as many threads as the call is worth.
template <typename T>
std::vector<Plan<T>> plan_boxes(const VolumeProblem& problem, Threads& threads,
                                double other_nanoseconds) {
  std::vector<Plan<T>> plans(problem.boxes());
  double work = 0;
  for (int64_t i = 0; i < problem.boxes(); ++i) {
    const VolumeBox box = plans[i].box = read_volume_box<T>(problem, i);
    require(!problem.raise_on_bad_index || box.kind != BoxKind::kBadIndex, "box ",
            i % problem.boxes_per_group, " has batch index ", problem.rois.get<T>(7 * i),
            ", but the batch size is ", problem.images, " (-1 marks padding)");
    for (int axis = 0; axis < 3 && box.image >= 0 && problem.channels > 0; ++axis)
      plans[i].axes[axis].build(samples_along<T>(problem, i, axis), problem.bins[axis]);
    work += problem.all_bins() + 0.1 * plans[i].taps();
  }
  threads = threads.for_nanoseconds(work * problem.channels + other_nanoseconds);
  return plans;
}

// With channels first, this many are taken together. They share each index and weight.
constexpr int kPlanes = 4;

template <int kCount, typename S, typename T>
void pool_planes(const VolumeProblem& problem, const Plan<T>& plan, const S* planes, S* pooled,
                 std::vector<Row<T>>& room, T* lines) {
  const int64_t voxels = problem.voxels(), bins = problem.all_bins();
  const PixelRange reach = plan.across().reach();
  const int64_t pitch = round_up(reach.size(), kLanes<T>);
  plan.for_each_line(problem, room, [&](int first, std::span<const Row<T>> rows) {
    for (int x = 0; x < reach.size(); x += kLanes<T>) {
      const int lanes = lesser(reach.size() - x, kLanes<T>);
      Vec<T> sums[kCount] = {};
      for (const Row<T> row : rows) {
        const S* from = planes + row.voxel + reach.begin + x;
        XLA_OPS_UNROLL
        for (int c = 0; c < kCount; ++c)
          sums[c] = mul_add(load(from + c * voxels, lanes), splat(row.weight), sums[c]);
      }
      XLA_OPS_UNROLL
      for (int c = 0; c < kCount; ++c) store(lines + c * pitch + x, sums[c]);
    }
    for (int bin = 0; bin < problem.bins[2]; ++bin) {
      const Taps<T> taps = plan.across().line(bin);
      T sums[kCount] = {};
      for (int i = 0; i < taps.count; ++i) {
        XLA_OPS_UNROLL
        for (int c = 0; c < kCount; ++c)
          sums[c] =
              mul_add(lines[c * pitch + taps.indices[i] - reach.begin], taps.weights[i], sums[c]);
      }
      XLA_OPS_UNROLL
      for (int c = 0; c < kCount; ++c) pooled[c * bins + first + bin] = S(sums[c]);
    }
  });
}

template <int kCount, typename S, typename T>
void spread_planes(const VolumeProblem& problem, const Plan<T>& plan, const S* grad, T* planes,
                   std::vector<Row<T>>& room, T* lines) {
  const int64_t voxels = problem.voxels(), bins = problem.all_bins();
  const PixelRange reach = plan.across().reach();
  const int64_t pitch = round_up(reach.size(), kLanes<T>);
  plan.for_each_line(problem, room, [&](int first, std::span<const Row<T>> rows) {
    for (int64_t i = 0; i < kCount * pitch; i += kLanes<T>) store(lines + i, Vec<T>{});
    for (int bin = 0; bin < problem.bins[2]; ++bin) {
      const Taps<T> taps = plan.across().line(bin);
      T pulls[kCount];
      XLA_OPS_UNROLL
      for (int c = 0; c < kCount; ++c) pulls[c] = static_cast<T>(grad[c * bins + first + bin]);
      for (int i = 0; i < taps.count; ++i) {
        T* sums = lines + taps.indices[i] - reach.begin;
        const T weight = taps.weights[i];
        XLA_OPS_UNROLL
        for (int c = 0; c < kCount; ++c)
          sums[c * pitch] = mul_add(pulls[c], weight, sums[c * pitch]);
      }
    }
    for (int x = 0; x < reach.size(); x += kLanes<T>) {
      const int lanes = lesser(reach.size() - x, kLanes<T>);
      XLA_OPS_UNROLL
      for (int c = 0; c < kCount; ++c) {
        const Vec<T> pull = load(lines + c * pitch + x);
        for (const Row<T> row : rows) {
          T* to = planes + c * voxels + row.voxel + reach.begin + x;
          store(to, mul_add(pull, splat(row.weight), load(to, lanes)), lanes);
        }
      }
    }
  });
}

// For up to a vector of channels that lie last.
template <typename S, typename T>
void pool_vector(const VolumeProblem& problem, const Plan<T>& plan, const S* volume, S* pooled,
                 int lanes, std::vector<Row<T>>& room) {
  const int64_t pitch = problem.channels;
  plan.for_each_line(problem, room, [&](int first, std::span<const Row<T>> rows) {
    for (int bin = 0; bin < problem.bins[2]; ++bin) {
      const Taps<T> taps = plan.across().line(bin);
      Vec<T> total{};
      for (int i = 0; i < taps.count; ++i) {
        Vec<T> sum{};
        for (const Row<T> row : rows)
          sum = mul_add(load(volume + (row.voxel + taps.indices[i]) * pitch, lanes),
                        splat(row.weight), sum);
        total = mul_add(sum, splat(taps.weights[i]), total);
      }
      store(pooled + (first + bin) * pitch, total, lanes);
    }
  });
}

// Each voxel has `lanes` sums.
template <typename S, typename T>
void spread_vector(const VolumeProblem& problem, const Plan<T>& plan, const S* grad, T* sums,
                   int lanes, std::vector<Row<T>>& room) {
  plan.for_each_line(problem, room, [&](int first, std::span<const Row<T>> rows) {
    for (int bin = 0; bin < problem.bins[2]; ++bin) {
      const Taps<T> taps = plan.across().line(bin);
      const Vec<T> pull = load(grad + int64_t{first + bin} * problem.channels, lanes);
      for (int i = 0; i < taps.count; ++i) {
        const Vec<T> share = pull * taps.weights[i];
        for (const Row<T> row : rows) {
          T* to = sums + int64_t{row.voxel + taps.indices[i]} * lanes;
          store(to, mul_add(share, splat(row.weight), load(to, lanes)), lanes);
        }
      }
    }
  });
}

// The channels of one item of work.
template <typename T>
struct Part {
  int first, count;

  static int most(const VolumeProblem& problem) {
    return problem.channels_last ? kLanes<T> : problem.channels % kPlanes == 0 ? kPlanes : 1;
  }
  static int64_t all(const VolumeProblem& problem) {
    return ceil_div(problem.channels, most(problem));
  }

  Part(const VolumeProblem& problem, int64_t number)
      : first(number * most(problem)), count(lesser(problem.channels - first, most(problem))) {}

  // Where they start in one of several blocks, each with `size` elements of every channel.
  int64_t start(const VolumeProblem& problem, int64_t block, int64_t size) const {
    return block * problem.channels * size + first * (problem.channels_last ? 1 : size);
  }
};

template <typename S, typename T = Compute<S>>
void forward(const VolumeProblem& problem, Threads threads) {
  const std::vector<Plan<T>> plans = plan_boxes<T>(problem, threads, 0);
  const int64_t parts = Part<T>::all(problem), bins = problem.all_bins();
  const int64_t step = std::clamp<int64_t>(problem.boxes() * parts / (8 * threads.count()), 1, 128);
  const int64_t runs = ceil_div(problem.boxes(), step);
  threads.parallel_for(parts * runs, [&](int64_t item) {
    const Part<T> part(problem, item / runs);
    const Scratch<T> lines(kPlanes * round_up(problem.sides[2], kLanes<T>));
    std::vector<Row<T>> room;
    for (int64_t i = item % runs * step, end = lesser(i + step, problem.boxes()); i < end; ++i) {
      const Plan<T>& plan = plans[i];
      S* pooled = static_cast<S*>(problem.pooled) + part.start(problem, i, bins);
      if (plan.box.image < 0) {
        const int64_t pitch = problem.channels_last ? problem.channels : part.count;
        for (int64_t bin = 0; bin < bins; ++bin)
          std::fill_n(pooled + bin * pitch, part.count, S(plan.box.template fill<T>()));
        continue;
      }
      const int64_t image = i / problem.boxes_per_group * problem.images + plan.box.image;
      const S* input =
          static_cast<const S*>(problem.input) + part.start(problem, image, problem.voxels());
      if (problem.channels_last)
        pool_vector(problem, plan, input, pooled, part.count, room);
      else if (part.count == kPlanes)
        pool_planes<kPlanes>(problem, plan, input, pooled, room, lines.data());
      else
        pool_planes<1>(problem, plan, input, pooled, room, lines.data());
    }
  });
}

// A part of an image's channels has one owner, which visits the image's boxes in order.
template <typename S, typename T = Compute<S>>
void backward(const VolumeProblem& problem, Threads threads) {
  const int64_t images = problem.groups * problem.images, voxels = problem.voxels();
  const std::vector<Plan<T>> plans =
      plan_boxes<T>(problem, threads, 0.3 * images * voxels * problem.channels);
  const int64_t parts = Part<T>::all(problem);
  threads.parallel_for(images * parts, [&](int64_t item) {
    const int64_t image = item / parts,
                  first_box = image / problem.images * problem.boxes_per_group;
    const Part<T> part(problem, item % parts);
    S* gradient = static_cast<S*>(problem.input) + part.start(problem, image, voxels);
    // Half types are summed apart. So are channels that lie last, whose owners would share lines of
    // the cache.
    const bool is_spaced = problem.channels_last && parts > 1;
    const bool in_place = std::is_same_v<S, T> && !is_spaced;
    const Scratch<T> apart(in_place ? 0 : voxels * part.count);
    const Scratch<T> lines(kPlanes * round_up(problem.sides[2], kLanes<T>));
    T* sums = in_place ? reinterpret_cast<T*>(gradient) : apart.data();
    std::fill_n(sums, voxels * part.count, T(0));
    std::vector<Row<T>> room;
    for (int64_t i = first_box; i < first_box + problem.boxes_per_group; ++i) {
      if (plans[i].box.image != image % problem.images) continue;
      const S* grad =
          static_cast<const S*>(problem.pooled) + part.start(problem, i, problem.all_bins());
      if (problem.channels_last)
        spread_vector(problem, plans[i], grad, sums, part.count, room);
      else if (part.count == kPlanes)
        spread_planes<kPlanes>(problem, plans[i], grad, sums, room, lines.data());
      else
        spread_planes<1>(problem, plans[i], grad, sums, room, lines.data());
    }
    if (in_place) return;
    if (!is_spaced) return convert(sums, gradient, voxels * part.count);
    for (int64_t i = 0; i < voxels; ++i)
      convert(sums + i * part.count, gradient + i * problem.channels, part.count);
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const VolumeAlign& problem, const Threads& threads) {
  with_float_type(problem.dtype, [&]<typename S>() { forward<S>(problem, threads); });
}

template <>
void run_cpu<kIsa>(const VolumeAlignBackward& problem, const Threads& threads) {
  with_float_type(problem.dtype, [&]<typename S>() { backward<S>(problem, threads); });
}

}  // namespace xla_ops
