#include "out_dtype/byte_tiles.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace int_product_cuda {

using namespace byte_tiles;

// With fewer tiles than this, the depth is cut into slices. Integer atomics are repeatable.
constexpr int kEnoughBlocks = 128, kLeastSliceDepth = 8 * kDepth;

template <typename View>
class Tile {
 public:
  __device__ Tile(const View& view, int slices) : v_(view), slices_(slices) {
    Digits<unsigned> block{blockIdx.x};
    top_ = block.next(ceil_div(v_.rows, kSide)) * kSide;
    left_ = int64_t{block.next(ceil_div(v_.columns, kSide))} * kSide;
    slice_ = block.next(slices);
    matrix_ = block.rest;
  }

  __device__ void multiply() {
    const int left_bytes = Bytes::count(v_.left.dtype), right_bytes = Bytes::count(v_.right.dtype);
#pragma unroll 1
    for (int place = lesser(left_bytes + right_bytes - 2, 3); place >= 0; --place) {
      sums_.shift_by_a_byte();
      row_term_ <<= 8, column_term_ <<= 8;
#pragma unroll 1
      for (int i = greater(place - right_bytes + 1, 0); i <= lesser(place, left_bytes - 1); ++i)
        add_pass(Bytes(v_.left, i), Bytes(v_.right, place - i));
    }
    Shared& shared = shared_memory<Shared>();
    shared.terms[0][line(true)][half(true)] = row_term_;
    shared.terms[1][line(v_.has_dense_columns())][half(v_.has_dense_columns())] = column_term_;
    __syncthreads();
  }

  __device__ void write() const {
    if (!warp_has_work()) return;
    SumStrip& strip = shared_memory<Shared>().strips[warp_index()];
#pragma unroll
    for (int down = 0; down < kDown; ++down) {
      sums_.store(down, strip);
      __syncwarp();
#pragma unroll 1
      for (int j = lane_index(); j < kAcross * kFragment; j += kWarpSize)
        write_column(strip, WarpSums::top() + down * kFragment, j);
      __syncwarp();
    }
  }

 private:
  // Neighbouring threads read neighbouring bytes: along a line if it is dense, or else across.
  __device__ static int line(bool dense) {
    return dense ? block_thread() / 2 : block_thread() % kSide;
  }
  __device__ static int half(bool dense) {
    return dense ? block_thread() % 2 : block_thread() / kSide;
  }

  __device__ bool warp_has_work() const {
    return WarpSums::top() < v_.rows - top_ && WarpSums::left() < v_.columns - left_;
  }

  __device__ void add_pass(const Bytes& a, const Bytes& b) {
    Shared& shared = shared_memory<Shared>();
    const bool dense = v_.has_dense_columns();
    const int steps = ceil_div(v_.depth, kDepth), share = ceil_div(steps, slices_);
    const int first = slice_ * share, end = lesser(first + share, steps);
    Run row, column;
    // Each turn loads a step, while the tensor cores take the one before.
#pragma unroll 1
    for (int step = first; step <= end; ++step) {
      if (step < end) load(a, b, step * kDepth, row, column);
      if (step > first && warp_has_work()) sums_.add(shared.panels);
      __syncthreads();
      if (step == end) break;
      const int row_sum = row.store(a, shared.panels[0], line(true), half(true));
      row_term_ += b.offset() * (row_sum + kRunBytes * a.offset());
      column_term_ += a.offset() * column.store(b, shared.panels[1], line(dense), half(dense));
      __syncthreads();
    }
  }

  __device__ void load(const Bytes& a, const Bytes& b, int done, Run& row, Run& column) const {
    const int i = top_ + line(true), row_k = done + half(true) * kRunBytes;
    row.load(a, (matrix_ * v_.rows + i) * v_.depth + row_k, i < v_.rows ? v_.depth - row_k : 0);
    const bool dense = v_.has_dense_columns();
    const int k = done + half(dense) * kRunBytes;
    const int64_t j = left_ + line(dense);
    const int count = j < v_.columns ? v_.depth - k : 0;
    typename View::Cursor cursor(v_, matrix_, j, k);
    if (dense)
      column.load(b, cursor.next(v_), count);
    else
      column.gather(b, count, [&] { return cursor.next(v_); });
  }

  __device__ void write_column(const SumStrip& strip, int first_row, int j) const {
    const auto& terms = shared_memory<Shared>().terms;
    const int across = WarpSums::left() + j;
    const int64_t column = left_ + across;
    if (column >= v_.columns) return;
    uint32_t* result = static_cast<uint32_t*>(v_.result) + v_.result_index(matrix_, column);
    const uint32_t* bias = slice_ == 0 ? static_cast<const uint32_t*>(v_.bias) : nullptr;
    const uint32_t column_term = terms[1][across][0] + terms[1][across][1];
    const int count = lesser(kFragment, v_.rows - top_ - first_row);
#pragma unroll 4
    for (int i = 0; i < count; ++i) {
      const int down = first_row + i, row = top_ + down;
      uint32_t sum = strip.at[i][j] + column_term + terms[0][down][0] + terms[0][down][1];
      if (bias) sum += bias[v_.bias_index(matrix_, row, column)];
      if (slices_ > 1)
        atomicAdd(result + row * v_.row_stride, sum);
      else
        result[row * v_.row_stride] = sum;
    }
  }

  const View& v_;
  int slices_, slice_, top_;
  int64_t matrix_, left_;
  WarpSums sums_;
  uint32_t row_term_ = 0, column_term_ = 0;
};

template <typename View>
__global__ void __launch_bounds__(kThreads, 1)
    multiply_tiles(const __grid_constant__ View view, int slices) {
  Tile<View> tile(view, slices);
  tile.multiply();
  tile.write();
}

__device__ inline int64_t element(Integers operand, int64_t index) {
  if (operand.dtype == DType::kS8) return static_cast<const int8_t*>(operand.data)[index];
  if (operand.dtype == DType::kU8) return static_cast<const uint8_t*>(operand.data)[index];
  if (operand.dtype == DType::kS16) return static_cast<const int16_t*>(operand.data)[index];
  if (operand.dtype == DType::kS32) return static_cast<const int32_t*>(operand.data)[index];
  return static_cast<const int64_t*>(operand.data)[index];
}

// A thread for each element of the result.
template <typename Word, typename View>
__global__ void multiply_plainly(const __grid_constant__ View v) {
  const int64_t line = grid_thread() / v.columns, column = grid_thread() % v.columns;
  if (line >= v.count * v.rows) return;
  const int64_t matrix = line / v.rows;
  const int row = line % v.rows;
  Word sum = v.bias ? static_cast<const Word*>(v.bias)[v.bias_index(matrix, row, column)] : 0;
  typename View::Cursor cursor(v, matrix, column, 0);
  for (int k = 0; k < v.depth; ++k) {
    if (const int64_t index = cursor.next(v); index >= 0)
      sum += Word(element(v.left, line * v.depth + k)) * Word(element(v.right, index));
  }
  static_cast<Word*>(v.result)[v.result_index(matrix, column) + row * v.row_stride] = sum;
}

template <typename View>
void run(const View& v, DType result, Stream stream) {
  const int64_t elements = v.count * v.rows * v.columns;
  if (elements == 0) return;
  if (result == DType::kS64)
    return launch(multiply_plainly<uint64_t, View>, thread_each(elements), stream, v);
  // A tile would be nearly all padding, as in a depthwise convolution.
  if (int64_t{v.rows} * v.depth < 256)
    return launch(multiply_plainly<uint32_t, View>, thread_each(elements), stream, v);
  const int64_t tiles = v.count * ceil_div(v.rows, kSide) * ceil_div(v.columns, kSide);
  const int steps = ceil_div(v.depth, kDepth);
  const int wanted =
      greater<int64_t>(lesser<int64_t>(kEnoughBlocks / tiles, v.depth / kLeastSliceDepth), 1);
  const int slices = ceil_div(steps, ceil_div(steps, wanted));  // So that none is empty.
  if (slices > 1) fill_bytes(v.result, 0, elements * sizeof(uint32_t), stream);
  launch(multiply_tiles<View>, {tiles * slices, kThreads, sizeof(Shared)}, stream, v, slices);
}

}  // namespace int_product_cuda

template <>
void run_cuda(const IntMatmul& problem, Stream stream) {
  using namespace int_product_cuda;
  run(MatmulView(problem), problem.result_dtype, stream);
}

template <>
void run_cuda(const IntConvolution& problem, Stream stream) {
  using namespace int_product_cuda;
  run(ConvolutionView(problem), problem.result_dtype, stream);
}

}  // namespace xla_ops
