// The forward pass for processors that multiply bfloat16 at twice the rate of float32. A sample is
// not a bfloat16 number, and rounding it would cost accuracy. But sampling is linear: so each tap's
// weights multiply the pixels themselves, exactly, and those products are sampled.
#include "deform_conv2d/multiply_first.h"
#include "deform_conv2d/samples.h"
#include "deform_conv2d/weights.h"

XLA_OPS_BEGIN_ISA

#ifdef XLA_OPS_ISA_AVX512
namespace {

constexpr int kOutputs = kLanes<float>;  // That one work item makes.
constexpr int kTilePixels = 3 * kLanes<float>;
// Products are made for this many cells of a BorderedPlane at once.
constexpr int64_t kBlock = 4 * kGemmRows;

class MultiplyFirst {
 public:
  explicit MultiplyFirst(const DeformProblem& problem)
      : problem_(problem),
        plane_(problem),
        taps_(problem.taps()),
        row_(taps_ * kOutputs),
        depth_(problem.group_channels / 2),
        cell_stride_(padded_stride<float>(problem.channels() / 2)),
        cells_(round_up(plane_.size(), kBlock)),
        vectors_(ceil_div(problem.group_outputs, kOutputs)),
        tiles_(ceil_div(problem.out_pixels(), kTilePixels)),
        images_at_once_(BorderedMaps<float>::images_at_once(problem)),
        weights_(problem.groups * vectors_ * depth_ * row_),
        maps_(images_at_once_ * cells_ * cell_stride_),
        samples_(images_at_once_ * problem.offset_groups * tiles_ * samples_in_a_tile()),
        reach_(images_at_once_ * problem.offset_groups * tiles_) {}

  void run(const Threads& threads) {
    const int64_t vectors = problem_.groups * vectors_;
    for (int64_t batch = 0; batch < problem_.batches; ++batch) {
      threads.parallel_for(vectors, [&](int64_t vector) { pack_weights(batch, vector); });
      for (int64_t done = 0; done < problem_.images; done += images_at_once_) {
        first_image_ = batch * problem_.images + done;
        const int64_t images = lesser(images_at_once_, problem_.images - done);
        threads.parallel_ranges(images * plane_.height, 4, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) pack_row(i / plane_.height, i % plane_.height);
        });
        threads.parallel_ranges(images * tiles_, 8, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) locate(i / tiles_, i % tiles_);
        });
        // Bands repeat the products between them, so there are only enough to occupy the threads.
        const int64_t band = ceil_div(tiles_, ceil_div(threads.count(), images * vectors));
        const int64_t bands = ceil_div(tiles_, band);
        threads.parallel_for(images * bands * vectors, [&](int64_t item) {
          const int64_t begin = item / vectors % bands * band;
          convolve(batch, item / vectors / bands, item % vectors, begin,
                   lesser(begin + band, tiles_));
        });
      }
    }
  }

 private:
  // The cells that a tile reads.
  struct Reach {
    int64_t begin, end;
  };

  // A vector of outputs lies within one group.
  struct Outputs {
    int64_t group, first;
    int count;
  };

  Outputs outputs_of(int64_t vector) const {
    const int64_t group = vector / vectors_, within = vector % vectors_ * kOutputs;
    return {group, group * problem_.group_outputs + within,
            int(lesser<int64_t>(kOutputs, problem_.group_outputs - within))};
  }

  int64_t samples_in_a_tile() const { return sample_count<float>(problem_, kTilePixels); }
  int64_t index_of(int64_t image, int64_t offset_group, int64_t tile) const {
    return (image * problem_.offset_groups + offset_group) * tiles_ + tile;
  }
  Tile tile_of(int64_t image, int64_t tile) const {
    const int64_t first = tile * kTilePixels;
    return {first_image_ + image, first,
            int(lesser<int64_t>(kTilePixels, problem_.out_pixels() - first))};
  }
  // Where samples that are not near the map are put.
  int64_t far_cell() const { return plane_.at(plane_.height, -1); }

  // As [pair of channels, tap, output].
  void pack_weights(int64_t batch, int64_t vector) const {
    const Outputs outputs = outputs_of(vector);
    const int64_t each = problem_.group_channels * taps_;
    const Scratch<float> wide(each * kOutputs);
    if (outputs.count < kOutputs) std::fill_n(wide.data(), each * kOutputs, 0.f);
    const auto* weights = static_cast<const BFloat16*>(problem_.operands.weight.data);
    transpose_matrix(weights + (batch * problem_.outputs() + outputs.first) * each, each,
                     wide.data(), kOutputs, outputs.count, each);
    for (int64_t k = 0; k < depth_; ++k) {
      for (int64_t j = 0; j < row_; j += kOutputs) {
        const float* even = &wide[2 * k * row_ + j];
        store(&weights_[(vector * depth_ + k) * row_ + j],
              (Vec<BFloat16Pair>)load(even) >> 16 | (Vec<BFloat16Pair>)load(even + row_));
      }
    }
  }

  void pack_row(int64_t image, int y) const {
    const int64_t channels = problem_.channels(), width = plane_.width, pixels = problem_.pixels();
    const auto cell = [&](int64_t i) { return &maps_[(image * cells_ + i) * cell_stride_]; };
    std::fill(cell(y == 0 ? 0 : plane_.at(y, -1)), cell(plane_.at(y, 0)), 0);
    if (y + 1 == plane_.height) std::fill(cell(far_cell()), cell(cells_), 0);
    const auto* from = static_cast<const BFloat16*>(problem_.operands.input.data) +
                       (first_image_ + image) * channels * pixels;
    BFloat16Pair* const to = cell(plane_.at(y, 0));
    if (problem_.channels_last) {
      for (int64_t x = 0; x < width; ++x)
        memcpy(to + x * cell_stride_, from + (y * width + x) * channels, 2 * channels);
      return;
    }
    const Scratch<float> wide(width * kMaxSliceWidth);
    for (int64_t c = 0; c < channels; c += kMaxSliceWidth) {
      const int64_t count = lesser<int64_t>(kMaxSliceWidth, channels - c);
      transpose_matrix(from + c * pixels + y * width, pixels, wide.data(), count, count, width);
      for (int64_t x = 0; x < width; ++x)
        convert(&wide[x * count], reinterpret_cast<BFloat16*>(to + x * cell_stride_) + c, count);
    }
  }

  void locate(int64_t image, int64_t number) const {
    const Tile tile = tile_of(image, number);
    const TileOffsets<float> offsets(problem_, tile);
    const int32_t far = far_cell();
    for (int group = 0; group < problem_.offset_groups; ++group) {
      Samples<float>* samples = &samples_[index_of(image, group, number) * samples_in_a_tile()];
      offsets.locate(group, samples);
      Ints<float> least = splat(far), most{};
      for (int first = 0; first < tile.size; first += kLanes<float>) {
        for (int64_t tap = 0; tap < taps_; ++tap, ++samples) {
          if (first + kLanes<float> > tile.size)
            std::fill(samples->cell + tile.size - first, std::end(samples->cell), far);
          const Ints<float> cells = load(samples->cell);
          least = lane_min(least, cells);
          most = cells < far ? lane_max(most, cells) : most;
        }
      }
      reach_[index_of(image, group, number)] = {-largest_lane(-least),
                                                largest_lane(most) + int64_t{plane_.pitch} + 2};
    }
  }

  // The products are made just ahead of the tile that first reads them, in a ring that holds them
  // until the last has. With modest offsets, that stays in the cache.
  void convolve(int64_t batch, int64_t image, int64_t vector, int64_t begin, int64_t end) const {
    const Outputs outputs = outputs_of(vector);
    const int64_t index =
        index_of(image, outputs.group * problem_.offset_groups / problem_.groups, 0);
    int64_t made = cells_, furthest = 0, held = 0;
    for (int64_t t = begin; t < end; ++t) {
      made = lesser(made, reach_[index + t].begin / kBlock * kBlock);
      furthest = greater(furthest, round_up(reach_[index + t].end, kBlock));
      held = greater(held, furthest - reach_[index + t].begin);
    }
    // A cell of zeros follows the ring.
    const int64_t ring_cells = round_up(held + 1, kBlock);
    const Scratch<float> ring((ring_cells + 1) * row_);
    std::fill_n(&ring[ring_cells * row_], row_, 0.f);

    alignas(kVectorBytes) float sums[kTilePixels][kOutputs] = {};
    for (int o = 0; problem_.has_bias && o < outputs.count; ++o) {
      sums[0][o] = problem_.operands.bias.floats().get<float>(batch * problem_.outputs() +
                                                              outputs.first + o);
    }
    const Vec<float> bias = load(sums[0]);
    for (int64_t t = begin; t < end; ++t) {
      for (; made < reach_[index + t].end; made += kBlock)
        multiply(image, made, vector, &ring[made % ring_cells * row_]);
      const Tile tile = tile_of(image, t);
      const Samples<float>* samples = &samples_[(index + t) * samples_in_a_tile()];
      for (int i = 0; i < tile.size; i += kLanes<float>, samples += taps_)
        add_up(samples, ring.data(), ring_cells, made / ring_cells * ring_cells, bias, sums[i]);
      write(tile, outputs, sums[0]);
    }
  }

  // Sets the sums of a vector of pixels. Cell `lap` is at the ring's start, and earlier ones at its
  // end.
  void add_up(const Samples<float>* samples, const float* ring, int32_t ring_cells, int32_t lap,
              Vec<float> bias, float* to) const {
    Vec<float> sums[kLanes<float>];
    XLA_OPS_UNROLL
    for (Vec<float>& sum : sums) sum = bias;
    for (int64_t tap = 0; tap < taps_; ++tap, ++samples, ring += kOutputs) {
      const Ints<float> cells = load(samples->cell);
      alignas(kVectorBytes) int32_t places[4][kLanes<float>];
      for (int k = 0; k < 4; ++k) {
        Ints<float> place = cells + (k / 2 * plane_.pitch + k % 2 - lap);
        place = place < 0 ? place + ring_cells : place;
        store(places[k], (cells < int32_t(far_cell()) ? place : ring_cells) * int32_t(row_));
      }
      for (int k = 0; k < 4; ++k) {
        XLA_OPS_UNROLL
        for (int i = 0; i < kLanes<float>; ++i)
          sums[i] = mul_add(splat(samples->weights[k][i]), load(ring + places[k][i]), sums[i]);
      }
    }
    XLA_OPS_UNROLL
    for (int i = 0; i < kLanes<float>; ++i) store(to + i * kOutputs, sums[i]);
  }

  // Three taps at a time have enough sums to hide the instruction's latency.
  void multiply(int64_t image, int64_t cell, int64_t vector, float* products) const {
    const BFloat16Pair* pixels =
        &maps_[(image * cells_ + cell) * cell_stride_ + vector / vectors_ * depth_];
    for (int64_t j = 0; j < row_; j += 3 * kOutputs) {
      const auto weights =
          RightOperand<BFloat16Pair>::row_major(&weights_[vector * depth_ * row_ + j], row_);
      gemm<float, BFloat16Pair>(kBlock, lesser<int64_t>(3 * kOutputs, row_ - j), depth_,
                                {pixels, cell_stride_, 1}, weights, products + j, row_, false);
    }
  }

  void write(Tile tile, Outputs outputs, const float* sums) const {
    const int64_t all = problem_.outputs(), pixels = problem_.out_pixels();
    BFloat16* const to = static_cast<BFloat16*>(problem_.output.data) + tile.image * all * pixels;
    if (!problem_.channels_last) {
      return transpose_matrix(sums, kOutputs, to + outputs.first * pixels + tile.first, pixels,
                              tile.size, outputs.count);
    }
    for (int i = 0; i < tile.size; ++i)
      convert(sums + i * kOutputs, to + (tile.first + i) * all + outputs.first, outputs.count);
  }

  const DeformProblem& problem_;
  BorderedPlane plane_;
  int64_t taps_, row_, depth_, cell_stride_, cells_, vectors_, tiles_, images_at_once_;
  int64_t first_image_ = 0;
  Scratch<BFloat16Pair> weights_, maps_;
  Scratch<Samples<float>> samples_;
  Scratch<Reach> reach_;
};

}  // namespace

bool try_multiplying_first(const DeformProblem& problem, const Threads& threads) {
  if (problem.operands.input.dtype != DType::kBF16 ||
      problem.operands.weight.dtype != DType::kBF16 || !has_fast_bfloat16() ||
      problem.group_channels % 2 != 0 || problem.groups % problem.offset_groups != 0) {
    return false;
  }
  // In cycles, for a tap and a vector of outputs.
  const double channels = problem.group_channels, results = problem.out_pixels();
  const double cells = round_up(BorderedPlane(problem).size(), kBlock);
  if ((cells + kBlock + 1) * problem.taps() * kOutputs > INT32_MAX)
    return false;  // Places in the ring.
  if (cells * channels * (problem.taps() < 2 ? 0.4 : 0.26) + 10 * results >
      0.55 * channels * results)
    return false;
  MultiplyFirst(problem).run(threads_worth_waking(threads, problem));
  return true;
}
#else
bool try_multiplying_first(const DeformProblem&, const Threads&) { return false; }
#endif

XLA_OPS_END_ISA
