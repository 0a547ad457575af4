#include "host/task_pool.h"

#include <system_error>

namespace xla_ops::host {

TaskPool::~TaskPool() {
  {
    std::unique_lock lock(mutex_);
    if (threads_.empty()) return;
    changed_.wait(lock, [&] { return unfinished_ == 0; });
    is_closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool TaskPool::schedule(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (threads_.size() <= unfinished_ && threads_.size() < most_threads_) {
    try {
      threads_.emplace_back(&TaskPool::work, this);
    } catch (const std::system_error&) {
      if (threads_.empty()) return false;
    }
  }
  queue_.push_back(std::move(task));
  ++unfinished_;
  changed_.notify_all();
  return true;
}

void TaskPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (is_closing_) return;
    const std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
    lock.lock();
    if (--unfinished_ == 0) changed_.notify_all();
  }
}

}  // namespace xla_ops::host
