#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace xla_ops::host {

// Runs the tasks that one call of a handler schedules, which fork-and-join OpenMP cannot do.
// Threads start when a task needs one and end with the call, so none idles or meets a fork.
class TaskPool {
 public:
  explicit TaskPool(int most_threads) : most_threads_(most_threads) {}
  // Waits for every task, and for those that they schedule.
  ~TaskPool();

  // Returns false, and drops the task, if the system gives no thread at all.
  bool schedule(std::function<void()> task);

 private:
  void work();

  const size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::function<void()>> queue_;
  size_t unfinished_ = 0;
  bool is_closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace xla_ops::host
