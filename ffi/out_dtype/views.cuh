// Each integer product as matrices: dense rows of a left operand, times columns of a right one
// that a cursor walks down.
#pragma once

#include "out_dtype/problem.h"
#include "runtime/device.cuh"

namespace xla_ops {

struct Matrices {
  int64_t count, columns;
  int rows, depth;
  Integers left, right;
  const void* bias;
  void* result;
  int64_t row_stride;  // Of the result.
};

struct MatmulView : Matrices {
  bool transposed;

  explicit MatmulView(const IntMatmul& p)
      : Matrices{p.batches, p.columns, p.rows,   p.depth,  p.input,
                 p.weight,  p.bias,    p.result, p.columns},
        transposed(p.transposed) {}

  struct Cursor {
    int64_t at;

    __device__ Cursor(const MatmulView& v, int64_t matrix, int64_t column, int k)
        : at(matrix * v.columns * v.depth +
             (v.transposed ? column * v.depth + k : k * v.columns + column)) {}

    // The index of an element in the right operand.
    __device__ int64_t next(const MatmulView& v) {
      const int64_t index = at;
      at += v.transposed ? 1 : v.columns;
      return index;
    }
  };

  __host__ __device__ bool has_dense_columns() const { return transposed; }
  __device__ int64_t result_index(int64_t matrix, int64_t column) const {
    return matrix * rows * columns + column;
  }
  __device__ int64_t bias_index(int64_t matrix, int, int64_t column) const {
    return matrix * columns + column;
  }
};

// A matrix for each group, whose columns are the output pixels of all images.
struct ConvolutionView : Matrices {
  IntConvolution p;

  explicit ConvolutionView(const IntConvolution& p)
      : Matrices{p.batches * p.groups,
                 int64_t{p.images} * p.out_pixels(),
                 p.group_outputs,
                 p.depth(),
                 p.weight,
                 p.input,
                 p.bias,
                 p.result,
                 p.out_pixels()},
        p(p) {}

  class Cursor {
   public:
    __device__ Cursor(const ConvolutionView& v, int64_t matrix, int64_t column, int k) {
      const IntConvolution& p = v.p;
      const int64_t image = column / p.out_pixels();
      Digits<unsigned> pixel{static_cast<unsigned>(column - image * p.out_pixels())};
      x_ = pixel.next(p.x.out_extent), y_ = pixel.next(p.y.out_extent), z_ = pixel.rest;
      Digits<unsigned> tap{static_cast<unsigned>(k)};
      tap_x_ = tap.next(p.x.kernel), tap_y_ = tap.next(p.y.kernel), tap_z_ = tap.next(p.z.kernel);
      plane_ = (v.image_group(matrix, image) * p.group_channels + tap.rest) * p.pixels();
      find_line(p);
    }

    // Negative for padding.
    __device__ int64_t next(const ConvolutionView& v) {
      const IntConvolution& p = v.p;
      const int x = p.x.source(x_, tap_x_, p.transposed);
      const int64_t index = (x | line_) < 0 ? -1 : plane_ + (line_ + x);
      if (++tap_x_ == p.x.kernel) {
        tap_x_ = 0;
        if (++tap_y_ == p.y.kernel) tap_y_ = 0, ++tap_z_;
        if (tap_z_ == p.z.kernel) tap_z_ = 0, plane_ += p.pixels();
        find_line(p);
      }
      return index;
    }

   private:
    __device__ void find_line(const IntConvolution& p) {
      const int z = p.z.source(z_, tap_z_, p.transposed), y = p.y.source(y_, tap_y_, p.transposed);
      line_ = (z | y) < 0 ? -1 : (z * p.y.extent + y) * p.x.extent;
    }

    int64_t plane_;
    int line_, z_, y_, x_, tap_z_, tap_y_, tap_x_;
  };

  __host__ __device__ static constexpr bool has_dense_columns() { return false; }
  __device__ int64_t result_index(int64_t matrix, int64_t column) const {
    return image_group(matrix, column / row_stride) * rows * row_stride + column % row_stride;
  }
  __device__ int64_t bias_index(int64_t matrix, int row, int64_t) const {
    return matrix * rows + row;
  }
  // The place of an image's group among those of all images.
  __device__ int64_t image_group(int64_t matrix, int64_t image) const {
    return (matrix / p.groups * p.images + image) * p.groups + matrix % p.groups;
  }
};

}  // namespace xla_ops
