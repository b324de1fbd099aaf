#pragma once

#include "host/base/json_fields.hpp"
#include "host/model/json.hpp"
#include "host/model/names.hpp"

// The members of each model type that are stored. These names are the result and journal formats.
namespace gv {

GV_FIELDS(Finding, code, severity, blame, message, evidence, fix, gpu, check, caused_by, certain,
          needs_reboot, accepted, culprit, checks, peer, host, of_cluster)
GV_FIELDS(Interval, start_s, end_s)
GV_FIELDS(Check, id, status, note, value, unit, samples, noisy, shared, basis, expected, ordinary,
          warn_below, fail_below, peak, efficiency, clock_mhz, power_w, flop_per_byte, start_s,
          end_s, rounds, shape, planned_shape, library, metrics, details, sm_cycles, wrong_sms,
          slow_sms)
GV_FIELDS(Reading, t_s, clock_mhz, memory_clock_mhz, temperature_c, memory_temperature_c, power_w,
          pcie_generation, pcie_width, fan_percent, temperature_margin_c, reasons)
GV_FIELDS(Gpu, index, uuid, name, compute_capability, architecture, pci_address, pci_device_id,
          serial, vbios, sm_count, cores, clock_mhz, memory_clock_mhz, memory_bytes,
          memory_bus_bits, l2_bytes, ecc, display, peak_bandwidth_gbs, power_limit_w,
          share_of_model, model, conclusion, checks, telemetry)
GV_FIELDS(PeerLink, from, to, access, status, gbs, latency_us)
GV_FIELDS(Host, name, os, kernel, architecture, inside)
GV_FIELDS(StackLine, layer, status, text)
GV_FIELDS(NetworkPort, name, board, link_layer, state, gbit_per_s, errors)
GV_FIELDS(Network, ports, gpudirect)
GV_FIELDS(ClusterHost, rank, name, status, gpus, pair_gbs)
GV_FIELDS(Cluster, hosts, checks, rounds)
GV_FIELDS(Result, schema, verdict, simulated, planted, started, duration_s, command, level, seed,
          host, software, stack, frameworks, gpus, peers, findings, left_out, pulsed, partial,
          options, network, cluster)

GV_FIELDS(Device, index, name, uuid, pci_address, memory_bytes, attributes, peers)
GV_FIELDS(Driver, path, load_error, init_status, init_error, cuda_version, devices, simulated)
GV_FIELDS(ComputeProcess, pid, name)
GV_FIELDS(Board, index, error, uuid, name, pci_address, pci_device_id, serial, vbios, power_limit_w,
          default_power_limit_w, slowdown_temperature_c, max_operating_temperature_c,
          utilization_percent, display_active, processes, ecc_enabled, ecc_corrected,
          ecc_uncorrected, remapped_rows, remap_pending, remap_failed, retired_pages,
          retirement_pending, reports_xids, recovery_action, pcie_max_generation, pcie_max_width,
          pcie_card_generation, pcie_replays, c2c, nvlinks_up, nvlinks_down, nvlink_errors,
          fabric_state, mig_enabled, mig_pending, mig_uuids, max_memory_temperature_c, virtual_gpu,
          on_battery, persistent, free_bytes, ecc_lifetime_corrected, ecc_lifetime_uncorrected,
          sram_threshold_exceeded, remapped_rows_uncorrected, banks_without_spare_rows,
          retired_pages_uncorrected, nvlink_crc_errors, requested_power_limit_w, max_power_limit_w,
          slowdown_margin_c, passed_through, memory_unrepairable, fabric_status, fabric_health,
          nvlink_packet_errors, used_bytes, reads_instant_power, unreadable)
GV_FIELDS(LinkErrors, corrected, uncorrected)
GV_FIELDS(BusDevice, address, device_id, driver, slot_width, path_gbs, errors)
GV_FIELDS(Bus, gpus, confined, cuda_visible_devices, runs_dynamic_boost)
GV_FIELDS(Nvml, path, load_error, init_status, driver_version, boards, simulated)
GV_FIELDS(Xid, code, pci_address, text, during_run, of_switch)

GV_FIELDS(Limit, warn_below, fail_below)
GV_FIELDS(Policy, strict, expect_gpus, expect_model, accepted, limits, owns_machine)
GV_FIELDS(RunStarted, format, command, level, seed, started, version, built_cuda_version, host,
          policy, planted, kernel_log_readable, pulsed, partial, options)
GV_FIELDS(Diagnosis, stack, findings, not_checked, frameworks)
GV_FIELDS(Baseline, started, software, gpu, partial, pin_command)
GV_FIELDS(Planned, checks)
GV_FIELDS(NotRun, check, reason, why)
GV_FIELDS(WorkerReady, build, software, simulated)
GV_FIELDS(CheckStarted, check)
GV_FIELDS(WrongWord, offset, expected, actual)
GV_FIELDS(Mismatches, against, count, first, bits_set, bits_cleared, unwritten, place)
GV_FIELDS(Progress, work_per_s, wrong_so_far, clock_mhz)
GV_FIELDS(Measurement, check, seed, shape, planned_shape, reference_size, variant, fits_in_cache,
          near_gpu, work, bytes, seconds, clocks_mhz, load, mismatches, canary_caught, metrics,
          details, sm_cycles, wrong_sms, peer, group_id, planted, fingerprint, retest)
GV_FIELDS(CheckError, check, kind, code, message)
GV_FIELDS(WorkerEnded, worker, phase, check, ending, code, abandoned, stderr_tail)
GV_FIELDS(Users, processes, used_bytes)
GV_FIELDS(EccCounts, corrected, uncorrected)
GV_FIELDS(WrongSoFar, measured)
GV_FIELDS(NcclLog, transports, warnings, settings, network_interface, provider)
GV_FIELDS(RankOutcome, party, gpu, joined, lost, measured, error, ended, wrong, log)
GV_FIELDS(GroupTrial, check, round, parties, measured, troubles, log)
GV_FIELDS(RunEnded, interrupted_by)

GV_FIELDS(Plant, kind, amount, bit, band)
GV_FIELDS(Seat, group_id, rank, ranks)
GV_FIELDS(Task, check, seed, level, seconds, peak_per_s, shrink, source, target, seat, prepare_only,
          drives_display, may_be_shared, pulse, retest, plant)

}  // namespace gv
