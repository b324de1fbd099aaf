#include "host/run/supervisor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <set>
#include <system_error>

#include "host/base/text.hpp"
#include "host/doctor/summary.hpp"
#include "host/judge/checks/build_fit.hpp"
#include "host/judge/run_record.hpp"
#include "host/model/build_info.hpp"
#include "host/os/signals.hpp"
#include "host/os/system.hpp"
#include "host/run/inventory.hpp"
#include "host/run/network_ports.hpp"
#include "host/run/plan.hpp"

namespace gv::run {
namespace {

constexpr std::size_t max_xids = 200;

std::vector<Xid> latest_xids(const std::optional<std::string>& log) {
  std::vector<Xid> xids = parse_xids(log.value_or(""));
  std::ranges::move(parse_sxids(log.value_or("")), std::back_inserter(xids));
  // A program's own faults can run to thousands, and must not crowd out the others.
  std::erase_if(xids, [](const Xid& xid) { return meaning_of(xid).severity == Severity::info; });
  if (xids.size() > max_xids) {
    xids.erase(xids.begin(), xids.end() - max_xids);
  }
  return xids;
}

}  // namespace

Supervisor::Supervisor(const Request& request, Journal& journal) : context_{request, journal} {
  os::catch_stop_signals();
  os::keep_awake();
  survey();
  if (!driver_) {
    return;
  }
  devices_ = choose_devices(driver_->devices, request.gpus);
  wait_out_recent_load();
  if (nvml_) {
    journal.record("", *nvml_);
  }
  for (const Device& device : devices_) {
    plan(device);
  }
}

void Supervisor::survey() {
  const Request& request = context_.request;
  Journal& journal = context_.journal;
  const WorkerSetting setting = worker_setting(request.python);
  python_obstacle_ = setting.obstacle;
  context_.worker_environment = setting.environment;
  const doctor::Summariser summarise = doctor::begin_summary(request.python);

  const auto stopping = [&] { return context_.stopping(); };
  // Without the persistence daemon, waking eight GPUs can take half a minute.
  const double patience_s = 90 * deadline_scale();
  // A child dies with the thread that started it.
  WorkerProcess& probe = probe_.emplace("probe", os::EnvironmentChanges());
  auto probing =
      std::async(std::launch::async, [&] { return await_driver(probe, patience_s, stopping); });
  const std::optional<std::string> kernel_log = os::read_kernel_log();
  journal.record("", RunStarted{.command = request.command,
                                .level = request.level,
                                .seed = seed_text(request.seed),
                                .started = os::utc_now(),
                                .version = program_version(),
                                .built_cuda_version = built_cuda_version(),
                                .host = this_host(),
                                .policy = request.policy,
                                .planted = request.command == "selftest" ||
                                           request.plant_flip_after_s.has_value() ||
                                           request.plant_in_collectives,
                                .kernel_log_readable = kernel_log.has_value(),
                                .pulsed = request.pulse,
                                .partial = request.partial,
                                .options = request.options});
  const Bus bus = read_bus();
  journal.record("", bus);
  record_network();
  nvml_ = context_.monitor.snapshot(patience_s, stopping);
  if (std::optional<Event> probed = probing.get()) {
    if (auto* driver = std::get_if<Driver>(&*probed)) {
      if (nvml_) {
        add_hidden_by_mig(*driver, *nvml_, bus, patience_s, stopping);
      }
      for (Device& device : driver->devices) {
        complete(device, board_of(device));
      }
      driver_ = *driver;
    }
    journal.record("", *probed);
  }
  context_.driver_start_s = journal.elapsed_s();
  if (!stopping()) {
    summary_ = summarise(driver_, nvml_);
    journal.record("", summary_);
    if (request.examines_frameworks && driver_ && !driver_->devices.empty()) {
      frameworks_.emplace(request.python, *driver_, nvml_);
    }
  }
  if (python_obstacle_) {
    journal.record("", *python_obstacle_);
  }
  if (!driver_ || driver_->simulated) {
    return;
  }
  could_read_log_ = kernel_log.has_value();
  earlier_xids_ = latest_xids(kernel_log);
  for (const Xid& xid : earlier_xids_) {
    journal.record("", xid);
  }
}

// Utilisation is an average over up to a second, so a job that has just ended still shows.
void Supervisor::wait_out_recent_load() {
  const auto in_doubt = [&](const Device& device) {
    return is_loaded(device, board_of(device)) && board_of(device)->processes.empty();
  };
  for (os::Deadline patience(1.5); std::ranges::any_of(devices_, in_doubt) && !patience.passed();) {
    os::sleep_s(0.05);
    if (auto again =
            context_.monitor.snapshot(5 * deadline_scale(), [&] { return context_.stopping(); })) {
      nvml_ = std::move(again);
    }
  }
}

const Board* Supervisor::board_of(const Device& device) const {
  return nvml_ ? gv::board_of(*nvml_, device) : nullptr;
}

std::string Supervisor::why_busy(const Device& device) {
  try {
    if (const std::string holder = locks_.take(device, context_.request.command); !holder.empty()) {
      return "held by " + holder;
    }
  } catch (const std::system_error& error) {
    context_.journal.record(
        "", make_finding("run.no_lock", "A second run on this GPU could not be locked out.",
                         {error.what()},
                         "Set GPUVALIDATE_LOCK_DIR to a folder that all users can write."));
  }
  const Board* board = board_of(device);
  if (context_.request.allow_busy || board == nullptr || device.is_mig_slice()) {
    return "";
  }
  if (const auto others = other_processes(*board); !others.empty()) {
    return join(others, ", ");
  }
  return is_loaded(device, board)
             ? fmt::format("{:.0f}% utilised, by something that is not visible from here",
                           *board->utilization_percent)
             : "";
}

void Supervisor::plan(const Device& device) {
  Journal& journal = context_.journal;
  Planned planned;
  for (const CheckInfo* check : context_.request.checks) {
    planned.checks.emplace_back(check->id);
  }
  journal.record(device.uuid, planned);
  GpuRunner& runner = runners_.emplace_back(context_, device, device.uuid);
  for (const CheckInfo* check : context_.request.checks) {
    const std::string id(check->id);
    if (const std::string why = why_not_applicable(*check, device, devices_); !why.empty()) {
      journal.record(device.uuid, NotRun{id, NotRunReason::not_applicable, why});
    } else if (python_obstacle_ && python_obstacle_->severity == Severity::fail &&
               check->worker() != WorkerKind::core && check->worker() != WorkerKind::none) {
      journal.record(device.uuid, NotRun{id, NotRunReason::blocked, python_obstacle_->code});
    } else if (check->worker() != WorkerKind::none && check->suite != Suite::peer &&
               check->suite != Suite::nccl) {
      runner.checks.push_back(check);
    }
  }
  if (std::optional<Finding> obstacle =
          build_obstacle(built_cuda_version(), driver_->cuda_version, device)) {
    obstacle->gpu = device.uuid;
    // The journal keeps a remedy only in words.
    if (const Remedy remedy = std::exchange(obstacle->remedy, {})) {
      obstacle->fix =
          word(remedy, Host{.os = os::system_names().system}.reader(), obstacle->remedy_value);
    }
    journal.record(device.uuid, *obstacle);
    runner.halt(NotRunReason::blocked, obstacle->code);
  } else if (const std::string why = why_busy(device); !why.empty()) {
    runner.halt(NotRunReason::busy, why);
  }
}

void Supervisor::record_new_xids() {
  if (!driver_ || driver_->simulated || context_.was_suspended()) {
    return;
  }
  std::multiset<std::string> earlier;
  for (const Xid& xid : earlier_xids_) {
    earlier.insert(xid.text);
  }
  const std::optional<std::string> log = os::read_kernel_log();
  if (!log && could_read_log_) {
    context_.journal.record("", make_finding("health.unknown",
                                             "The system's log could not be read after the checks, "
                                             "so the driver's errors are unknown.",
                                             {}, "Run again."));
  }
  for (Xid& xid : latest_xids(log)) {
    if (!earlier.extract(xid.text).empty()) {
      continue;
    }
    xid.during_run = true;
    context_.journal.record("", xid);
  }
}

void Supervisor::record_network() {
  Network network = read_network();
  has_ports_ |= !network.ports.empty();
  if (has_ports_) {
    context_.journal.record("", std::move(network));
  }
}

void Supervisor::execute(const std::function<void(GpuRunner&)>& job,
                         const std::function<void(const std::vector<const Device*>&)>& together,
                         const std::function<void(const std::vector<const Device*>&)>& last) {
  const Request& request = context_.request;
  std::multimap<std::string, std::string> boards;
  for (const Device& device : devices_) {
    if (const Board* board = board_of(device)) {
      boards.emplace(board->uuid, device.uuid);
    }
  }
  if (!boards.empty()) {
    context_.monitor.start_sampling(boards, request.burn_s > 0 ? 0.1 : 0.025,
                                    std::max(request.burn_s, 30.0),
                                    request.burn_s > 0 && !request.allow_busy);
  }

  context_.gpus_at_work = static_cast<int>(std::ranges::count_if(runners_, &GpuRunner::is_open));
  std::vector<std::future<void>> running;
  running.reserve(runners_.size());
  for (GpuRunner& runner : runners_) {
    running.push_back(std::async(std::launch::async, [&job, &runner] {
      if (runner.is_open()) {
        job(runner);
      }
      runner.close_workers();
      runner.show([&](RunnerStatus& status) {
        status.activity = runner.is_open() ? "done" : "stopped";
        status.share_done = runner.is_open() ? 1 : status.share_done;
        status.progress = {};
      });
    }));
  }
  for (std::future<void>& runner : running) {
    runner.get();
  }
  std::vector<const Device*> usable;
  for (const GpuRunner& runner : runners_) {
    if (runner.is_open() && !runner.device.is_mig_slice()) {
      usable.push_back(&runner.device);
    }
  }
  if (usable.size() > 1) {
    together(usable);
  }
  if (last) {
    last(usable);
  }

  context_.monitor.stop_sampling();
  const std::string interrupted_by = context_.stop_reason();
  if (!boards.empty() && !context_.was_suspended()) {
    const double patience_s = interrupted_by.empty() ? std::max(1.0, 10 * deadline_scale()) : 1;
    if (const auto after =
            context_.monitor.snapshot(patience_s, [] { return os::stop_signal_count() > 1; })) {
      context_.journal.record("", *after);
    }
  }
  context_.monitor.dismiss();
  probe_->close_input();
  record_new_xids();
  record_network();
  context_.journal.record("", read_bus());
  if (frameworks_) {
    if (const auto whole = frameworks_->finish(summary_, [&] { return context_.stopping(); })) {
      context_.journal.record("", *whole);
    }
  }
  context_.journal.record("", RunEnded{interrupted_by});
  // A report's reader may take any time, and the next run must not wait for it.
  locks_ = {};
}

}  // namespace gv::run
