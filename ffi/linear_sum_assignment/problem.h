// The assignment of least cost, by shortest augmenting paths (Jonker and Volgenant).
//
// The side with fewer valid members are the agents, or the rows if both have as many. The other
// side are the tasks, and each task has a price, at first 0. Agents join in order. From the new
// one, Dijkstra's search reaches a task at the distance
//
//   base + (cost[agent, task] - price[task])
//
// through an agent, whose base is 0 for the new one. For the owner of a reached task it is that
// task's distance less the owner's own (cost - price). The search ends at the first free task. Each
// task on the way there passes to the agent before it, and each that was closed has its price
// changed by its distance less the last one. With a cost limit, an agent may leave at base + limit.
//
// Among equal distances a free task comes first, then the lower index, and leaving comes last.
// Every platform does these same additions in float64, so all choose alike.
#pragma once

#include "runtime/call.h"

namespace xla_ops {

// Leading batch axes are flattened into `problems`.
struct Assignment {
  int64_t problems;
  int rows, columns;
  const void* cost;                           // [problems, rows, columns]
  DType dtype;                                // A float type, or an integer one of 32 or 64 bits.
  const uint8_t *valid_rows, *valid_columns;  // [problems, rows] and [problems, columns], or null.
  bool maximize;
  double cost_limit;      // Infinite if there is none.
  bool raise_on_failure;  // CPU only: a GPU would have to synchronise.

  IndexBuffer matched_rows, matched_columns;  // [problems, pairs()], padded with -1.
  IndexBuffer counts;                         // [problems], and -1 where there is no answer.
  Workspace workspace;

  XLA_OPS_HOST_DEVICE int pairs() const { return lesser(rows, columns); }

  XLA_OPS_HOST_DEVICE double cost_at(int64_t i) const {
    const double value = dtype >= DType::kF16   ? AnyFloats{cost, dtype}.get<double>(i)
                         : dtype == DType::kS32 ? double(static_cast<const int32_t*>(cost)[i])
                         : dtype == DType::kU32 ? double(static_cast<const uint32_t*>(cost)[i])
                         : dtype == DType::kS64 ? double(static_cast<const int64_t*>(cost)[i])
                                                : double(static_cast<const uint64_t*>(cost)[i]);
    return maximize ? -value : value;
  }
};

}  // namespace xla_ops
