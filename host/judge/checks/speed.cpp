// From timed samples to a rate and its peak.

#include <fmt/core.h>

#include <algorithm>

#include "host/base/statistics.hpp"
#include "host/base/text.hpp"
#include "host/judge/checks/check_context.hpp"
#include "host/judge/checks/ordinary_card.hpp"
#include "host/judge/checks/samples.hpp"
#include "host/judge/expectations.hpp"
#include "host/judge/health/host_link.hpp"
#include "host/judge/health/telemetry.hpp"
#include "suites/llm/shape.hpp"

namespace gv {
namespace {

// Boost and overclocks pass the computed peak, but no right timer shows three times it. A
// convolution by transforms may do one multiplication where the direct one does nine.
constexpr double above_peak = 1.02, impossible_speed = 3, impossible_convolution = 9;
// A context switch can disturb the cycle counter.
constexpr double impossible_clock = 3;
// The power limit takes up to a second to bring a healthy card's clock down, and NVML may average
// power over a second.
constexpr double settling_s = 1, shortest_sagging_s = 2.5;
// An instant reading is renewed ten times a second. At the power limit it swings by a tenth, so a
// short load needs all of them.
constexpr double instant_settling_s = 0.2;
// Every card loses a little as it warms up.
constexpr double noted_sag = 0.03, warned_sag = 0.10;
// The step below its highest clock at which a laptop's memory often computes.
constexpr double laptop_memory_step = 0.75;

struct Samples {
  std::vector<double> rates;       // in the check's unit
  std::vector<double> per_mhz;     // each rate over its own clock
  std::vector<double> clocks_mhz;  // those that are credible
  bool valid = true;
};

Samples samples_of(const CheckContext& context) {
  Samples samples;
  const double rated_mhz = rated_clock_mhz(context.device());
  for (const Measurement* measured : context.record.measurements) {
    const std::vector<double> rates = rates_of(*measured, context.info.scale());
    samples.valid &= rates.size() == measured->seconds.size();
    for (std::size_t at = 0; at < rates.size(); ++at) {
      const double rate = samples.rates.emplace_back(rates[at]);
      const double clock_mhz = at < measured->clocks_mhz.size() ? measured->clocks_mhz[at] : 0;
      if (!(clock_mhz > lowest_counted_mhz && clock_mhz < impossible_clock * rated_mhz)) {
        continue;
      }
      samples.clocks_mhz.push_back(clock_mhz);
      samples.per_mhz.push_back(rate / clock_mhz);
    }
  }
  samples.valid &= !samples.rates.empty();
  return samples;
}

// Sets the peak and says how it was found.
void find_peak(const CheckContext& context, double clock_mhz) {
  const GpuRecord& gpu = context.gpu;
  const Device& device = context.device();
  const CheckInfo& info = context.info;
  std::optional<double> peak_per_s;
  std::string arithmetic;
  if (info.speed.rate == Rate::memory && device.is_integrated() && gpu.model != nullptr) {
    // CUDA's figures for such memory are not to be trusted.
    peak_per_s = gpu.model->memory_gbs.value * 1e9;
    arithmetic = "its model's rating";
  } else if (info.speed.rate == Rate::memory && memory_peak_per_s(device)) {
    const double share =
        gpu.is_laptop() ? std::clamp(memory_clock_share(gpu).value_or(0), laptop_memory_step, 1.0)
                        : 1;
    peak_per_s = share * *memory_peak_per_s(device);
    arithmetic =
        fmt::format("2 x {:.0f} MHz x {} bits / 8",
                    share * static_cast<double>(device.attribute("memory_clock_khz")) / 1e3,
                    device.attribute("memory_bus_bits"));
  } else if (follows_clock(info.speed.rate)) {
    peak_per_s = arithmetic_peak_per_s(device, info.unit_of_sm, clock_mhz);
    arithmetic = fmt::format("{} SMs x {} per cycle x {:.0f} MHz", device.attribute("sm_count"),
                             per_cycle(device, info.unit_of_sm).value_or(0), clock_mhz);
  } else if (const auto path = host_path_of(gpu); info.speed.rate == Rate::host_link && path) {
    const auto& link = std::get<method::Link>(info.method);
    const int directions = link.to_device && link.to_host ? 2 : 1;
    peak_per_s = directions * path->gbs * 1e9;
    arithmetic = fmt::format("{} x {}", directions, path->text);
  }
  if (!(peak_per_s > 0.0)) {
    return;
  }
  context.check.peak = to_five_digits(*peak_per_s * info.scale());
  context.check.details.push_back(
      fmt::format("peak: {} = {} {}", arithmetic, number_text(*context.check.peak), info.unit()));
}

// The stretches in which the check loaded the GPU for long enough to show its power.
std::vector<Interval> settled_loads(const CheckContext& context) {
  const std::vector<Interval>& intervals = context.record.intervals;
  std::vector<Interval> settled;
  if (const auto load = context.record.measurements.back()->load; load && !intervals.empty()) {
    const double ended_s = intervals.back().end_s;
    const double wait_s =
        context.gpu.board().reads_instant_power == true ? instant_settling_s : settling_s;
    settled.push_back({ended_s + load->start_s + wait_s, ended_s + load->end_s});
  }
  for (const Interval interval : intervals) {
    if (context.info.is_burn() && interval.end_s - interval.start_s >= 2 * settling_s) {
      settled.push_back({interval.start_s + settling_s, interval.end_s});
    }
  }
  return settled;
}

void measure_power(const CheckContext& context) {
  std::vector<double> watts;
  for (const Interval load : settled_loads(context)) {
    std::ranges::copy(values_of(context.gpu.readings_during(load), &Reading::power_w),
                      std::back_inserter(watts));
  }
  if (!watts.empty()) {
    context.check.power_w = to_five_digits(median(watts));
  }
}

void describe_tokens(Check& check) {
  std::vector<std::string> parts;
  if (const auto layers = check.metrics.find("layers");
      layers != check.metrics.end() && layers->second < llm::llama3_8b.layers) {
    parts.push_back(
        fmt::format("scaled from {} of {} layers", layers->second, llm::llama3_8b.layers));
  }
  if (check.power_w) {
    const double joules = check.metrics["joules_per_token"] =
        to_five_digits(*check.power_w / *check.value);
    parts.push_back(fmt::format("{:.3g} J a token", joules));
  }
  parts.emplace_back("as a tuned engine");
  check.note = join(parts, "; ");
  check.details.emplace_back("this is what a tuned engine can reach; most programs reach less");
}

void judge_sag(const CheckContext& context) {
  const std::vector<double>& rates = context.check.samples;
  double loaded_s = 0;
  for (const Interval interval : context.record.intervals) {
    loaded_s += interval.end_s - interval.start_s;
  }
  const std::optional<double> sustained = sustained_share(rates);
  if (!sustained || loaded_s < shortest_sagging_s) {
    return;
  }
  const double sag = 1 - *sustained;
  context.check.metrics["sag"] = to_five_digits(sag);
  if (sag >= noted_sag) {
    context.raise(make_finding("burn.sag",
                               fmt::format("{} sagged by {:.0f}% as the burn went on.",
                                           context.check.id, 100 * sag),
                               {fmt::format("from {} to {} {}", number_text(rates.front()),
                                            number_text(rates.back()), context.check.unit)})
                      .graded(sag >= warned_sag ? Severity::warn : Severity::info)
                      .showing({.clock = true}));
  }
}

void reject_timing(const CheckContext& context, const std::string& why) {
  context.raise(make_finding(
      "speed.invalid",
      fmt::format("The timing of {} is impossible, so it gives no speed.", context.check.id),
      {why}));
}

}  // namespace

void judge_speed(const CheckContext& context) {
  Check& check = context.check;
  const Measurement& last = *context.record.measurements.back();
  check.shape = last.shape;
  check.planned_shape = last.planned_shape;
  if (context.info.speed.rate == Rate::none) {
    if (const auto clock_mhz = counted_clock_mhz(last)) {
      check.clock_mhz = std::round(*clock_mhz);
    }
    return;
  }
  // No speed goes out for an answer that was wrong or unchecked.
  if (context.has_failed()) {
    return;
  }
  if (context.run.start->pulsed) {
    check.note = "right; a pulsed load has no speed";
    return;
  }
  if (last.fits_in_cache) {
    check.note = "right, but too little memory is free to measure its speed";
    if (!context.gpu.shared()) {
      context.raise(make_finding(
          "run.out_of_memory",
          fmt::format("Too little memory is free to measure the speed of {}.", check.id)));
    }
    return;
  }
  const Samples samples = samples_of(context);
  if (!samples.valid) {
    return reject_timing(context, "a time was zero, negative or missing");
  }

  const bool per_cycle_counts = follows_clock(context.info.speed.rate) && !samples.per_mhz.empty();
  const double value = median(samples.rates);
  // The clock moves between samples; this is the one at which the median work per cycle gives the
  // median rate.
  const double clock_mhz = per_cycle_counts             ? value / median(samples.per_mhz)
                           : samples.clocks_mhz.empty() ? rated_clock_mhz(context.device())
                                                        : median(samples.clocks_mhz);
  if (!samples.clocks_mhz.empty()) {
    check.clock_mhz = std::round(clock_mhz);
  }
  find_peak(context, clock_mhz);
  // A virtual machine may misreport its link, so beating that peak proves nothing.
  if (context.info.speed.rate == Rate::host_link && check.peak && value > *check.peak) {
    check.peak.reset();
  }
  if (const double best = *std::ranges::max_element(samples.rates);
      check.peak && best > *check.peak * (context.info.is<method::Conv>() ? impossible_convolution
                                                                          : impossible_speed)) {
    return reject_timing(context, fmt::format("{} {} is several times the peak", number_text(best),
                                              context.info.unit()));
  }

  check.value = to_five_digits(value);
  std::ranges::transform(samples.rates, std::back_inserter(check.samples), to_five_digits);
  if (check.peak) {
    check.efficiency = to_five_digits(value / *check.peak);
  }
  if (last.bytes > 0.0) {
    check.flop_per_byte = to_five_digits(last.work / *last.bytes);
  }
  const bool mixed_passes =
      check.metrics.contains("coverage") || context.info.speed.rate == Rate::peer_link;
  check.noisy = !mixed_passes && is_noisy(per_cycle_counts ? samples.per_mhz : samples.rates,
                                          context.info.speed.rate);
  measure_power(context);
  if (context.info.counts_tokens()) {
    describe_tokens(check);
  }
  check.shared = context.gpu.shared();
  if (check.shared) {
    check.note = (context.info.counts_tokens() ? check.note + "; " : "") +
                 "speed not judged: the GPU is shared";
    return;
  }
  if (check.noisy && context.info.speed.rate != Rate::cache) {
    context.raise(make_finding(
        "speed.noisy", "Some checks' samples never settled, so comparing them is inconclusive."));
  }
  if (check.efficiency > above_peak && !context.gpu.is_laptop()) {
    context.raise(make_finding(
        "speed.above_peak",
        fmt::format("{} ran at {:.0f}% of the computed peak.", check.id, 100 * *check.efficiency),
        {"an overclock, or an algorithm such as Winograd that needs fewer operations"}));
  }
  judge_limits(context, clock_mhz);
  if (context.info.speed.rate == Rate::arithmetic) {
    judge_loaded_clock(context);
  }
  if (context.info.is_burn() && context.info.speed.rate == Rate::arithmetic &&
      !context.device().is_virtual()) {
    judge_sag(context);
  }
}

}  // namespace gv
