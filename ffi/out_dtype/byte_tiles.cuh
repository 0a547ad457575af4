// Products with an int32 result, on tensor cores, which multiply signed bytes.
//
// A wider operand is taken a byte at a time, in one pass over the depth for each pair of bytes
// that reaches the low 32 bits. An unsigned byte is stored less 128, and the sums of the other
// operand make up for that.
#pragma once

#include <mma.h>

#include "out_dtype/views.cuh"

namespace xla_ops::byte_tiles {

namespace wmma = nvcuda::wmma;

inline constexpr int kThreads = 256, kSide = 128, kDepth = 64;
// A warp has kDown by kAcross fragments. A thread loads a Run of each operand at each step.
inline constexpr int kFragment = 16, kDown = 2, kAcross = 4, kRunBytes = 32;

using Piece = Pack<uint32_t, kFragment / 4>;

// Each fragment is 256 contiguous bytes.
struct alignas(32) Panel {
  Piece at[kDepth / kFragment][kSide];
};

struct alignas(32) SumStrip {
  static constexpr int kPitch = kAcross * kFragment + 8;
  int at[kFragment][kPitch];
};

struct Shared {
  union {
    Panel panels[2];
    SumStrip strips[kThreads / kWarpSize];
  };
  // For each operand, each of its lines, and the two threads that load that line.
  uint32_t terms[2][kSide][2];
};

// One byte of each element of an operand.
struct Bytes {
  const uint8_t* data;
  int step;
  bool is_unsigned;

  __host__ __device__ static int count(DType dtype) {
    return dtype == DType::kS64 ? 8 : dtype == DType::kS32 ? 4 : dtype == DType::kS16 ? 2 : 1;
  }

  __device__ Bytes(Integers operand, int byte)
      : data(static_cast<const uint8_t*>(operand.data) + byte),
        step(count(operand.dtype)),
        is_unsigned(operand.dtype == DType::kU8 || byte + 1 < step) {}

  __device__ int offset() const { return is_unsigned ? 128 : 0; }
};

struct Run {
  Piece pieces[2];

  // The elements that next() names, or 0 where it is negative, and zeros after `count` of them.
  template <typename Next>
  __device__ void gather(const Bytes& bytes, int count, Next next) {
#pragma unroll
    for (int i = 0; i < kRunBytes; ++i) {
      const int64_t index = i < count ? next() : -1;
      const uint32_t byte = index < 0 ? 0 : bytes.data[index * bytes.step];
      uint32_t& word = pieces[i / 16].at[i / 4 % 4];
      word = i % 4 == 0 ? byte : word | byte << i % 4 * 8;
    }
  }

  __device__ void load(const Bytes& bytes, int64_t first, int count) {
    pieces[0] = pieces[1] = {};
    if (count <= 0) return;  // As most rows of a tile are in a decoding step.
    if (count < kRunBytes || bytes.step > 1 ||
        (reinterpret_cast<uintptr_t>(bytes.data) + first) % sizeof(Piece) != 0) {
      return gather(bytes, count, [&] { return first++; });
    }
    const Piece* from = reinterpret_cast<const Piece*>(bytes.data + first);
    pieces[0] = from[0], pieces[1] = from[1];
  }

  // Returns the sum of the bytes as they are stored.
  __device__ int store(const Bytes& bytes, Panel& panel, int line, int half) const {
    int sum = 0;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      Piece piece = pieces[i];
#pragma unroll
      for (uint32_t& word : piece.at) {
        word ^= bytes.is_unsigned ? 0x80808080 : 0;
        sum = __dp4a(static_cast<int>(word), 0x01010101, sum);
      }
      panel.at[2 * half + i][line] = piece;
    }
    return sum;
  }
};

class WarpSums {
 public:
  __device__ static int top() { return warp_index() / 2 * kDown * kFragment; }
  __device__ static int left() { return warp_index() % 2 * kAcross * kFragment; }

  __device__ WarpSums() {
#pragma unroll
    for (auto& sums : sums_) wmma::fill_fragment(sums, 0);
  }

  __device__ void add(const Panel (&panels)[2]) {
#pragma unroll 1
    for (int step = 0; step < kDepth / kFragment; ++step) {
      Fragment<wmma::matrix_a, wmma::row_major> rows[kDown];
#pragma unroll
      for (int i = 0; i < kDown; ++i) load(rows[i], panels[0].at[step][top() + i * kFragment]);
#pragma unroll
      for (int j = 0; j < kAcross; ++j) {
        Fragment<wmma::matrix_b, wmma::col_major> columns;
        load(columns, panels[1].at[step][left() + j * kFragment]);
#pragma unroll
        for (int i = 0; i < kDown; ++i)
          wmma::mma_sync(sums_[i * kAcross + j], rows[i], columns, sums_[i * kAcross + j]);
      }
    }
  }

  __device__ void shift_by_a_byte() {
#pragma unroll
    for (auto& sums : sums_) {
#pragma unroll
      for (int i = 0; i < sums.num_elements; ++i) sums.x[i] = static_cast<uint32_t>(sums.x[i]) << 8;
    }
  }

  __device__ void store(int down, SumStrip& to) const {
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      wmma::store_matrix_sync(&to.at[0][j * kFragment], sums_[down * kAcross + j], SumStrip::kPitch,
                              wmma::mem_row_major);
    }
  }

 private:
  template <typename Use, typename Order>
  using Fragment = wmma::fragment<Use, kFragment, kFragment, kFragment, signed char, Order>;

  template <typename To>
  __device__ static void load(To& fragment, const Piece& first) {
    wmma::load_matrix_sync(fragment, reinterpret_cast<const signed char*>(&first), kFragment);
  }

  wmma::fragment<wmma::accumulator, kFragment, kFragment, kFragment, int> sums_[kDown * kAcross];
};

}  // namespace xla_ops::byte_tiles
