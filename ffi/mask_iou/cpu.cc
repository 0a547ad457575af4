// Masks are packed to a bit a pixel. An index has a bit for each word that is not 0, so that two
// masks are compared only where both have pixels.
#include <vector>

#include "mask_iou/problem.h"
#include "nms/ranking.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

constexpr int kBits = 64;

XLA_OPS_INLINE uint64_t pack_word(const uint8_t* pixels) {
#if defined(XLA_OPS_ISA_AVX512)
  const __m512i bytes = _mm512_loadu_si512(pixels);
  return _mm512_test_epi8_mask(bytes, bytes);
#elif defined(__x86_64__)
  uint64_t zeros = 0;
  for (int i = 0; i < kBits; i += kVectorBytes) {
    VectorOf<char, kVectorBytes>::type bytes;
    memcpy(&bytes, pixels + i, kVectorBytes);
    zeros |= uint64_t{uint32_t(XLA_OPS_X86(movemask_epi8)((Vec<long long>)(bytes == 0)))} << i;
  }
  return ~zeros;
#else
  // The order of the bits does not matter.
  constexpr uint64_t kLow = 0x7f7f7f7f7f7f7f7f;
  uint64_t word = 0;
  for (int i = 0; i < 8; ++i) {
    uint64_t bytes;
    memcpy(&bytes, pixels + 8 * i, 8);
    word |= ((((bytes & kLow) + kLow) | bytes) & ~kLow) >> i;
  }
  return word;
#endif
}

struct PackedMask {
  uint64_t* index;
  uint64_t* words;  // Only those under an entry of the index that is not 0 are written.
  int area;
  int begin, end;  // Outside these, the index is 0.

  void pack(const uint8_t* pixels, int64_t count) {
    area = begin = end = 0;
    for (int entry = 0; count > 0; ++entry) {
      uint64_t run[kBits], present = 0;
      const int whole = lesser<int64_t>(count / kBits, kBits);
      for (int i = 0; i < whole; ++i) run[i] = pack_word(pixels + i * kBits);
      std::fill(run + whole, run + kBits, 0);
      if (whole < kBits) {
        uint8_t rest[kBits] = {};
        memcpy(rest, pixels + whole * kBits, count % kBits);
        run[whole] = pack_word(rest);
      }
      for (int i = 0; i < kBits; ++i) present |= uint64_t{run[i] != 0} << i;
      if ((index[entry] = present) != 0) {
        if (area == 0) begin = entry;
        end = entry + 1;
        for (const uint64_t word : run) area += __builtin_popcountll(word);
        memcpy(words + entry * kBits, run, sizeof run);
      }
      if ((count -= kBits * kBits) > 0) pixels += kBits * kBits;
    }
  }

  template <typename T>
  T iou_with(const PackedMask& other) const {
    int overlap = 0;
    for (int entry = greater(begin, other.begin); entry < lesser(end, other.end); ++entry) {
      const uint64_t *a = words + entry * kBits, *b = other.words + entry * kBits;
      uint64_t both = index[entry] & other.index[entry];
      if (__builtin_popcountll(both) > kBits / 2) {
        for (int i = 0; i < kBits; ++i) overlap += __builtin_popcountll(a[i] & b[i]);
        continue;
      }
      for (; both != 0; both &= both - 1)
        overlap += __builtin_popcountll(a[__builtin_ctzll(both)] & b[__builtin_ctzll(both)]);
    }
    return iou_of_counts<T>(overlap, area, other.area);
  }
};

// Some masks of one image. The i-th is that of the number `chosen(i)`.
class PackedMasks {
 public:
  template <typename Chosen>
  PackedMasks(MaskSet set, int64_t image, int count, Chosen chosen, const Threads& threads)
      : entries_(ceil_div(set.pixels, kBits * kBits)),
        memory_(count * entries_ * (kBits + 1)),
        masks_(count) {
    threads.for_nanoseconds(0.05 * count * set.pixels).parallel_for(count, [&](int64_t i) {
      masks_[i].index = memory_.data() + i * entries_;
      masks_[i].words = memory_.data() + (count + i * kBits) * entries_;
      masks_[i].pack(set.data + (image * set.count + chosen(i)) * set.pixels, set.pixels);
    });
  }

  const PackedMask& operator[](int64_t i) const { return masks_[i]; }
  double nanoseconds_a_pair() const { return 5 + 2. * entries_; }

 private:
  int64_t entries_;
  Scratch<uint64_t> memory_;
  std::vector<PackedMask> masks_;
};

// The threads take whole images if there are many, and otherwise share each.
template <typename Body>
void for_each_image(int64_t images, double nanoseconds_each, const Threads& all, Body body) {
  const Threads threads = all.for_nanoseconds(images * nanoseconds_each);
  const bool within = images < 4 * threads.count();
  (within ? Threads{} : threads).parallel_for(images, [&](int64_t image) {
    body(image, within ? threads : Threads{});
  });
}

void fill_overlaps(const MaskIou& problem, int64_t image, const Threads& threads) {
  const int rows = problem.first.count, columns = problem.second.count;
  const bool are_same = problem.first.data == problem.second.data && rows == columns;
  const PackedMasks first(problem.first, image, rows, std::identity{}, threads);
  const PackedMasks others(problem.second, image, are_same ? 0 : columns, std::identity{}, threads);
  const PackedMasks& second = are_same ? first : others;
  threads.for_nanoseconds(first.nanoseconds_a_pair() * rows * columns)
      .parallel_ranges(rows, 4, [&](int64_t begin, int64_t end) {
        for (int column = 0; column < columns; ++column) {
          for (int64_t row = begin; row < end; ++row) {
            problem.iou[(image * rows + row) * columns + column] =
                first[row].iou_with<float>(second[column]);
          }
        }
      });
}

template <typename T>
void suppress(const MaskNms& call, int64_t image, const Threads& threads) {
  const Nms& problem = call.candidates;
  Ranking<T> ranking(problem, image);
  const Candidates<T> ranked = ranking.next(problem.boxes_per_image);
  const int total = ranked.size();
  const PackedMasks masks(
      call.masks, image, total, [&](int64_t i) { return ranked[i].index; }, threads);
  const T threshold = problem.iou_limit<T>(image);
  const auto label = [&](int i) {
    return problem.classes.data
               ? problem.classes.get(image * problem.boxes_per_image + ranked[i].index)
               : 0;
  };
  std::vector<int> kept;
  const auto is_dropped = [&](int i, size_t begin, size_t end) {
    const uint64_t own = label(i);
    for (size_t k = begin; k < end; ++k) {
      const auto [least, most] = std::minmax(masks[i].area, masks[kept[k]].area);
      const bool may_drop =
          label(kept[k]) == own && iou_of_counts<T>(least, least, most) > threshold;
      if (may_drop && masks[i].iou_with<T>(masks[kept[k]]) > threshold) return true;
    }
    return false;
  };
  // A chunk meets the masks kept before it on all threads, and then itself on one.
  constexpr int kChunk = 64;
  for (int64_t first = 0; first < total && std::ssize(kept) < problem.limit; first += kChunk) {
    const int count = lesser<int64_t>(total - first, kChunk);
    const size_t before = kept.size();
    bool dropped[kChunk];
    threads.for_nanoseconds(masks.nanoseconds_a_pair() * count * before)
        .parallel_for(count, [&](int64_t i) { dropped[i] = is_dropped(first + i, 0, before); });
    for (int i = 0; i < count && std::ssize(kept) < problem.limit; ++i) {
      if (!dropped[i] && !is_dropped(first + i, before, kept.size())) kept.push_back(first + i);
    }
  }
  for (int i = 0; i < problem.limit; ++i)
    problem.indices.set(image * problem.limit + i,
                        i < std::ssize(kept) ? ranked[kept[i]].index : -1);
  problem.counts.set(image, kept.size());
}

double nanoseconds_for(MaskSet set, int others) {
  return set.count * (0.05 * set.pixels + others * (5 + 5e-4 * set.pixels));
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const MaskIou& problem, const Threads& threads) {
  if (problem.first.count == 0 || problem.second.count == 0) return;
  const double work =
      nanoseconds_for(problem.first, problem.second.count) + nanoseconds_for(problem.second, 0);
  for_each_image(problem.images, work, threads,
                 [&](int64_t image, const Threads& own) { fill_overlaps(problem, image, own); });
}

template <>
void run_cpu<kIsa>(const MaskNms& problem, const Threads& threads) {
  const double work = nanoseconds_for(problem.masks, problem.masks.count);
  for_each_image(problem.candidates.images, work, threads, [&](int64_t image, const Threads& own) {
    (problem.candidates.in_double ? suppress<double> : suppress<float>)(problem, image, own);
  });
}

}  // namespace xla_ops
