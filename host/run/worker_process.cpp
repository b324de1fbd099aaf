#include "host/run/worker_process.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <system_error>

#include "host/base/input_error.hpp"
#include "host/judge/judge.hpp"
#include "host/model/json.hpp"
#include "host/os/clock.hpp"
#include "host/os/signals.hpp"
#include "host/os/system.hpp"

namespace gv::run {

double deadline_scale() {
  const auto text = os::environment_variable("GPUVALIDATE_DEADLINE_SCALE");
  const double scale = text ? std::strtod(text->c_str(), nullptr) : 1;
  return scale > 0 ? std::min(scale, 1e4) : 1;
}

WorkerProcess::WorkerProcess(const std::string& name, const os::EnvironmentChanges& environment)
    : ending_{.worker = name} {
  try {
    child_ = std::make_unique<os::Child>(
        std::vector<std::string>{os::helper_program(name).string()}, environment);
  } catch (const std::system_error& error) {
    ending_.ending = Ending::missing;
    ending_.stderr_tail = error.what();
  }
}

void WorkerProcess::send(const std::string& line) {
  if (child_) {
    child_->send_line(line);
  }
}

WorkerProcess::Outcome WorkerProcess::await(Patience patience, const StopTest& should_stop,
                                            const Listener& listen) {
  if (!child_) {
    return Outcome::ended;
  }
  os::Deadline silence(patience.silence_s), total(patience.total_s);
  while (!child_->finished()) {
    if (should_stop()) {
      return Outcome::stopped;
    }
    if (const bool silent = silence.passed(); silent || total.passed()) {
      kill();
      ending_.ending = Ending::timed_out;
      ending_.code = static_cast<int>(std::ceil(silent ? patience.silence_s : patience.total_s));
      return Outcome::ended;
    }
    const auto line = child_->poll_line();
    if (!line || !line->starts_with('{')) {
      overhear(line.value_or(""));
      continue;
    }
    try {
      Observation observation = parse_observation(*line);
      if (std::holds_alternative<Progress>(observation.event)) {
        silence = os::Deadline(patience.silence_s);
      }
      if (listen(observation)) {
        return Outcome::answered;
      }
    } catch (const InputError&) {
      // Torn, or a library's own output: it is no progress, and the deadlines still run.
      continue;
    }
  }
  ending_.ending = child_->exit()->signalled ? Ending::signalled : Ending::exited;
  ending_.code = child_->exit()->code;
  ending_.stderr_tail = child_->stderr_tail();
  // systemd and Slurm signal every process of a job, in no fixed order.
  for (os::Deadline own_signal(0.25); was_asked_to_stop(ending_) && !own_signal.passed();
       os::sleep_s(0.01)) {
    if (os::stop_signal_count() > 0) {
      return Outcome::stopped;
    }
  }
  return Outcome::ended;
}

void WorkerProcess::close_input() {
  if (child_) {
    child_->close_input();
  }
}

bool WorkerProcess::await_exit(double seconds, const StopTest& should_stop) {
  if (await({seconds, seconds}, should_stop, [](Observation&) { return false; }) ==
      Outcome::stopped) {
    kill();
    return true;
  }
  return ending_.ending == Ending::exited && ending_.code == 0;
}

void WorkerProcess::kill() {
  if (!child_) {
    return;
  }
  // Giving back a large GPU's memory takes a moment; a second Ctrl-C will not wait for it.
  ending_.abandoned =
      !child_->stop(0.5, std::max(1.0, 8 * deadline_scale())) && os::stop_signal_count() < 2;
  ending_.stderr_tail = child_->stderr_tail();
}

std::optional<Event> await_driver(WorkerProcess& probe, double seconds,
                                  const WorkerProcess::StopTest& should_stop) {
  std::optional<Event> seen;
  const auto outcome = probe.await({seconds, seconds}, should_stop, [&](Observation& observation) {
    if (std::holds_alternative<Driver>(observation.event)) {
      seen = std::move(observation.event);
    }
    return seen.has_value();
  });
  return outcome == WorkerProcess::Outcome::ended ? probe.ending() : seen;
}

std::optional<Event> probe_driver(const os::EnvironmentChanges& environment, double seconds,
                                  const WorkerProcess::StopTest& should_stop) {
  WorkerProcess probe("probe", environment);
  return await_driver(probe, seconds, should_stop);
}

}  // namespace gv::run
