#pragma once

#include <deque>

#include "host/run/gpu_locks.hpp"
#include "host/run/gpu_runner.hpp"
#include "host/run/python_environment.hpp"

namespace gv::run {

// Plans a run and sees it through. It loads no NVIDIA code, and all that it learns goes to the
// journal.
class Supervisor {
 public:
  // Surveys the machine and plans. Throws InputError for a GPU or a Python environment that does
  // not exist.
  Supervisor(const Request& request, Journal& journal);

  // Runs `job` for every GPU in parallel, then `together` for those that are still usable, then
  // `last` even for one or none of them, then reads health again.
  void execute(const std::function<void(GpuRunner&)>& job,
               const std::function<void(const std::vector<const Device*>&)>& together,
               const std::function<void(const std::vector<const Device*>&)>& last = {});

  Context& context() { return context_; }
  const std::deque<GpuRunner>& runners() const { return runners_; }
  const std::optional<Driver>& driver() const { return driver_; }
  const Board* board_of(const Device& device) const;

 private:
  void survey();
  void wait_out_recent_load();
  void plan(const Device& device);
  std::string why_busy(const Device& device);
  void record_new_xids();
  void record_network();

  Context context_;
  // While it lives, the driver keeps the GPUs ready for the next worker.
  std::optional<WorkerProcess> probe_;
  std::optional<Driver> driver_;
  std::optional<Nvml> nvml_;
  std::optional<Finding> python_obstacle_;
  Diagnosis summary_;
  std::optional<FrameworkExamination> frameworks_;
  std::vector<Device> devices_;
  std::vector<Xid> earlier_xids_;
  bool could_read_log_ = false;
  bool has_ports_ = false;
  GpuLocks locks_;
  std::deque<GpuRunner> runners_;
};

}  // namespace gv::run
