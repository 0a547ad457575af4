// The curve's cells lie between the coordinates of a sample, so that far points do not stretch
// them. Each bit of a key halves the axis along which the cells are then longest.
#include "neighbours/curve.cuh"
#include "runtime/sort.cuh"

namespace xla_ops {
namespace neighbours_cuda {

constexpr int kAxisBits = 9, kSample = 1 << kAxisBits, kKeyBits = 23;
// Smaller clouds stay in their own order.
constexpr int kLeastSorted = 1024;

// The sample's points that take part come first.
template <typename T>
struct Edges {
  T at[3][kSample];
  int count;
};

// A block takes a cloud, and each thread counts the coordinates that come before its own.
template <typename T>
__global__ void __launch_bounds__(kSample, 1) sort_sample(Clouds clouds, Edges<T>* all) {
  auto& sample = shared_memory<Edges<T>>().at;
  const int own = block_thread();
  const Point<T> point = clouds.point<T>(blockIdx.x, int64_t{own} * clouds.size / kSample);
  const T at[] = {point.x, point.y, point.z};
#pragma unroll
  for (int axis = 0; axis < 3; ++axis)
    sample[axis][own] = point.is_finite() ? at[axis] : kInfinity<T>;
  __syncthreads();
  int count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const T mine = sample[axis][own];
    int rank = 0;
    for (int i = 0; i < kSample; ++i) {
      rank += sample[axis][i] < mine || (sample[axis][i] == mine && i < own);
      count += axis == 0 && sample[0][i] < kInfinity<T>;
    }
    all[blockIdx.x].at[axis][rank] = mine;
  }
  if (own == 0) all[blockIdx.x].count = count;
}

template <typename T>
__global__ void find_keys(Clouds clouds, const Edges<T>* all, Keyed* keys) {
  if (grid_thread() >= clouds.count * clouds.size) return;
  Digits<int64_t> place{grid_thread()};
  const int index = place.next(clouds.size), count = all[place.rest].count;
  const Point<T> point = clouds.point<T>(place.rest, index);
  const T at[] = {point.x, point.y, point.z};
  float side[3];
  unsigned digits[3], key = 0;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    const T* edges = all[place.rest].at[axis];
    const int below = count_leading(count, [&](int i) { return edges[i] < at[axis]; });
    // A last bit marks the end of the digits.
    digits[axis] = (below * kSample / (count + 1) * 2 + 1u) << (31 - kAxisBits);
    side[axis] = count > 0 ? float(edges[count * 15 / 16] - edges[count / 16]) : 0;
  }
  for (int bit = 0; bit < kKeyBits; ++bit) {
    const int longest = side[2] > greater(side[0], side[1]) ? 2 : side[1] > side[0];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      if (axis != longest) continue;
      key = key << 1 | digits[axis] >> 31, digits[axis] <<= 1;
      side[axis] = digits[axis] << 1 == 0 ? -1 : side[axis] / 2;
    }
  }
  keys[grid_thread()] = {point.is_finite() ? key : 1u << kKeyBits, index};
}

template <typename T>
__global__ void file_points(Clouds clouds, const Keyed* order, Filed<T>* filed) {
  if (grid_thread() >= clouds.count * clouds.size) return;
  Digits<int64_t> place{grid_thread()};
  const int own = place.next(clouds.size), index = order ? order[grid_thread()].value : own;
  const Point<T> point = clouds.point<T>(place.rest, index);
  filed[grid_thread()] = {point, point.is_finite() ? index : kNone};
}

template <typename T>
const Filed<T>* along_the_curve(const Clouds& clouds, Arena& arena, Stream stream) {
  const int64_t points = clouds.count * clouds.size;
  const Keyed* order = nullptr;
  if (clouds.size >= kLeastSorted) {
    Edges<T>* edges = arena.take<Edges<T>>(clouds.count);
    Keyed* keys = arena.take<Keyed>(points);
    launch(sort_sample<T>, {clouds.count, kSample, sizeof(Edges<T>)}, stream, clouds, edges);
    launch(find_keys<T>, thread_each(points), stream, clouds, edges, keys);
    order = sort_by_key(keys, clouds.count, clouds.size, 1u << kKeyBits, arena, stream);
  }
  Filed<T>* filed = arena.take<Filed<T>>(points);
  launch(file_points<T>, thread_each(points), stream, clouds, order, filed);
  return filed;
}

template const Filed<float>* along_the_curve(const Clouds&, Arena&, Stream);
template const Filed<double>* along_the_curve(const Clouds&, Arena&, Stream);

}  // namespace neighbours_cuda
}  // namespace xla_ops
