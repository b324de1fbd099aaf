#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What libcuda and NVML say about the machine. A reading that could not be taken is absent, never
// zero.
namespace gv {

struct Device {
  int index = 0;  // CUDA's ordinal
  std::string name;
  std::string uuid;         // "GPU-…", "MIG-…", or "PCI-<address>" from a driver that has none
  std::string pci_address;  // as sysfs writes it: 0000:3b:00.0
  std::int64_t memory_bytes = 0;
  std::map<std::string, std::int64_t> attributes;  // named in host/worker/probe/attributes.hpp
  std::vector<int> peers;                          // ordinals that this device can access

  // 0 where the driver is too old to know the attribute.
  std::int64_t attribute(const std::string& key) const;
  // 10 * major + minor.
  int capability() const;
  std::string capability_text() const;
  bool is_mig_slice() const;
  // False for a GPU of a damaged journal, of which little but its UUID is known.
  bool is_described() const { return !attributes.empty(); }
  // These two are what complete() learnt from NVML. A kernel watchdog alone means no display.
  bool drives_display() const { return attribute("display_active") != 0; }
  bool is_virtual() const { return attribute("virtual_gpu") != 0; }
  // It has only a share of its card, so the card's figures and limits do not hold for it.
  bool is_partial() const { return is_mig_slice() || is_virtual(); }
  // Windows schedules and pages it, and may give part of its time to the desktop.
  bool is_under_wddm() const { return attribute("wddm") != 0; }
  // A desktop may take turns on it, and the workers can tell when. Windows batches their knocks.
  bool can_count_lost_time() const {
    return !is_under_wddm() && !is_partial() &&
           (drives_display() || attribute("kernel_exec_timeout") != 0 || attribute("in_use") != 0);
  }
  bool is_integrated() const { return attribute("integrated") != 0; }
};

struct Driver {
  std::string path;        // of the libcuda that loaded
  std::string load_error;  // the loader's message when none did
  std::optional<int> init_status;
  std::string init_error;
  int cuda_version = 0;  // 1000 * major + 10 * minor
  std::vector<Device> devices;
  bool simulated = false;
};

struct ComputeProcess {
  int pid = 0;
  std::string name;
};

inline constexpr int nvml_no_permission = 4;
inline constexpr int nvml_gpu_lost = 15;

struct Board {
  int index = 0;             // NVML's, which need not be CUDA's
  std::optional<int> error;  // NVML's status when the board cannot be reached
  std::string uuid;
  std::string name;
  std::string pci_address;
  std::string pci_device_id;
  std::string serial;
  std::string vbios;

  std::optional<double> power_limit_w;
  std::optional<double> default_power_limit_w;
  std::optional<double> requested_power_limit_w;  // the host may enforce less
  std::optional<double> max_power_limit_w;
  std::optional<double> slowdown_margin_c;  // the reading's margin at which the hardware slows down
  std::optional<double> slowdown_temperature_c;
  std::optional<double> max_operating_temperature_c;
  std::optional<double> max_memory_temperature_c;
  std::optional<bool> virtual_gpu;
  std::optional<bool> passed_through;  // whole, into a virtual machine
  std::optional<bool> on_battery;
  std::optional<bool> reads_instant_power;  // and not a mean over the last second
  std::optional<bool> persistent;
  std::optional<std::int64_t> free_bytes;
  std::optional<std::int64_t> used_bytes;  // by programs, without what the driver reserves
  std::optional<double> utilization_percent;
  std::optional<bool> display_active;
  std::vector<ComputeProcess> processes;

  std::optional<bool> ecc_enabled;
  std::optional<std::int64_t> ecc_corrected;  // since the driver loaded
  std::optional<std::int64_t> ecc_uncorrected;
  std::optional<std::int64_t> ecc_lifetime_corrected;
  std::optional<std::int64_t> ecc_lifetime_uncorrected;
  std::optional<bool> sram_threshold_exceeded;
  std::optional<std::int64_t> remapped_rows;
  std::optional<std::int64_t> remapped_rows_uncorrected;
  std::optional<int> banks_without_spare_rows;
  std::optional<bool> remap_pending;
  std::optional<bool> remap_failed;
  std::optional<bool> memory_unrepairable;
  std::optional<std::int64_t> retired_pages;
  std::optional<std::int64_t> retired_pages_uncorrected;
  std::optional<bool> retirement_pending;
  bool reports_xids = false;  // NVML is passing on this GPU's Xids as they happen
  std::optional<int>
      recovery_action;  // 0 none, 1 reset, 2 reboot, 3 drain peer traffic, 4 drain and reset

  std::optional<int> pcie_max_generation;  // of card and slot together
  std::optional<int> pcie_max_width;
  std::optional<int> pcie_card_generation;  // of the card alone
  std::optional<std::int64_t> pcie_replays;
  std::optional<bool> c2c;  // the host link is NVLink-C2C

  std::optional<int> nvlinks_up;
  std::optional<int> nvlinks_down;
  std::optional<std::int64_t> nvlink_errors;  // times that a link retrained
  std::optional<std::int64_t> nvlink_crc_errors;
  std::optional<int> fabric_state;  // 0 not supported, 1 not started, 2 in progress, 3 completed

  std::optional<int> fabric_status;                  // NVML's, once completed
  std::optional<std::int64_t> fabric_health;         // NVML's mask
  std::optional<std::int64_t> nvlink_packet_errors;  // of NVLink 5, which no replay corrected
  std::optional<bool> mig_enabled;
  std::optional<bool> mig_pending;
  std::vector<std::string> mig_uuids;

  // NVML's status for each group of readings that it offers but failed to give. The groups are ecc,
  // remap, temperature, power, clocks, pcie and nvlink.
  std::map<std::string, int> unreadable;
};

struct Nvml {
  std::string path;
  std::string load_error;
  std::optional<int> init_status;
  std::string driver_version;
  std::vector<Board> boards;
  bool simulated = false;
};

// What one PCIe device has counted on its link, by Advanced Error Reporting.
struct LinkErrors {
  std::int64_t corrected = 0;
  std::int64_t uncorrected = 0;
};

// An NVIDIA GPU as the kernel sees it, whether or not a driver has it.
struct BusDevice {
  std::string address;
  std::string device_id;
  std::string driver;
  std::optional<int> slot_width;   // lanes of the port above it
  std::optional<double> path_gbs;  // the line rate of the slowest link on the way to the CPU
  std::map<std::string, LinkErrors>
      errors;  // its own and those of each port on that way, by address
};

struct Bus {
  std::vector<BusDevice> gpus;
  bool confined = false;  // a container or a job scheduler may keep GPUs from this process
  std::optional<std::string> cuda_visible_devices;
  std::optional<bool> runs_dynamic_boost;  // nvidia-powerd, where the host's processes can be seen
};

// Adds to the attributes what only NVML knows, and the PCI id that CUDA gives only from driver 570
// on. `board` may be null.
void complete(Device& device, const Board* board);

// The UUIDs of the slices and GPUs that this process may use, and that CUDA omits because MIG is
// on.
std::vector<std::string> hidden_by_mig(const Driver& driver, const Nvml& nvml, const Bus& bus);

// The board that holds the device, or is the parent of its MIG slice.
const Board* board_of(const Nvml& nvml, const Device& device);

}  // namespace gv
