// A thread takes a problem. Its valid costs are copied with a row for each agent, and vectors run
// along the tasks. problem.h has the method.
#include <algorithm>
#include <bit>

#include "linear_sum_assignment/problem.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA
namespace {

constexpr double kFar = kInfinity<double>;
constexpr int kWidth = kLanes<double>;
// The nearest task is sought in those groups of this many that hold the least distance.
constexpr int kGroup = 8 * kWidth;

enum class Outcome { kSolved, kBadCost, kNoAssignment };

// The valid rows or columns.
struct Members {
  Scratch<int> index;
  int count = 0;

  Members(const uint8_t* valid, int64_t problem, int size) : index(size + 1) {
    for (int i = 0; i < size; ++i) {
      index[count] = i;
      count += valid == nullptr || valid[problem * size + i];
    }
  }
};

template <typename C>
XLA_OPS_INLINE Vec<double> load_wide(const C* from) {
  if constexpr (std::is_same_v<C, double>) {
    return load(from);
  } else {
#if defined(XLA_OPS_ISA_AVX512)
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(XLA_OPS_ISA_AVX2)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return Vec<double>{from[0], from[1]};
#endif
  }
}

// C is float where that holds every cost exactly.
template <typename C>
class Solver {
 public:
  Solver(int agents, int tasks)
      : agents_(agents),
        tasks_(tasks),
        pitch_(round_up(tasks, kLanes<float>)),
        costs_(agents * pitch_),
        prices_(pitch_),
        distances_(pitch_),
        before_(pitch_),
        least_(ceil_div(pitch_, kGroup) * kWidth),
        owners_(tasks + 1),
        closed_(agents + 1) {
    std::fill_n(prices_.data(), pitch_, 0.0);
    std::fill_n(owners_.data(), tasks, -1);
  }

  // False if any is NaN or minus infinity.
  template <typename CostOf>
  bool read(bool agents_are_rows, CostOf cost_of) {
    // Transposed a cache line at a time.
    const int step = agents_are_rows ? tasks_ : 16;
    for (int first = 0; first < tasks_; first += step) {
      const int end = lesser(first + step, tasks_);
      for (int agent = 0; agent < agents_; ++agent) {
        C* row = row_of(agent);
        for (int task = first; task < end; ++task) row[task] = cost_of(agent, task);
      }
    }
    uint32_t good = (1u << kLanes<C>)-1;
    for (int agent = 0; agent < agents_; ++agent) {
      C* row = row_of(agent);
      std::fill(row + tasks_, row + pitch_, kInfinity<C>);
      for (int i = 0; i < pitch_; i += kLanes<C>)
        good &= lanes_above(load(row + i), splat(-kInfinity<C>));
    }
    return good == (1u << kLanes<C>)-1;
  }

  // False if the agent can neither get a task nor leave.
  bool add(int agent, double limit) {
    const int root = tasks_;  // A task of its own, which the new agent gives up.
    owners_[root] = agent;
    double leaving = limit, distance = reach<true>(root, 0);
    int task, leaver = root, closed = 0;
    while (true) {
      if (leaving < distance) {
        task = leaver, distance = leaving;
        break;
      }
      if (!(distance < kFar)) return false;
      if (task = nearest(distance); owners_[task] < 0) break;
      const double base = distance - (row_of(owners_[task])[task] - prices_[task]);
      closed_[closed++] = {task, distance, prices_[task]};
      prices_[task] = -kFar, distances_[task] = kFar;  // So nothing reaches it again.
      if (base + limit < leaving) leaving = base + limit, leaver = task;
      distance = reach<false>(task, base);
    }
    for (const Closed& c : std::span(closed_.data(), closed))
      prices_[c.task] = c.price + (c.distance - distance);
    for (; task != root; task = before_[task]) owners_[task] = owners_[before_[task]];
    return true;
  }

  int owner(int task) const { return owners_[task]; }

 private:
  struct Closed {
    int task;
    double distance, price;
  };

  C* row_of(int agent) const { return costs_.data() + agent * pitch_; }

  // Reaches each open task through the owner of `via`. Gives the least distance of all.
  template <bool kIsFirst>
  double reach(int64_t via, double base) {
    const C* costs = row_of(owners_[via]);
    const double* prices = prices_.data();
    double *distances = distances_.data(), *groups = least_.data();
    int64_t* before = before_.data();
    Vec<double> least = splat(kFar);
    for (int64_t first = 0, pitch = pitch_; first < pitch; first += kGroup, groups += kWidth) {
      Vec<double> of_group = splat(kFar);
      for (int64_t i = first, end = lesser(first + kGroup, pitch); i < end; i += kWidth) {
        const Vec<double> offered = base + (load_wide(costs + i) - load(prices + i));
        const Vec<double> known = kIsFirst ? splat(kFar) : load(distances + i);
        const Vec<double> distance = lane_min(offered, known);
        store(before + i, kIsFirst ? splat(via) : offered < known ? splat(via) : load(before + i));
        store(distances + i, distance);
        of_group = lane_min(of_group, distance);
      }
      store(groups, of_group);
      least = lane_min(least, of_group);
    }
    return -largest_lane(-least);
  }

  int nearest(double distance) const {
    const auto equal = [&](const double* at) {
      return ~lanes_above(load(at), splat(distance)) & ((1u << kWidth) - 1);
    };
    int taken = -1;
    for (int64_t first = 0; first < pitch_; first += kGroup) {
      if (equal(&least_[first / kGroup * kWidth]) == 0) continue;
      uint64_t found = 0;
      for (int64_t i = first; i < lesser(first + kGroup, pitch_); i += kWidth)
        found |= uint64_t{equal(&distances_[i])} << (i - first);
      for (; found != 0; found &= found - 1) {
        const int task = first + std::countr_zero(found);
        if (owners_[task] < 0) return task;
        if (taken < 0) taken = task;
      }
    }
    return taken;
  }

  int agents_, tasks_;
  int64_t pitch_;
  Scratch<C> costs_;
  Scratch<double> prices_, distances_;
  Scratch<int64_t> before_;  // The task through whose owner each was reached.
  Scratch<double> least_;
  Scratch<int> owners_;
  Scratch<Closed> closed_;
};

// Writes the pairs and their count.
template <typename C>
Outcome solve(const Assignment& problem, int64_t which, int& count) {
  const Members rows(problem.valid_rows, which, problem.rows);
  const Members columns(problem.valid_columns, which, problem.columns);
  const bool agents_are_rows = rows.count <= columns.count;
  const Members &agents = agents_are_rows ? rows : columns,
                &tasks = agents_are_rows ? columns : rows;
  Solver<C> solver(agents.count, tasks.count);
  const int64_t first = which * problem.rows * problem.columns;
  const int64_t agent_step = agents_are_rows ? problem.columns : 1;
  const int64_t task_step = agents_are_rows ? 1 : problem.columns;
  const int *agent_index = agents.index.data(), *task_index = tasks.index.data();
  const auto place = [=](int agent, int task) {
    return first + agent_index[agent] * agent_step + task_index[task] * task_step;
  };
  bool is_sound;
  if (problem.dtype < DType::kF16) {
    is_sound =
        solver.read(agents_are_rows, [&](int a, int t) { return problem.cost_at(place(a, t)); });
  } else {
    with_elements<C>({const_cast<void*>(problem.cost), problem.dtype}, [&](const auto* cost) {
      const C sign = problem.maximize ? -1 : 1;
      is_sound =
          solver.read(agents_are_rows, [=](int a, int t) { return sign * cost[place(a, t)]; });
    });
  }
  if (!is_sound) return Outcome::kBadCost;
  for (int agent = 0; agent < agents.count; ++agent) {
    if (!solver.add(agent, problem.cost_limit)) return Outcome::kNoAssignment;
  }

  const Scratch<int> partners(rows.count);
  std::fill_n(partners.data(), rows.count, -1);
  for (int task = 0; task < tasks.count; ++task) {
    if (const int agent = solver.owner(task); agent >= 0)
      partners[agents_are_rows ? agent : task] = agents_are_rows ? task : agent;
  }
  for (int row = 0; row < rows.count; ++row) {
    if (partners[row] < 0) continue;
    const int64_t at = which * problem.pairs() + count++;
    problem.matched_rows.set(at, rows.index[row]);
    problem.matched_columns.set(at, columns.index[partners[row]]);
  }
  return Outcome::kSolved;
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Assignment& problem, const Threads& threads) {
  const bool fits_float = problem.dtype >= DType::kF16 && problem.dtype != DType::kF64;
  threads.for_nanoseconds(problem.problems * (300 + 1.5 * problem.rows * problem.columns))
      .parallel_for(problem.problems, [&](int64_t which) {
        int count = 0;
        const Outcome outcome = (fits_float ? solve<float> : solve<double>)(problem, which, count);
        if (problem.raise_on_failure) {
          require(outcome != Outcome::kBadCost, "cost must have no NaN or ",
                  problem.maximize ? "+inf" : "-inf", ", but problem ", which, " has one");
          require(outcome != Outcome::kNoAssignment,
                  "cost must allow a full assignment, but problem ", which,
                  " is infeasible: too many of its pairs are forbidden");
        }
        for (int i = count; i < problem.pairs(); ++i) {
          problem.matched_rows.set(which * problem.pairs() + i, -1);
          problem.matched_columns.set(which * problem.pairs() + i, -1);
        }
        problem.counts.set(which, outcome == Outcome::kSolved ? count : -1);
      });
}

}  // namespace xla_ops
