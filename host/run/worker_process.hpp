#pragma once

#include <functional>
#include <memory>

#include "host/model/observation.hpp"
#include "host/os/process.hpp"

namespace gv::run {

struct Patience {
  double silence_s;  // without a sign of progress
  double total_s;
};

// $GPUVALIDATE_DEADLINE_SCALE, for runs under a debugger or a sanitizer; otherwise 1.
double deadline_scale();

// A worker, the probe or the monitor: a child that answers in observations, and is never waited for
// without a deadline.
class WorkerProcess {
 public:
  enum class Outcome { answered, ended, stopped };
  // True when this is the answer.
  using Listener = std::function<bool(Observation&)>;
  using StopTest = std::function<bool()>;

  WorkerProcess(const std::string& name, const os::EnvironmentChanges& environment);

  void send(const std::string& line);
  // After `ended` the child is gone or abandoned, and ending() says how. After `stopped` it may
  // still be at work.
  Outcome await(Patience patience, const StopTest& should_stop, const Listener& listen);

  void close_input();
  // After close_input. False when it had to be killed or did not exit with 0.
  bool await_exit(double seconds, const StopTest& should_stop);
  void kill();
  // Without kill()'s long wait. False while the child is stuck in the driver.
  bool try_to_end() { return !child_ || child_->stop(0.05, 0.05); }

  const WorkerEnded& ending() const { return ending_; }

  // Gets each line that is no observation, such as a library's log.
  std::function<void(std::string_view)> overhear = [](std::string_view) {};

 private:
  std::unique_ptr<os::Child> child_;
  WorkerEnded ending_;
};

// What libcuda says, or how the probe ended; nothing when stopped first.
std::optional<Event> await_driver(WorkerProcess& probe, double seconds,
                                  const WorkerProcess::StopTest& should_stop);
// The same, from a probe that ends at once.
std::optional<Event> probe_driver(const os::EnvironmentChanges& environment, double seconds,
                                  const WorkerProcess::StopTest& should_stop);

}  // namespace gv::run
