// Describes the GPUs through the driver API, which works with any driver and card, however old.
// `gpuvalidate-probe load LIBRARY` only loads that library.

#include <fmt/core.h>

#include <array>
#include <iostream>

#include "host/os/gpu_driver.hpp"
#include "host/worker/channel.hpp"
#include "host/worker/probe/attributes.hpp"

namespace gv::worker {
namespace {

constexpr int not_found = 500;

// Every argument here is an int or a pointer, so the call states the signature.
template <class... Arguments>
int call(const os::SharedLibrary& library, const char* name, Arguments... arguments) {
  void* function = library.symbol(name);
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                             : not_found;
}

std::string uuid_of(const os::SharedLibrary& cuda, int handle, const Device& device) {
  std::array<unsigned char, 16> bytes{};
  if (call(cuda, "cuDeviceGetUuid_v2", bytes.data(), handle) != 0 &&
      call(cuda, "cuDeviceGetUuid", bytes.data(), handle) != 0) {
    return "PCI-" + device.pci_address;
  }
  std::string text = device.is_mig_slice() ? "MIG" : "GPU";
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const bool starts_group = at == 0 || (at >= 4 && at <= 10 && at % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", bytes.at(at));
  }
  return text;
}

Device describe(const os::SharedLibrary& cuda, int index, int count) {
  const auto handle_of = [&](int ordinal) {
    int handle = ordinal;
    call(cuda, "cuDeviceGet", &handle, ordinal);
    return handle;
  };
  const int handle = handle_of(index);
  std::array<char, 257> name{};
  call(cuda, "cuDeviceGetName", name.data(), 256, handle);
  std::size_t memory_bytes = 0;
  call(cuda, "cuDeviceTotalMem_v2", &memory_bytes, handle);

  Device device{
      .index = index, .name = name.data(), .memory_bytes = static_cast<std::int64_t>(memory_bytes)};
  for (const DeviceAttribute& attribute : device_attributes) {
    int value = 0;
    if (call(cuda, "cuDeviceGetAttribute", &value, attribute.number, handle) == 0) {
      device.attributes[attribute.name] = value;
    }
  }
  if (os::has_wddm()) {
    device.attributes["wddm"] = device.attribute("tcc_driver") == 0 ? 1 : 0;
  }
  device.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", device.attribute("pci_domain_id"),
                                   device.attribute("pci_bus_id"), device.attribute("pci_slot"));
  device.uuid = uuid_of(cuda, handle, device);
  for (int other = 0; other < count; ++other) {
    int possible = 0;
    if (other != index) {
      call(cuda, "cuDeviceCanAccessPeer", &possible, handle, handle_of(other));
    }
    if (possible != 0) {
      device.peers.push_back(other);
    }
  }
  return device;
}

void initialise(const os::SharedLibrary& cuda, Driver& driver) {
  driver.simulated = cuda.symbol("gpuvalidate_stand_in") != nullptr;
  call(cuda, "cuDriverGetVersion", &driver.cuda_version);
  int count = 0;
  driver.init_status = call(cuda, "cuInit", 0U);
  if (driver.init_status == 0) {
    driver.init_status = call(cuda, "cuDeviceGetCount", &count);
  }
  if (driver.init_status != 0) {
    const char* text = nullptr;
    call(cuda, "cuGetErrorString", *driver.init_status, &text);
    driver.init_error = text != nullptr ? text : "unknown error";
    return;
  }
  for (int index = 0; index < count; ++index) {
    driver.devices.push_back(describe(cuda, index, count));
  }
}

}  // namespace
}  // namespace gv::worker

int main(int argc, char** argv) {
  const bool load_only = argc == 3 && std::string_view(argv[1]) == "load";
  const gv::os::SharedLibrary library =
      load_only ? gv::os::SharedLibrary(argv[2]) : gv::os::load_cuda_driver();
  gv::Driver driver{.path = library.path(), .load_error = library.error()};
  if (!load_only && driver.load_error.empty()) {
    gv::worker::initialise(library, driver);
  }
  gv::worker::send(driver);
  // Linux's driver takes 0.15 s to set a GPU up for the first CUDA process and to tidy up after the
  // last. So this one stays until it is dismissed.
  if (!driver.devices.empty() && !gv::os::has_wddm()) {
    std::cin.get();
  }
}
