// Each step of a search depends on the one before, so one block takes a problem. A thread keeps its
// own tasks and proposes the nearest of them. problem.h has the method.
#include "linear_sum_assignment/problem.h"
#include "runtime/block.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace assignment_cuda {

constexpr int kMostThreads = 1024;
// In a key, it puts a task that has an owner after the free ones.
constexpr int kOwned = 1 << 30;
using Nearest = Ranked<uint64_t>;

// Integers in the order of the distances, none of which is NaN.
__device__ inline uint64_t key_of(double distance) {
  const uint64_t bits = bits_as<uint64_t>(distance + 0.0);
  return bits >> 63 ? ~bits : bits | uint64_t{1} << 63;
}
__device__ inline double distance_of(uint64_t key) {
  return bits_as<double>(key >> 63 ? key ^ uint64_t{1} << 63 : ~key);
}

// What is known of each task.
struct State {
  static constexpr int kBytesEach = 32;

  double *price, *distance;
  int *owner, *before;  // `before` is the task through whose owner it was reached, or -1.
  int* partner;         // At the end: the column of the row with this index.
  int* is_closed;

  __device__ State(double* memory, int64_t count)
      : price(memory),
        distance(price + count),
        owner(reinterpret_cast<int*>(distance + count)),
        before(owner + count),
        partner(before + count),
        is_closed(partner + count) {}
};

struct Shared {
  static constexpr int kMostTasks = 1024;

  LeastOfWarps<uint64_t> nearest;
  int counts[2];
  double state[kMostTasks * State::kBytesEach / sizeof(double)];
};

struct Side {
  const uint8_t* valid;
  int size;
  int64_t step;  // In the costs.

  __device__ bool has(int i) const { return valid == nullptr || valid[i]; }
};

struct Search {
  const Assignment& problem;
  Side agents, tasks;
  int64_t first;
  State state;
  int round = 0;

  __device__ double slack(int agent, int task) const {
    return problem.cost_at(first + agent * agents.step + task * tasks.step) - state.price[task];
  }

  // False if the agent can neither get a task nor leave.
  __device__ bool add(int root) {
    constexpr double kFar = kInfinity<double>;
    double base = 0, leaving = problem.cost_limit, last;
    int task = -1, leaver = -1;
    for (int agent = root;;) {
      Ranked<double> mine{kFar, 0};
      for (int i = block_thread(); i < tasks.size; i += blockDim.x) {
        if (!tasks.has(i)) continue;
        if (task < 0 || i == task) state.is_closed[i] = i == task;
        if (state.is_closed[i]) continue;
        const double offered = base + slack(agent, i), known = task < 0 ? kFar : state.distance[i];
        const double distance = state.distance[i] = lesser(known, offered);
        if (offered < known) state.before[i] = task;
        mine.consider({distance, state.owner[i] < 0 ? i : i + kOwned});
      }
      const Nearest nearest = least_of_block(Nearest{key_of(mine.key), mine.index},
                                             shared_memory<Shared>().nearest, round++);
      const double distance = distance_of(nearest.key);
      last = lesser(distance, leaving);
      if (!(last < kFar)) return false;
      task = leaving < distance ? leaver : nearest.index % kOwned;
      if (leaving < distance || nearest.index < kOwned) break;
      agent = state.owner[task], base = last - slack(agent, task);
      if (base + problem.cost_limit < leaving) leaving = base + problem.cost_limit, leaver = task;
    }
    for (int i = block_thread(); i < tasks.size; i += blockDim.x) {
      if (tasks.has(i) && state.is_closed[i]) state.price[i] += state.distance[i] - last;
    }
    for (; block_thread() == 0 && task >= 0; task = state.before[task])
      state.owner[task] = state.before[task] < 0 ? root : state.owner[state.before[task]];
    __syncthreads();
    return true;
  }
};

// The pairs in the order of their rows, by the first warp. Gives their count.
__device__ inline int write_pairs(const Assignment& problem, const State& state) {
  int count = 0;
  for (int row = lane_index(); row - lane_index() < problem.rows; row += kWarpSize) {
    const int column = row < problem.rows ? state.partner[row] : -1;
    const unsigned matched = __ballot_sync(kAllLanes, column >= 0);
    const int64_t at = int64_t{blockIdx.x} * problem.pairs() + count +
                       __popc(matched & ((1u << lane_index()) - 1));
    if (column >= 0) problem.matched_rows.set(at, row), problem.matched_columns.set(at, column);
    count += __popc(matched);
  }
  return count;
}

__global__ void __launch_bounds__(kMostThreads, 1)
    assign(const __grid_constant__ Assignment problem, double* states) {
  const int64_t which = blockIdx.x, entries = int64_t{problem.rows} * problem.columns;
  const auto side = [&](const uint8_t* valid, int size, int64_t step) {
    return Side{valid ? valid + which * size : nullptr, size, step};
  };
  const Side rows = side(problem.valid_rows, problem.rows, problem.columns);
  const Side columns = side(problem.valid_columns, problem.columns, 1);
  const int longer = greater(rows.size, columns.size);
  const State state(longer <= Shared::kMostTasks
                        ? shared_memory<Shared>().state
                        : states + which * longer * State::kBytesEach / sizeof(double),
                    longer);
  int* counts = shared_memory<Shared>().counts;
  if (block_thread() < 2) counts[block_thread()] = 0;
  __syncthreads();
  int row_count = 0, column_count = 0;
  for (int i = block_thread(); i < longer; i += blockDim.x) {
    state.price[i] = 0, state.owner[i] = state.partner[i] = -1;
    row_count += i < rows.size && rows.has(i), column_count += i < columns.size && columns.has(i);
  }
  atomicAdd(&counts[0], row_count);
  atomicAdd(&counts[1], column_count);
  bool is_bad = false;
  for (int64_t i = block_thread(); i < entries; i += blockDim.x) {
    if (!(problem.cost_at(which * entries + i) > -kInfinity<double>))
      is_bad |= rows.has(i / columns.size) && columns.has(i % columns.size);
  }
  bool is_solved = !__syncthreads_or(is_bad);

  const bool agents_are_rows = counts[0] <= counts[1];
  Search search{problem, agents_are_rows ? rows : columns, agents_are_rows ? columns : rows,
                which * entries, state};
  for (int agent = 0; is_solved && agent < search.agents.size; ++agent)
    is_solved = !search.agents.has(agent) || search.add(agent);
  for (int task = block_thread(); is_solved && task < search.tasks.size; task += blockDim.x) {
    if (const int agent = state.owner[task]; agent >= 0)
      state.partner[agents_are_rows ? agent : task] = agents_are_rows ? task : agent;
  }
  __syncthreads();
  if (warp_index() > 0) return;
  const int count = write_pairs(problem, state);
  if (lane_index() == 0) problem.counts.set(which, is_solved ? count : -1);
}

}  // namespace assignment_cuda

template <>
void run_cuda(const Assignment& problem, Stream stream) {
  using namespace assignment_cuda;
  for (const IndexBuffer& matched : {problem.matched_rows, problem.matched_columns})
    fill_bytes(matched.data, 0xff, problem.problems * problem.pairs() * matched.bytes, stream);
  const int longer = greater(problem.rows, problem.columns);
  double* states =
      Arena(problem.workspace)
          .take<double>(problem.problems * longer * State::kBytesEach / sizeof(double));
  const int threads = lesser<int64_t>(round_up(longer | 1, kWarpSize), kMostThreads);
  launch(assign, {problem.problems, threads, sizeof(Shared)}, stream, problem, states);
}

}  // namespace xla_ops
