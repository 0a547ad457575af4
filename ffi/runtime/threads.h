// Parallel loops on the caller's own threads. A second pool would fight their spinning workers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

namespace xla_ops {

class Threads {
 public:
  // Runs `work` on the calling thread, and offers it to `workers - 1` others. Those may start at
  // any later time, since the caller can itself be on the pool that they are queued in.
  using Spread = std::function<void(int workers, const std::function<void()>& work)>;

  Threads() = default;
  Threads(int64_t count, const Spread* spread)
      : count_(static_cast<int>(std::clamp<int64_t>(count, 1, 1024))), spread_(spread) {}

  int count() const { return count_; }
  Threads at_most(int64_t count) const { return {std::min<int64_t>(count, count_), spread_}; }
  // As many as are worth waking for about this much work.
  Threads for_nanoseconds(double work) const {
    return at_most(static_cast<int64_t>(std::min(work / 30e3, 1e6)));
  }

  // Calls body(item) once for each item in [0, items), and rethrows the first exception.
  template <typename Body>
  void parallel_for(int64_t items, const Body& body) const {
    if (count_ == 1 || items <= 1) {
      for (int64_t item = 0; item < items; ++item) body(item);
    } else {
      share(items, std::cref(body));
    }
  }

  // Calls body(begin, end) on ranges of at most `step` that cover [0, size).
  template <typename Body>
  void parallel_ranges(int64_t size, int64_t step, const Body& body) const {
    parallel_for((size + step - 1) / step,
                 [&](int64_t item) { body(item * step, std::min(size, (item + 1) * step)); });
  }

 private:
  void share(int64_t items, const std::function<void(int64_t)>& body) const;

  int count_ = 1;
  const Spread* spread_ = nullptr;
};

// While one lives, handlers called on this thread use these threads in place of XLA's pool.
// OpenMP forks and joins, which the FFI's schedule-one-task entry cannot express.
class CallerThreads {
 public:
  explicit CallerThreads(const Threads& threads);
  ~CallerThreads();
  static const Threads* current();
};

// While one lives, this thread keeps subnormal numbers. XLA's threads flush them, torch's do not.
class IeeeMode {
 public:
  IeeeMode();
  ~IeeeMode();

 private:
  uint64_t saved_;
};

}  // namespace xla_ops
