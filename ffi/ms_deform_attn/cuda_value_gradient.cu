// The repeatable gradient of the value. Each head's samples are sorted by their cell: the four
// pixels that they read. A pixel then adds up the samples of its four cells, in that order.
#include "ms_deform_attn/samples.cuh"
#include "runtime/sort.cuh"

namespace xla_ops {
namespace attention_cuda_value_gradient {

using attention_cuda::Levels;

// A level has (H + 1) (W + 1) cells, which is at most 2 H W + 2. `y` and `x` are from -1 up.
__device__ inline int cell_number(Level level, int number, int y, int x) {
  return 2 * (level.start + number) + (y + 1) * (level.width + 1) + x + 1;
}

template <typename T>
struct alignas(16) Term {
  T y_fraction, x_fraction, weight;
  int query;
};

// A segment is one head of one image. xla_ops/_ops/ms_deform_attn sizes the workspace by this.
template <typename T>
struct Plan {
  int samples, cells;  // In a segment. A sample that is off the map has the cell after the last.
  Term<T>* terms;      // [segments, samples], sorted.
  int* starts;         // [segments, cells + 1]: each cell's first term.
};

// Gives each thread one of a segment's items, which may be past its end.
struct Item {
  int number, head;
  int64_t image, segment;

  __device__ Item(const AttentionProblem& problem, int count, int lanes = 1) {
    const int each = blockDim.x / lanes;
    Digits<unsigned> block{blockIdx.x};
    number = each * block.next((count + each - 1) / each) + block_thread() / lanes;
    segment = block.rest, head = block.next(problem.heads), image = block.rest;
  }

  static Grid grid(const AttentionProblem& problem, int count, int lanes = 1) {
    return {problem.images * problem.heads * ceil_div(count, 256 / lanes), 256};
  }
};

// One of a segment's.
template <typename T>
struct Located {
  int query, level;
  int64_t index;
  AttentionSample<T> sample;

  __device__ Located(const AttentionProblem& problem, const Item& item, int number)
      : query(number / problem.samples()),
        level((number - query * problem.samples()) / problem.points),
        index(((item.image * problem.queries + query) * problem.heads + item.head - query) *
                  problem.samples() +
              number),
        sample(Levels(problem, item.image)
                   .sample<T>(index, query, number - query * problem.samples(), level)) {}
};

template <typename T>
__global__ void find_cells(const __grid_constant__ AttentionProblem problem, Plan<T> plan,
                           Keyed* entries) {
  const Item item(problem, plan.samples);
  if (item.number >= plan.samples) return;
  const Located<T> found(problem, item, item.number);
  const BilinearCell<T> cell = found.sample.cell;
  const unsigned key =
      cell.near_map ? cell_number(found.sample.level, found.level, cell.y, cell.x) : plan.cells;
  entries[item.segment * plan.samples + item.number] = {key, item.number};
}

template <typename T>
__global__ void write_terms(const __grid_constant__ AttentionProblem problem, Plan<T> plan,
                            const Keyed* sorted) {
  const Item item(problem, plan.samples);
  if (item.number >= plan.samples) return;
  const int64_t place = item.segment * plan.samples + item.number;
  const Located<T> found(problem, item, sorted[place].value);
  plan.terms[place] = {found.sample.cell.y_fraction, found.sample.cell.x_fraction,
                       problem.operands.weights.floats().get<T>(found.index), found.query};
}

template <typename T>
__global__ void find_starts(const __grid_constant__ AttentionProblem problem, Plan<T> plan,
                            const Keyed* sorted) {
  const Item item(problem, plan.cells + 1);
  if (item.number > plan.cells) return;
  sorted += item.segment * plan.samples;
  plan.starts[item.segment * (plan.cells + 1) + item.number] =
      count_leading(plan.samples, [&](int i) { return int(sorted[i].key) < item.number; });
}

template <typename S, int kPack>
__global__ void __launch_bounds__(256, 2)
    add_terms(const __grid_constant__ AttentionBackward problem, Plan<Compute<S>> plan, int lanes) {
  using T = Compute<S>;
  const Item pixel(problem, problem.pixels, lanes);
  if (pixel.number >= problem.pixels) return;
  const Levels levels(problem, pixel.image);
  Level level{};
  int number = -1;
  while (levels.is_sound && pixel.number >= level.start + level.height * level.width)
    level = levels.after(level, ++number);
  const int within = pixel.number - level.start, y = levels.is_sound ? within / level.width : 0;
  const int* starts = plan.starts + pixel.segment * (plan.cells + 1);
  // With unsound levels all cells are empty, so any will do.
  if (levels.is_sound) starts += cell_number(level, number, y - 1, within - y * level.width - 1);
  const Term<T>* terms = plan.terms + pixel.segment * plan.samples;
  const int64_t head = int64_t{pixel.head} * problem.depth, channels = problem.channels();
  const S* grad = static_cast<const S*>(problem.output) + pixel.image * problem.queries * channels;
  S* gradient = static_cast<S*>(problem.gradients.value.data) +
                (pixel.image * problem.pixels + pixel.number) * channels;
  for (int64_t channel = head + (block_thread() & (lanes - 1)) * kPack;
       channel < head + problem.depth; channel += lanes * kPack) {
    T sums[kPack] = {};
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int* cells = starts + row * (level.width + 1);
      const int middle = cells[1], end = cells[2];
#pragma unroll 2
      for (int i = cells[0]; i < end; ++i) {
        const Term<T> term = terms[i];
        const T factor = (row == 0 ? term.y_fraction : 1 - term.y_fraction) *
                         (i < middle ? term.x_fraction : 1 - term.x_fraction) * term.weight;
        const auto pull = load_pack<kPack>(grad + channel + term.query * channels);
#pragma unroll
        for (int c = 0; c < kPack; ++c) sums[c] += factor * static_cast<T>(pull.at[c]);
      }
    }
    store_pack(gradient + channel, sums);
  }
}

template <typename T>
bool gather(const AttentionBackward& backward, Stream stream) {
  const AttentionProblem& problem = backward;
  const int64_t segments = problem.images * problem.heads;
  const int64_t samples = int64_t{problem.queries} * problem.samples();
  const int64_t cells = 2 * (int64_t{problem.pixels} + problem.level_count);
  Arena arena(problem.workspace);
  if (greater(samples, cells) > 1 << 30) return false;
  const int64_t each = samples * (sizeof(Keyed) + sizeof(Term<T>)) + (cells + 1) * sizeof(int);
  if (!arena.has_room(segments * each + sorting_bytes(segments, samples), 5)) return false;

  const Plan<T> plan{int(samples), int(cells), arena.take<Term<T>>(segments * samples),
                     arena.take<int>(segments * (cells + 1))};
  Keyed* entries = arena.take<Keyed>(segments * samples);
  launch(find_cells<T>, Item::grid(problem, samples), stream, problem, plan, entries);
  const Keyed* sorted = sort_by_key(entries, segments, samples, cells, arena, stream);
  launch(write_terms<T>, Item::grid(problem, samples), stream, problem, plan, sorted);
  launch(find_starts<T>, Item::grid(problem, cells + 1), stream, problem, plan, sorted);
  const void* gradient = backward.gradients.value.data;
  attention_cuda::with_packs(problem, gradient, [&]<typename S, int kPack>(int lanes) {
    if constexpr (std::is_same_v<Compute<S>, T>) {
      launch(add_terms<S, kPack>, Item::grid(problem, problem.pixels, lanes), stream, backward,
             plan, lanes);
    }
  });
  return true;
}

}  // namespace attention_cuda_value_gradient

bool attention_cuda::gather_value_gradient(const AttentionBackward& problem, Stream stream) {
  using attention_cuda_value_gradient::gather;
  return (problem.operands.value.dtype == DType::kF64 ? gather<double> : gather<float>)(problem,
                                                                                        stream);
}

}  // namespace xla_ops
