// One block's tile of a matrix product whose operands the caller writes into shared memory, a
// panel at a time. Each warp owns 16 rows of some strips, and skips the strips of columns that are
// not in use, so one kernel serves wide and narrow products. This is the only file that uses tensor
// cores.
#pragma once

#include <cuda_pipeline_primitives.h>
#include <mma.h>

#include "runtime/device.cuh"

namespace xla_ops {

inline constexpr int kTileThreads = 256, kTileRows = 128, kWarpRows = 16, kStripColumns = 32;

// A float32 operand of which a product may keep only 11 significant bits.
struct Tf32 {
  float value;

  Tf32() = default;
#ifdef XLA_OPS_AMPERE
  __device__ explicit Tf32(float exact) : value(nvcuda::wmma::__float_to_tf32(exact)) {}
#else
  __device__ explicit Tf32(float exact) : value(exact) {}
#endif
  __device__ operator float() const { return value; }
};

// The type in memory of operands that are multiplied as E.
template <typename E>
using Stored = std::conditional_t<std::is_same_v<E, Tf32>, float, E>;

// The padding spreads a column over the banks, and keeps the alignment that wmma asks for.
template <typename E, int kRowCount, int kColumnCount>
struct alignas(32) Panel {
  static constexpr int kRows = kRowCount, kColumns = kColumnCount;
  static constexpr int kPitch = kColumns + (sizeof(E) == 2 ? 8 : 4);
  E at[kRows][kPitch];
};

template <typename E>
using Strip = Panel<Compute<E>, kWarpRows, kStripColumns>;

// The left operand is the sum of its kParts panels, which lie transposed if kTurned. With two warps
// across, the tile is half as high and twice as wide.
template <typename E, int kStripCount, int kPartCount, bool kIsTurned, int kWarpsAcross = 1>
struct Operands {
  using Element = E;
  static constexpr int kStrips = kStripCount, kParts = kPartCount;
  static constexpr bool kTurned = kIsTurned;
  static constexpr int kDepth = sizeof(E) == 8 ? 16 : 32, kWarpColumns = kStrips * kStripColumns;
  static constexpr int kRows = kTileRows / kWarpsAcross, kColumns = kWarpColumns * kWarpsAcross;

  __device__ static int warp_top() { return warp_index() / kWarpsAcross * kWarpRows; }
  __device__ static int warp_left() { return warp_index() % kWarpsAcross * kWarpColumns; }

  Panel<E, kTurned ? kDepth : kRows, kTurned ? kRows : kDepth> left[kParts];
  Panel<E, kDepth, kColumns> right;
};

namespace detail {

// A lane has 4 rows of 4 columns of each strip.
template <typename Panels>
class LaneSums {
  using E = typename Panels::Element;
  using T = Compute<E>;
  static constexpr int kStep = 16 / sizeof(T);

 public:
  __device__ void add(const Panels& panels, int depth, int columns, int parts) {
#pragma unroll 1
    for (int first = 0; first < depth; first += kStep) {
      T left[kStep][4] = {};
#pragma unroll
      for (int part = 0; part < Panels::kParts; ++part) {
        if (part < parts) read_left(left, panels, part, first);
      }
#pragma unroll
      for (int strip = 0; strip < Panels::kStrips; ++strip) {
        if (strip > 0 && strip * kStripColumns >= columns) break;
#pragma unroll
        for (int k = 0; k < kStep; ++k) {
          const auto right = load_pack<4>(
              &panels.right.at[first + k][Panels::warp_left() + strip * kStripColumns + column()]);
#pragma unroll
          for (int i = 0; i < 16; ++i) {
            sums_[strip][i / 4][i % 4] += left[k][i / 4] * static_cast<T>(right.at[i % 4]);
          }
        }
      }
    }
  }

  __device__ void store(int strip, Strip<E>& to) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) store_pack(&to.at[row(i)][column()], sums_[strip][i]);
  }

 private:
  // Shared memory serves 16 bytes a lane twice as fast if lanes 1 or 2 apart read the same.
  __device__ static int column() { return lane_index() / 2 % 8 * 4; }
  __device__ static int row(int i) {
    const int own = lane_index() % 2 + lane_index() / 16 * 2;
    return Panels::kTurned ? own * 4 + i : own + 4 * i;
  }

  __device__ static void read_left(T (&left)[kStep][4], const Panels& panels, int part, int first) {
    constexpr int kRun = Panels::kTurned ? 4 : kStep;
    const int top = Panels::warp_top();
    const auto& at = panels.left[part].at;
#pragma unroll
    for (int i = 0; i < 4 * kStep / kRun; ++i) {
      const auto run = load_pack<kRun>(Panels::kTurned ? &at[first + i][top + row(0)]
                                                       : &at[top + row(i)][first]);
#pragma unroll
      for (int j = 0; j < kRun; ++j) {
        T& sum = Panels::kTurned ? left[i][j] : left[j][i];
        sum = part == 0 ? static_cast<T>(run.at[j]) : sum + static_cast<T>(run.at[j]);
      }
    }
  }

  T sums_[Panels::kStrips][4][4] = {};
};

// What wmma calls an element type in a fragment and in memory, if this card's tensor cores take it.
template <typename E>
struct TensorType {};
template <>
struct TensorType<Float16> {
  using InFragment = __half;
  using InMemory = __half;
};
#ifdef XLA_OPS_AMPERE
template <>
struct TensorType<BFloat16> {
  using InFragment = __nv_bfloat16;
  using InMemory = __nv_bfloat16;
};
template <>
struct TensorType<Tf32> {
  using InFragment = nvcuda::wmma::precision::tf32;
  using InMemory = float;
};
#endif

template <typename Panels>
class TensorSums {
  using E = typename Panels::Element;
  static constexpr int kSide = 16, kStep = 32 / sizeof(E), kTiles = Panels::kWarpColumns / kSide;
  template <typename Use, typename Order>
  using Fragment =
      nvcuda::wmma::fragment<Use, kSide, kSide, kStep, typename TensorType<E>::InFragment, Order>;
  using LeftOrder =
      std::conditional_t<Panels::kTurned, nvcuda::wmma::col_major, nvcuda::wmma::row_major>;

 public:
  __device__ TensorSums() {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) nvcuda::wmma::fill_fragment(sums_[tile], 0.f);
  }

  __device__ void add(const Panels& panels, int depth, int columns, int parts) {
    const int top = Panels::warp_top();
#pragma unroll 1
    for (int first = 0; first < depth; first += kStep) {
      Fragment<nvcuda::wmma::matrix_a, LeftOrder> left[Panels::kParts];
#pragma unroll
      for (int part = 0; part < Panels::kParts; ++part) {
        load(left[part], panels.left[part], Panels::kTurned ? first : top,
             Panels::kTurned ? top : first);
      }
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        if (tile % 2 == 0 && tile * kSide >= columns) break;
        Fragment<nvcuda::wmma::matrix_b, nvcuda::wmma::row_major> right;
        load(right, panels.right, first, Panels::warp_left() + tile * kSide);
#pragma unroll
        for (int part = 0; part < Panels::kParts; ++part) {
          if (part < parts) nvcuda::wmma::mma_sync(sums_[tile], left[part], right, sums_[tile]);
        }
      }
    }
  }

  __device__ void store(int strip, Strip<E>& to) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      nvcuda::wmma::store_matrix_sync(&to.at[0][half * kSide], sums_[2 * strip + half],
                                      Strip<E>::kPitch, nvcuda::wmma::mem_row_major);
    }
  }

 private:
  template <typename To, typename From>
  __device__ static void load(To& fragment, const From& panel, int row, int column) {
    using InMemory = typename TensorType<E>::InMemory;
    nvcuda::wmma::load_matrix_sync(
        fragment, reinterpret_cast<const InMemory*>(&panel.at[row][column]), From::kPitch);
  }

  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, kSide, kSide, kStep, float> sums_[kTiles];
};

template <typename E>
concept OnTensorCores = requires { typename TensorType<E>::InFragment; };

}  // namespace detail

// For a block of kTileThreads, of whose tile the first `rows` and `columns` are in use.
template <typename Panels>
class Product {
  using E = typename Panels::Element;

 public:
  union Shared {
    Panels panels;
    Strip<E> strips[kTileThreads / kWarpSize];
  };

  __device__ Product(int rows, int columns)
      : rows_(rows), columns_(lesser(columns - Panels::warp_left(), int{Panels::kWarpColumns})) {}

  // fill(panels, done, count, part) writes the `count` steps of depth from `done`, and zeros after
  // them. It may leave out the strips of the right operand that are not in use. That operand is the
  // sum of its parts, and the left one stays for the second. Two second parts are too small to
  // count.
  template <typename Fill>
  __device__ void multiply(int64_t depth, int right_parts, Fill fill) {
    Panels& panels = shared_memory<Shared>().panels;
    for (int64_t done = 0; done < depth; done += Panels::kDepth) {
      const int count = lesser<int64_t>(depth - done, Panels::kDepth);
#pragma unroll 1
      for (int part = 0; part < right_parts; ++part) {
        fill(panels, done, count, part);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
        if (Panels::warp_top() < rows_ && columns_ > 0)
          sums_.add(panels, count, columns_, part == 0 ? Panels::kParts : 1);
        __syncthreads();
      }
    }
  }

  // Each warp calls visit(strip, top, left) for the strips of its rows, with all its lanes.
  template <typename Visit>
  __device__ void for_each_strip(Visit visit) const {
    const int top = Panels::warp_top();
    if (top >= rows_) return;
    Strip<E>& strip = shared_memory<Shared>().strips[warp_index()];
#pragma unroll 1
    for (int left = 0; left < columns_; left += kStripColumns) {
#pragma unroll
      for (int i = 0; i < Panels::kStrips; ++i) {
        if (i * kStripColumns == left) sums_.store(i, strip);
      }
      __syncwarp();
      visit(strip, top, Panels::warp_left() + left);
      __syncwarp();
    }
  }

 private:
  std::conditional_t<detail::OnTensorCores<E>, detail::TensorSums<Panels>, detail::LaneSums<Panels>>
      sums_;
  int rows_, columns_;  // The tile's rows, and this warp's columns.
};

// How a block shares a panel in packs of kWidth: a thread has one in every kDown rows of a column.
template <typename P, int kWidth>
struct PanelWalk {
  static constexpr int kAcross = P::kColumns / kWidth, kDown = kTileThreads / kAcross;
  static_assert(P::kRows % kDown == 0);

  __device__ static int column() { return block_thread() % kAcross * kWidth; }
  __device__ static int first_row() { return block_thread() / kAcross; }
};

#ifdef XLA_OPS_AMPERE
inline constexpr bool kHasBackgroundCopies = true;
#else
inline constexpr bool kHasBackgroundCopies = false;
#endif

// Fills a panel from `rows` by `columns` of a row-major matrix, and with zeros beyond them. The
// copies go on in the background until `multiply` waits for them.
template <typename E, int kRows, int kColumns>
__device__ void fill_panel(Panel<E, kRows, kColumns>& panel, const Stored<E>* from, int64_t stride,
                           int rows, int columns) {
  using S = Stored<E>;
  const auto fill = [&](auto width) {
    constexpr int kWidth = decltype(width)::value;
    using Walk = PanelWalk<Panel<E, kRows, kColumns>, kWidth>;
    const int column = Walk::column();
    if (column / kStripColumns * kStripColumns >= columns) return;
#pragma unroll 4
    for (int i = 0; i < kRows; i += Walk::kDown) {
      const int row = i + Walk::first_row();
      const bool is_inside = row < rows && column < columns;
      const S* source = from + row * stride + column;
      if constexpr (!kHasBackgroundCopies || kWidth == 1 || !std::is_same_v<E, S>)
        store_pack(&panel.at[row][column], load_pack_if<kWidth>(is_inside, source).at);
      else if (is_inside)
        __pipeline_memcpy_async(&panel.at[row][column], source, 16);
      else
        store_pack(&panel.at[row][column], Pack<S, kWidth>{}.at);
    }
  };
  constexpr int kWidth = 16 / sizeof(S);
  if ((stride | columns) % kWidth == 0 && reinterpret_cast<uintptr_t>(from) % 16 == 0)
    fill(std::integral_constant<int, kWidth>());
  else
    fill(std::integral_constant<int, 1>());
}

}  // namespace xla_ops
