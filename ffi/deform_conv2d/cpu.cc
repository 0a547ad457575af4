// The forward pass. A tile's samples are gathered one slice at a time and multiplied at once, so
// the columns never leave the cache.
#include "deform_conv2d/few_pixels.h"
#include "deform_conv2d/multiply_first.h"
#include "deform_conv2d/samples.h"
#include "deform_conv2d/weights.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

template <typename T>
class Forward {
 public:
  explicit Forward(const DeformProblem& problem)
      : problem_(problem),
        slices_(slices_of<T>(problem)),
        images_at_once_(BorderedMaps<T>::images_at_once(problem)),
        maps_(problem, slices_, images_at_once_),
        weights_(problem, slices_, false),
        bias_(problem.outputs()) {}

  void run(const Threads& threads) {
    for (int64_t batch = 0; batch < problem_.batches; ++batch) {
      weights_.pack(batch, threads);
      for (int o = 0; o < problem_.outputs(); ++o) {
        const AnyFloats bias = problem_.operands.bias.floats();
        bias_[o] = problem_.has_bias ? bias.get<T>(batch * problem_.outputs() + o) : 0;
      }
      for (int64_t done = 0; done < problem_.images; done += images_at_once_) {
        const int64_t first = batch * problem_.images + done;
        const int64_t images = lesser(images_at_once_, problem_.images - done);
        maps_.fill_from(problem_.operands.input, first, images, threads);
        const Tiling tiles(problem_, first, images, tile_size(images, threads));
        threads.parallel_for(tiles.count(), [&](int64_t i) { convolve(tiles[i]); });
      }
    }
  }

 private:
  // Large, so that a panel of weights is used often once it is fetched, but within L2.
  int64_t tile_size(int64_t images, const Threads& threads) const {
    const int64_t per_pixel = Columns<T>::stride_for(problem_.taps(), kMaxSliceWidth) +
                              problem_.outputs() + 3 * TileOffsets<T>::mask_channels(problem_);
    const int64_t shared_out = images * problem_.out_pixels() / (4 * threads.count());
    const int64_t fitting = (256 << 10) / (per_pixel * sizeof(T));
    return std::clamp<int64_t>(lesser(fitting, shared_out), 2 * kGemmRows, 4 * kGemmRows);
  }

  void convolve(Tile tile) const {
    const int64_t outputs = problem_.outputs(), stride = padded_stride<T>(outputs);
    const Scratch<T> sums(tile.size * stride);
    const Scratch<T> gathered(tile.size * Columns<T>::stride_for(problem_.taps(), kMaxSliceWidth));
    const Scratch<Samples<T>> samples(sample_count<T>(problem_, tile.size));
    const TileOffsets<T> offsets(problem_, tile);
    for (int i = 0; i < tile.size; ++i) convert(bias_.data(), &sums[i * stride], outputs);

    for (size_t i = 0; i < slices_.size(); ++i) {
      const Slice& slice = slices_[i];
      if (i == 0 || slice.offset_group != slices_[i - 1].offset_group) {
        offsets.locate(slice.offset_group, samples.data());
      }
      const Columns<T> columns(problem_, samples.data(), tile, slice);
      columns.gather(maps_.of(tile.image, slice), gathered.data());
      weights_.multiply(i, tile.size, gathered.data(), columns.stride(),
                        &sums[slice.group * problem_.group_outputs], stride);
    }
    TileMatrix<T>{problem_, tile, outputs, Order::kPixelMajor, sums.data(), stride}.write(
        problem_.output);
  }

  const DeformProblem& problem_;
  std::vector<Slice> slices_;
  int64_t images_at_once_;
  BorderedMaps<T> maps_;
  PackedWeights<T> weights_;
  Scratch<T> bias_;
};

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const DeformConv& problem, const Threads& threads) {
  if (problem.batches == 0 || problem.images == 0 || problem.outputs() == 0) return;
  if (has_few_pixels(problem)) return convolve_few_pixels(problem, threads);
  if (try_multiplying_first(problem, threads)) return;
  with_compute_type(problem.output.dtype, [&]<typename T>() {
    Forward<T>(problem).run(threads_worth_waking(threads, problem));
  });
}

}  // namespace xla_ops
