#include "runtime/device.cuh"
#include "runtime/layout.cuh"

namespace xla_ops {
namespace layout_cuda {

constexpr int kSide = 64, kThreads = 256, kStep = kThreads / kSide;

// A row is an odd number of 32-bit words, so that a column lies in distinct banks.
template <typename Word>
struct Tile {
  Word at[kSide][kSide + (sizeof(Word) == 2 ? 2 : 1)];
};

template <typename Word>
__global__ void __launch_bounds__(kThreads)
    transpose_tiles(const Word* __restrict__ from, Word* __restrict__ to, int64_t rows,
                    int64_t columns) {
  auto& tile = shared_memory<Tile<Word>>();
  Digits<unsigned> block{blockIdx.x};
  const int64_t left = int64_t{kSide} * block.next(ceil_div(columns, kSide));
  const int64_t top = int64_t{kSide} * block.next(ceil_div(rows, kSide));
  const int height = lesser<int64_t>(rows - top, kSide);
  const int width = lesser<int64_t>(columns - left, kSide);
  const int across = block_thread() % kSide, down = block_thread() / kSide;
  int64_t source = (block.rest * rows + top + down) * columns + left + across;
  int64_t target = (block.rest * columns + left + down) * rows + top + across;
#pragma unroll
  for (int i = 0; i < kSide; i += kStep, source += kStep * columns) {
    const int row = i + down;
    if (row < height && across < width) tile.at[row][across] = from[source];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kSide; i += kStep, target += kStep * rows) {
    const int column = i + down;
    if (column < width && across < height) to[target] = tile.at[across][column];
  }
}

}  // namespace layout_cuda

void transpose(DType dtype, const void* from, void* to, int64_t count, int64_t rows,
               int64_t columns, Stream stream) {
  using namespace layout_cuda;
  const auto run = [&](auto word) {
    using Word = decltype(word);
    const int64_t tiles = count * ceil_div(rows, kSide) * ceil_div(columns, kSide);
    launch(transpose_tiles<Word>, {tiles, kThreads, sizeof(Tile<Word>)}, stream,
           static_cast<const Word*>(from), static_cast<Word*>(to), rows, columns);
  };
  if (bytes_of(dtype) == 2) return run(uint16_t{});
  if (bytes_of(dtype) == 4) return run(uint32_t{});
  run(uint64_t{});
}

}  // namespace xla_ops
