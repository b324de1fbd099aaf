#include "host/worker/probe/nvml_reader.hpp"
#include "host/base/text.hpp"
#include "host/os/system.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

// Old drivers have only the functions that new headers deprecate.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define GV_CALL(function, ...) call<decltype(function)>(#function __VA_OPT__(, ) __VA_ARGS__)
#define GV_READ(Value, function, ...) read<Value, decltype(function)>(#function, __VA_ARGS__)

namespace gv::worker {
namespace {

// Newer than the headers of CUDA 12.0.
constexpr unsigned instant_power_field = 186;
constexpr unsigned recovery_action_field = 230;
constexpr unsigned c2c_link_count_field = 170;
constexpr unsigned nvlink_5_recoveries_field = 215;
constexpr unsigned slowdown_margin_field = 194;
// Malformed packets, overruns, receive, remote, general and integrity errors, and effective and
// symbol errors. DCGM fails on a rise of any.
constexpr std::array<unsigned, 8> nvlink_5_error_fields{206, 207, 208, 209, 210, 211, 219, 221};

struct MemoryInfo {
  unsigned version = sizeof(MemoryInfo) | 2U << 24;
  unsigned long long total = 0, reserved = 0, free = 0, used = 0;
};

struct FabricInfo {
  unsigned version = sizeof(FabricInfo) | 2U << 24;
  std::array<unsigned char, 16> cluster{};
  int status = 0;
  unsigned clique = 0;
  unsigned char state = 0;
  unsigned health = 0;
};

struct TemperatureMargin {
  unsigned version = sizeof(TemperatureMargin) | 1U << 24;
  int degrees = 0;
};

struct SramStatus {
  unsigned version = sizeof(SramStatus) | 1U << 24;
  std::array<unsigned long long, 11> counts{};
  unsigned threshold_exceeded = 0;
};

constexpr std::array<std::pair<unsigned, const char*>, 6> reason_bits{{{0x02, "locked_clocks"},
                                                                       {0x04, "power_cap"},
                                                                       {0x08, "hw_slowdown"},
                                                                       {0x20, "sw_thermal"},
                                                                       {0x40, "hw_thermal"},
                                                                       {0x80, "power_brake"}}};

template <class Value>
std::optional<double> thousandths(std::optional<Value> value) {
  return value ? std::optional(*value / 1e3) : std::nullopt;
}

// optional<bool>'s own constructor would take whether there is a value, not the value.
template <class Value>
std::optional<bool> is_set(std::optional<Value> value) {
  return value ? std::optional(*value != 0) : std::nullopt;
}

using Text = std::array<char, 256>;

}  // namespace

template <class Function, class... Arguments>
nvmlReturn_t NvmlReader::call(const char* name, Arguments... arguments) const {
  auto* function = reinterpret_cast<Function*>(library_.symbol(name));
  return function != nullptr ? noted(function(arguments...)) : NVML_ERROR_FUNCTION_NOT_FOUND;
}

template <class Value, class Function, class... Arguments>
std::optional<Value> NvmlReader::read(const char* name, Arguments... arguments) const {
  Value value{};
  return call<Function>(name, arguments..., &value) == NVML_SUCCESS ? std::optional(value)
                                                                    : std::nullopt;
}

nvmlReturn_t NvmlReader::noted(nvmlReturn_t status) const {
  // Older drivers call a field or a link that they do not know an invalid argument.
  constexpr int other_struct_version = 25, deprecated = 26;
  constexpr std::array<int, 7> harmless{NVML_SUCCESS,
                                        NVML_ERROR_NOT_SUPPORTED,
                                        NVML_ERROR_INVALID_ARGUMENT,
                                        NVML_ERROR_NOT_FOUND,
                                        NVML_ERROR_FUNCTION_NOT_FOUND,
                                        other_struct_version,
                                        deprecated};
  if (std::ranges::count(harmless, status) == 0) {
    failure_ = status;
  }
  return status;
}

void NvmlReader::read_group(const char* group, std::map<std::string, int>& unreadable,
                            const std::function<void()>& take) const {
  failure_ = 0;
  take();
  if (failure_ != 0) {
    unreadable[group] = failure_;
  }
}

std::optional<double> NvmlReader::field(nvmlDevice_t handle, unsigned id, unsigned scope) const {
  nvmlFieldValue_t value{.fieldId = id, .scopeId = scope};
  if (GV_CALL(nvmlDeviceGetFieldValues, handle, 1, &value) != NVML_SUCCESS ||
      noted(value.nvmlReturn) != NVML_SUCCESS) {
    return {};
  }
  // NVML_VALUE_TYPE_SIGNED_INT.
  constexpr int signed_int = 5;
  if (static_cast<int>(value.valueType) == signed_int) {
    return static_cast<int>(value.value.uiVal);
  }
  return value.valueType == NVML_VALUE_TYPE_UNSIGNED_LONG_LONG ? value.value.ullVal
                                                               : value.value.uiVal;
}

NvmlReader::NvmlReader(const std::optional<std::string>& left_alone) : watches_(left_alone) {
  if (!library_.error().empty()) {
    return;
  }
  // A board that is attached cannot be reset.
  const std::string unwanted = left_alone.value_or("");
  init_status_ = unwanted.empty() ? GV_CALL(nvmlInit_v2)
                                  : GV_CALL(nvmlInitWithFlags, unsigned{NVML_INIT_FLAG_NO_ATTACH});
  unsigned count = 0;
  if (works()) {
    init_status_ = GV_CALL(nvmlDeviceGetCount_v2, &count);
  }
  for (unsigned index = 0; index < count; ++index) {
    units_.push_back(
        std::ranges::count(split(unwanted, ','), std::to_string(index)) == 0
            ? open(index)
            : Unit{.identity = {.index = static_cast<int>(index), .error = nvml_no_permission}});
  }
  // NVML clears some 13 MB of tables as it starts, and uses little of them.
  if (watches_) {
    library_.release_blank_data();
  }
}

NvmlReader::Unit NvmlReader::open(unsigned index) const {
  Unit unit{.identity = {.index = static_cast<int>(index)}};
  Board& board = unit.identity;
  if (const nvmlReturn_t status = GV_CALL(nvmlDeviceGetHandleByIndex_v2, index, &unit.handle);
      status != NVML_SUCCESS) {
    board.error = status;
    return unit;
  }
  Text uuid{}, name{}, serial{}, vbios{};
  GV_CALL(nvmlDeviceGetUUID, unit.handle, uuid.data(), NVML_DEVICE_UUID_V2_BUFFER_SIZE);
  GV_CALL(nvmlDeviceGetName, unit.handle, name.data(), NVML_DEVICE_NAME_V2_BUFFER_SIZE);
  GV_CALL(nvmlDeviceGetSerial, unit.handle, serial.data(), NVML_DEVICE_SERIAL_BUFFER_SIZE);
  GV_CALL(nvmlDeviceGetVbiosVersion, unit.handle, vbios.data(),
          NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE);
  board.uuid = uuid.data();
  board.name = name.data();
  board.serial = serial.data();
  board.vbios = vbios.data();
  if (const auto pci = GV_READ(nvmlPciInfo_t, nvmlDeviceGetPciInfo_v3, unit.handle)) {
    board.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci->domain, pci->bus, pci->device);
    board.pci_device_id = fmt::format("{:04x}", pci->pciDeviceId >> 16);
  }
  return unit;
}

std::optional<std::int64_t> NvmlReader::read_used_bytes(nvmlDevice_t handle) const {
  const auto memory = read<MemoryInfo, nvmlReturn_t(nvmlDevice_t, MemoryInfo*)>(
      "nvmlDeviceGetMemoryInfo_v2", handle);
  return memory ? std::optional<std::int64_t>(memory->used) : std::nullopt;
}

void NvmlReader::read_use(nvmlDevice_t handle, Board& board) const {
  read_group("power", board.unreadable, [&] {
    board.power_limit_w = thousandths(GV_READ(unsigned, nvmlDeviceGetEnforcedPowerLimit, handle));
  });
  board.reads_instant_power = field(handle, instant_power_field).has_value();
  read_group("temperature", board.unreadable, [&] {
    board.slowdown_temperature_c = GV_READ(unsigned, nvmlDeviceGetTemperatureThreshold, handle,
                                           NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
  });
  board.max_operating_temperature_c = GV_READ(unsigned, nvmlDeviceGetTemperatureThreshold, handle,
                                              NVML_TEMPERATURE_THRESHOLD_GPU_MAX);
  board.max_memory_temperature_c = GV_READ(unsigned, nvmlDeviceGetTemperatureThreshold, handle,
                                           NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
  if (const auto mode =
          GV_READ(nvmlGpuVirtualizationMode_t, nvmlDeviceGetVirtualizationMode, handle)) {
    board.virtual_gpu = *mode == NVML_GPU_VIRTUALIZATION_MODE_VGPU;
    board.passed_through = *mode == NVML_GPU_VIRTUALIZATION_MODE_PASSTHROUGH;
  }
  if (const auto source = GV_READ(nvmlPowerSource_t, nvmlDeviceGetPowerSource, handle)) {
    board.on_battery = *source == NVML_POWER_SOURCE_BATTERY;
  }
  if (const auto memory = GV_READ(nvmlMemory_t, nvmlDeviceGetMemoryInfo, handle)) {
    board.free_bytes = memory->free;
  }
  board.used_bytes = read_used_bytes(handle);
  board.persistent = is_set(GV_READ(nvmlEnableState_t, nvmlDeviceGetPersistenceMode, handle));
  board.display_active = is_set(GV_READ(nvmlEnableState_t, nvmlDeviceGetDisplayActive, handle));
  if (const auto use = GV_READ(nvmlUtilization_t, nvmlDeviceGetUtilizationRates, handle)) {
    board.utilization_percent = use->gpu;
  }
  board.processes = compute_processes(handle);
}

std::vector<ComputeProcess> NvmlReader::compute_processes(nvmlDevice_t handle) const {
  const auto list = [&](const char* function) {
    std::vector<nvmlProcessInfo_t> processes(256);
    auto count = static_cast<unsigned>(processes.size());
    const nvmlReturn_t status = call<decltype(nvmlDeviceGetComputeRunningProcesses_v3)>(
        function, handle, &count, processes.data());
    processes.resize(status == NVML_SUCCESS ? count : 0);
    return processes;
  };
  // Compositors, terminals and browsers hold a compute context too; only their load can make a
  // desktop busy.
  // Asking before and after covers one that starts or ends in between.
  std::vector<nvmlProcessInfo_t> drawing = list("nvmlDeviceGetGraphicsRunningProcesses_v3");
  const std::vector<nvmlProcessInfo_t> all = list("nvmlDeviceGetComputeRunningProcesses_v3");
  if (!all.empty()) {
    std::ranges::copy(list("nvmlDeviceGetGraphicsRunningProcesses_v3"),
                      std::back_inserter(drawing));
  }
  // A Python program that has asked for this run is waiting for it.
  const auto caller = os::environment_variable("GPUVALIDATE_CALLER");
  std::vector<ComputeProcess> computing;
  for (const nvmlProcessInfo_t& process : all) {
    if (std::ranges::count(drawing, process.pid, &nvmlProcessInfo_t::pid) > 0 ||
        caller == std::to_string(process.pid)) {
      continue;
    }
    Text name{};
    GV_CALL(nvmlSystemGetProcessName, process.pid, name.data(), 255U);
    computing.push_back({static_cast<int>(process.pid), name.data()});
  }
  return computing;
}

std::vector<std::pair<std::string, Event>> NvmlReader::users() const {
  std::vector<std::pair<std::string, Event>> events;
  for (const Unit& unit : units_) {
    if (!unit.identity.error) {
      events.emplace_back(unit.identity.uuid, Users{compute_processes(unit.handle)});
    }
  }
  return events;
}

EccCounts NvmlReader::read_ecc_counts(nvmlDevice_t handle) const {
  const auto errors = [&](nvmlMemoryErrorType_t type) {
    return GV_READ(unsigned long long, nvmlDeviceGetTotalEccErrors, handle, type,
                   NVML_VOLATILE_ECC);
  };
  return {errors(NVML_MEMORY_ERROR_TYPE_CORRECTED), errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED)};
}

std::vector<std::pair<std::string, Event>> NvmlReader::ecc_counts() const {
  std::vector<std::pair<std::string, Event>> events;
  for (const Unit& unit : units_) {
    if (!unit.identity.error) {
      events.emplace_back(unit.identity.uuid, read_ecc_counts(unit.handle));
    }
  }
  return events;
}

void NvmlReader::read_ecc(nvmlDevice_t handle, Board& board) const {
  if (nvmlEnableState_t current{}, pending{};
      GV_CALL(nvmlDeviceGetEccMode, handle, &current, &pending) == NVML_SUCCESS) {
    board.ecc_enabled = current == NVML_FEATURE_ENABLED;
  }
  const auto lifetime = [&](nvmlMemoryErrorType_t type) {
    return GV_READ(unsigned long long, nvmlDeviceGetTotalEccErrors, handle, type,
                   NVML_AGGREGATE_ECC);
  };
  const EccCounts counts = read_ecc_counts(handle);
  board.ecc_corrected = counts.corrected;
  board.ecc_uncorrected = counts.uncorrected;
  board.ecc_lifetime_corrected = lifetime(NVML_MEMORY_ERROR_TYPE_CORRECTED);
  board.ecc_lifetime_uncorrected = lifetime(NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
}

void NvmlReader::read_extras(nvmlDevice_t handle, Board& board) const {
  board.default_power_limit_w =
      thousandths(GV_READ(unsigned, nvmlDeviceGetPowerManagementDefaultLimit, handle));
  board.requested_power_limit_w =
      thousandths(GV_READ(unsigned, nvmlDeviceGetPowerManagementLimit, handle));
  if (unsigned least = 0, most = 0; GV_CALL(nvmlDeviceGetPowerManagementLimitConstraints, handle,
                                            &least, &most) == NVML_SUCCESS) {
    board.max_power_limit_w = most / 1e3;
  }
  board.slowdown_margin_c = field(handle, slowdown_margin_field);
  if (const auto sram = read<SramStatus, nvmlReturn_t(nvmlDevice_t, SramStatus*)>(
          "nvmlDeviceGetSramEccErrorStatus", handle)) {
    board.sram_threshold_exceeded = sram->threshold_exceeded != 0;
  }
  board.memory_unrepairable = is_set(read<unsigned, nvmlReturn_t(nvmlDevice_t, unsigned*)>(
      "nvmlDeviceGetUnrepairableMemoryFlag_v1", handle));
  board.recovery_action = field(handle, recovery_action_field);
  board.c2c = is_set(field(handle, c2c_link_count_field));
  if (const auto fabric = read<FabricInfo, nvmlReturn_t(nvmlDevice_t, FabricInfo*)>(
          "nvmlDeviceGetGpuFabricInfoV", handle)) {
    board.fabric_state = fabric->state;
    board.fabric_status = fabric->status;
    board.fabric_health = fabric->health;
  } else if (const auto older = GV_READ(nvmlGpuFabricInfo_t, nvmlDeviceGetGpuFabricInfo, handle)) {
    board.fabric_state = older->state;
    board.fabric_status = older->status;
  }
}

void NvmlReader::read_remapping(nvmlDevice_t handle, Board& board) const {
  if (unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
      GV_CALL(nvmlDeviceGetRemappedRows, handle, &corrected, &uncorrected, &pending, &failed) ==
      NVML_SUCCESS) {
    board.remapped_rows = corrected + uncorrected;
    board.remap_pending = pending != 0;
    board.remap_failed = failed != 0;
    board.remapped_rows_uncorrected = uncorrected;
  }
  if (const auto banks =
          board.remapped_rows > 0
              ? GV_READ(nvmlRowRemapperHistogramValues_t, nvmlDeviceGetRowRemapperHistogram, handle)
              : std::nullopt) {
    board.banks_without_spare_rows = banks->none;
  }
  const auto single_bit = field(handle, NVML_FI_DEV_RETIRED_SBE);
  const auto double_bit = field(handle, NVML_FI_DEV_RETIRED_DBE);
  if (single_bit && double_bit) {
    board.retired_pages = *single_bit + *double_bit;
    board.retired_pages_uncorrected = *double_bit;
  }
  board.retirement_pending =
      is_set(GV_READ(nvmlEnableState_t, nvmlDeviceGetRetiredPagesPendingStatus, handle));
}

void NvmlReader::read_pcie(nvmlDevice_t handle, Board& board) const {
  board.pcie_max_generation = GV_READ(unsigned, nvmlDeviceGetMaxPcieLinkGeneration, handle);
  board.pcie_max_width = GV_READ(unsigned, nvmlDeviceGetMaxPcieLinkWidth, handle);
  board.pcie_card_generation = GV_READ(unsigned, nvmlDeviceGetGpuMaxPcieLinkGeneration, handle);
  board.pcie_replays = GV_READ(unsigned, nvmlDeviceGetPcieReplayCounter, handle);
}

void NvmlReader::read_nvlinks(nvmlDevice_t handle, Board& board) const {
  for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
    const auto state = GV_READ(nvmlEnableState_t, nvmlDeviceGetNvLinkState, handle, link);
    if (!state) {
      continue;
    }
    const bool up = *state == NVML_FEATURE_ENABLED;
    board.nvlinks_up = board.nvlinks_up.value_or(0) + (up ? 1 : 0);
    board.nvlinks_down = board.nvlinks_down.value_or(0) + (up ? 0 : 1);
    if (!up) {
      continue;
    }
    // A recovery retrains the link; the errors that a replay corrects are routine.
    std::optional<double> count = GV_READ(unsigned long long, nvmlDeviceGetNvLinkErrorCounter,
                                          handle, link, NVML_NVLINK_ERROR_DL_RECOVERY);
    if (!count) {
      count = field(handle, nvlink_5_recoveries_field, link);
      for (const unsigned id : nvlink_5_error_fields) {
        if (const auto errors = count ? field(handle, id, link) : std::nullopt) {
          board.nvlink_packet_errors = board.nvlink_packet_errors.value_or(0) + *errors;
        }
      }
    }
    if (count) {
      board.nvlink_errors = board.nvlink_errors.value_or(0) + *count;
    }
  }
  for (const unsigned id : {NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL,
                            NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL}) {
    if (const auto count = board.nvlinks_up > 0 ? field(handle, id) : std::nullopt) {
      board.nvlink_crc_errors = board.nvlink_crc_errors.value_or(0) + *count;
    }
  }
}

void NvmlReader::read_mig(nvmlDevice_t handle, Board& board) const {
  unsigned current = 0, pending = 0;
  if (GV_CALL(nvmlDeviceGetMigMode, handle, &current, &pending) != NVML_SUCCESS) {
    return;
  }
  board.mig_enabled = current != 0;
  board.mig_pending = pending != 0;
  const unsigned slots =
      current != 0 ? GV_READ(unsigned, nvmlDeviceGetMaxMigDeviceCount, handle).value_or(0) : 0;
  for (unsigned slot = 0; slot < slots; ++slot) {
    const auto slice = GV_READ(nvmlDevice_t, nvmlDeviceGetMigDeviceHandleByIndex, handle, slot);
    if (Text uuid{}; slice && GV_CALL(nvmlDeviceGetUUID, *slice, uuid.data(),
                                      NVML_DEVICE_UUID_V2_BUFFER_SIZE) == NVML_SUCCESS) {
      board.mig_uuids.emplace_back(uuid.data());
    }
  }
}

Nvml NvmlReader::snapshot() const {
  Nvml nvml{.path = library_.path(),
            .load_error = library_.error(),
            .init_status = init_status_,
            .simulated = library_.symbol("gpuvalidate_stand_in") != nullptr};
  if (Text version{};
      works() && GV_CALL(nvmlSystemGetDriverVersion, version.data(), 255U) == NVML_SUCCESS) {
    nvml.driver_version = version.data();
  }
  for (const Unit& unit : units_) {
    Board& board = nvml.boards.emplace_back(unit.identity);
    if (board.error) {
      continue;
    }
    if (unsigned ignored = 0; GV_CALL(nvmlDeviceGetTemperature, unit.handle, NVML_TEMPERATURE_GPU,
                                      &ignored) == NVML_ERROR_GPU_IS_LOST) {
      board.error = NVML_ERROR_GPU_IS_LOST;
      continue;
    }
    read_use(unit.handle, board);
    read_group("ecc", board.unreadable, [&] { read_ecc(unit.handle, board); });
    read_group("remap", board.unreadable, [&] { read_remapping(unit.handle, board); });
    if (!watches_) {
      read_group("pcie", board.unreadable, [&] { read_pcie(unit.handle, board); });
      read_group("nvlink", board.unreadable, [&] { read_nvlinks(unit.handle, board); });
    }
    // One lost sample among many hides nothing.
    for (const auto& [group, count] : unit.failed_samples) {
      if (2 * count >= unit.samples) {
        board.unreadable[group] = unit.last_failure.at(group);
      }
    }
    read_extras(unit.handle, board);
    read_mig(unit.handle, board);
  }
  return nvml;
}

Reading NvmlReader::read_telemetry(nvmlDevice_t handle,
                                   std::map<std::string, int>& unreadable) const {
  Reading reading{
      .clock_mhz = GV_READ(unsigned, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_SM),
      .memory_clock_mhz = GV_READ(unsigned, nvmlDeviceGetClockInfo, handle, NVML_CLOCK_MEM),
      .memory_temperature_c = field(handle, NVML_FI_DEV_MEMORY_TEMP),
      .power_w = thousandths(field(handle, instant_power_field)),
      .fan_percent = GV_READ(unsigned, nvmlDeviceGetFanSpeed, handle)};
  if (const auto margin = read<TemperatureMargin, nvmlReturn_t(nvmlDevice_t, TemperatureMargin*)>(
          "nvmlDeviceGetMarginTemperature", handle)) {
    reading.temperature_margin_c = margin->degrees;
  }
  if (reading.memory_temperature_c == 0) {
    reading.memory_temperature_c.reset();
  }
  read_group("temperature", unreadable, [&] {
    reading.temperature_c =
        GV_READ(unsigned, nvmlDeviceGetTemperature, handle, NVML_TEMPERATURE_GPU);
  });
  read_group("power", unreadable, [&] {
    if (!reading.power_w) {
      reading.power_w = thousandths(GV_READ(unsigned, nvmlDeviceGetPowerUsage, handle));
    }
  });
  read_group("pcie", unreadable, [&] {
    reading.pcie_generation = GV_READ(unsigned, nvmlDeviceGetCurrPcieLinkGeneration, handle);
    reading.pcie_width = GV_READ(unsigned, nvmlDeviceGetCurrPcieLinkWidth, handle);
  });
  read_group("clocks", unreadable, [&] { reading.reasons = read_reasons(handle); });
  return reading;
}

std::optional<std::map<std::string, double>> NvmlReader::read_reasons(nvmlDevice_t handle) const {
  using ReadReasons = decltype(nvmlDeviceGetCurrentClocksThrottleReasons);
  auto bits =
      read<unsigned long long, ReadReasons>("nvmlDeviceGetCurrentClocksEventReasons", handle);
  if (!bits) {
    bits = GV_READ(unsigned long long, nvmlDeviceGetCurrentClocksThrottleReasons, handle);
  }
  if (!bits) {
    return std::nullopt;
  }
  std::map<std::string, double> reasons;
  for (const auto& [bit, name] : reason_bits) {
    if ((*bits & bit) != 0) {
      reasons[name] = 1;
    }
  }
  return reasons;
}

void NvmlReader::listen_for_xids() {
  if (GV_CALL(nvmlEventSetCreate, &events_) != NVML_SUCCESS) {
    return;
  }
  for (Unit& unit : units_) {
    unit.identity.reports_xids =
        !unit.identity.error && GV_CALL(nvmlDeviceRegisterEvents, unit.handle,
                                        nvmlEventTypeXidCriticalError, events_) == NVML_SUCCESS;
  }
}

std::vector<std::pair<std::string, Event>> NvmlReader::sample() {
  std::vector<std::pair<std::string, Event>> events;
  for (Unit& unit : units_) {
    if (unit.identity.error) {
      continue;
    }
    std::map<std::string, int> unreadable;
    events.emplace_back(unit.identity.uuid, read_telemetry(unit.handle, unreadable));
    ++unit.samples;
    for (const auto& [group, status] : unreadable) {
      ++unit.failed_samples[group];
      unit.last_failure[group] = status;
    }
  }
  add_new_xids(events);
  return events;
}

std::vector<std::pair<std::string, Event>> NvmlReader::glance() {
  std::vector<std::pair<std::string, Event>> events;
  for (const Unit& unit : units_) {
    if (unit.identity.error) {
      continue;
    }
    events.emplace_back(
        unit.identity.uuid,
        Reading{.clock_mhz = GV_READ(unsigned, nvmlDeviceGetClockInfo, unit.handle, NVML_CLOCK_SM),
                .temperature_c =
                    GV_READ(unsigned, nvmlDeviceGetTemperature, unit.handle, NVML_TEMPERATURE_GPU),
                .reasons = read_reasons(unit.handle)});
    events.emplace_back(unit.identity.uuid, Users{.used_bytes = read_used_bytes(unit.handle)});
  }
  add_new_xids(events);
  return events;
}

void NvmlReader::add_new_xids(std::vector<std::pair<std::string, Event>>& events) const {
  // A program that faults can log hundreds at once, and one that matters may be behind them.
  constexpr int most_taken = 256;
  nvmlEventData_t event{};
  for (int taken = 0; events_ != nullptr && taken < most_taken &&
                      GV_CALL(nvmlEventSetWait_v2, events_, &event, 0U) == NVML_SUCCESS;
       ++taken) {
    for (const Unit& unit : units_) {
      if (unit.handle != event.device) {
        continue;
      }
      events.emplace_back(unit.identity.uuid,
                          Xid{static_cast<int>(event.eventData), unit.identity.pci_address,
                              std::string(bare_xid_text), true});
    }
  }
}

}  // namespace gv::worker
