#pragma once

#include <functional>
#include <future>
#include <vector>

namespace gv::suites {

// Calls `work` with each number below `count`, each on a thread of its own, and waits for all.
inline void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (std::size_t number = 0; number < count; ++number) {
    threads.push_back(std::async(std::launch::async, work, number));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

}  // namespace gv::suites
