#include "suites/sm_test.hpp"

#include <algorithm>
#include <numeric>

#include "host/base/statistics.hpp"
#include "host/base/text.hpp"
#include "kernels/sm_reference.hpp"
#include "suites/harness/in_parallel.hpp"

namespace gv::suites {
namespace {

using kernels::SmAnswer;
using kernels::SmLaunch;
using kernels::SmWork;
using kernels::Unit;
using UnitKind = kernels::UnitInfo::Kind;

// On a few threads, which is enough to finish while the GPU works.
std::vector<std::uint32_t> known_answers(const SmWork& work) {
  constexpr std::size_t sharers = 4;
  const kernels::Reference reference = reference_for(work);
  std::vector<std::uint32_t> known(about(work.unit).distinct);
  in_parallel(sharers, [&](std::size_t first) {
    for (std::size_t thread = first; thread < known.size(); thread += sharers) {
      known[thread] = reference(thread);
    }
  });
  return known;
}

double median_cycles(std::span<const BlockReport> reports) {
  std::vector<double> cycles(reports.size());
  std::ranges::transform(reports, cycles.begin(), [](const BlockReport& report) {
    return static_cast<double>(report.visit.cycles);
  });
  return std::max(median(cycles), 1.0);
}

// Another key gives other neighbours.
kernels::SmSubset first_group(std::uint32_t sm_count, std::uint64_t key) {
  kernels::SmSubset group{.count = sm_count,
                          .size = (sm_count + sm_groups - 1) / sm_groups,
                          .stride = static_cast<std::uint32_t>(key % sm_count),
                          .offset = static_cast<std::uint32_t>((key >> 32) % sm_count)};
  while (std::gcd(group.stride, sm_count) != 1) {
    ++group.stride;
  }
  return group;
}

}  // namespace

SmTest::SmTest(Session& session, const Task& task, Load load)
    : session_(session),
      task_(task),
      load_(load),
      stopwatch_(session),
      injector_(task, session),
      tally_(session.device.sm_count) {
  record_.canary_caught = true;
  if (load == Load::with_memory) {
    memory_.emplace(session, parse_seed(task.seed));
  }
}

SmLaunch SmTest::launch_for(const SmWork& work, Batch batch) {
  const int sm_count = session_.device.sm_count;
  const int victim = static_cast<int>(parse_seed(task_.seed) % sm_count);
  SmLaunch launch{.blocks = blocks_on(sm_count, work.unit),
                  .fault = {task_.plant.kind == PlantKind::wrong_sm ? victim : -1,
                            task_.plant.kind == PlantKind::slow_sm ? victim : -1},
                  .mixed = {.cycles = static_cast<std::uint32_t>(batch.launch_cycles)}};
  if (about(work.unit).kind == UnitKind::beyond_sm) {
    session_.keep<SmTable>().fill_for(work, launch);
  }
  if (memory_) {
    memory_->direct(launch.mixed);
  }
  if (load_ == Load::some_sms) {
    launch.mixed.working = first_group(sm_count, work.key);
  }
  return launch;
}

void SmTest::exercise(Unit unit, std::uint64_t key, Batch batch) {
  SmWork work{unit, key, about(unit).rounds,
              static_cast<std::uint32_t>(session_.device.block_shared_bytes / 4)};
  auto known = std::async(std::launch::async, known_answers, work);
  SmLaunch launch = launch_for(work, batch);

  std::vector<SmAnswer> right;
  const auto run_and_check = [&](int launches) {
    Outcome outcome = run(work, launch, launches);
    if (right.empty()) {
      right = right_answers(unit, known.get(), outcome.reports);
      test_checker(outcome, right, key);
    }
    check(outcome, right);
    return outcome;
  };

  // A unit's first launch is short and alone: a GPU that computes wrong may not survive a batch.
  // It also shows how many repeats fill a long launch.
  if (about(unit).kind != UnitKind::mixed && !repeats_.contains(unit)) {
    const double short_cycles = median_cycles(run_and_check(1).reports);
    repeats_[unit] =
        static_cast<int>(std::clamp(std::round(batch.launch_cycles / short_cycles), 1.0, 256.0));
    batch.launch_cycles = short_cycles * repeats_[unit];
  }
  work.repeats = repeats_.contains(unit) ? repeats_.at(unit) : 1;
  if (!std::exchange(is_armed_, true)) {
    injector_.arm(batch.launch_cycles);
  }
  keep_times(work, run_and_check(batch.launches));
  // A desktop can keep an SM from one launch, and its warps can fall into a slower rhythm. Only an
  // SM at fault is missing or slow in all of these.
  for (int extra = 0; extra < 16 && !tally_.is_settled(unit); ++extra) {
    keep_times(work, run_and_check(1));
  }
  if (memory_ && !found_wrong() && !std::exchange(memory_checker_tested_, true)) {
    test_memory_checker(work, launch);
  }
}

SmTest::Outcome SmTest::run(const SmWork& work, SmLaunch& launch, int launches) {
  const std::uint32_t threads = about(work.unit).threads;
  auto& reports = session_.keep<SmReports>();
  reports.expect(launches, launch.blocks, threads);
  const bool plants_in_memory = memory_ && task_.plant.kind == PlantKind::wrong_word;
  // So that the first lap does not include the cost of launching.
  kernels::spin(session_.device.clock_khz / 20, session_.stream.get());
  std::vector<kernels::SmSubset> working;
  for (int number = 0; number < launches; ++number) {
    reports.direct(launch, number);
    stopwatch_.start();
    if (!injector_.drops_launch()) {
      kernels::run_on_each_sm(work, launch, session_.stream.get());
    }
    injector_.while_timed();
    stopwatch_.stop();
    injector_.before_check(plants_in_memory ? memory_->start()
                                            : Region{launch.answers, threads * sizeof(SmAnswer)});
    working.push_back(launch.mixed.working);
    launch.mixed.working.offset += launch.mixed.working.size;
  }
  Outcome outcome{.laps = stopwatch_.take_laps()};
  outcome.reports = reports.fetch();
  for (std::size_t block = 0; block < outcome.reports.size(); ++block) {
    BlockReport& report = outcome.reports[block];
    report.rested = !working[block / launch.blocks].has(report.visit.sm);
  }
  return outcome;
}

void SmTest::check(const Outcome& outcome, std::span<const SmAnswer> right) {
  for (const BlockReport& report : outcome.reports) {
    tally_.check(report, right);
  }
  if (memory_ && wrong_in_memory_.count == 0) {
    wrong_in_memory_ = memory_->take_mismatches();
  }
  if (found_wrong()) {
    session_.report_progress({.wrong_so_far = mismatches()});
  }
}

void SmTest::keep_times(const SmWork& work, const Outcome& outcome) {
  for (const BlockReport& report : outcome.reports) {
    tally_.time(report, work);
  }
  const std::size_t blocks = outcome.reports.size() / outcome.laps.size();
  // These launches are so short that the cost of a switch would show.
  const bool has_clean_lap = !std::ranges::all_of(outcome.laps, &Lap::interrupted);
  for (std::size_t number = 0; number < outcome.laps.size(); ++number) {
    if (outcome.laps[number].interrupted && has_clean_lap) {
      continue;
    }
    const auto launch = std::span(outcome.reports).subspan(number * blocks, blocks);
    record_.seconds.push_back(outcome.laps[number].seconds);
    record_.clocks_mhz.push_back(outcome.laps[number].clock_mhz *
                                 (load_ == Load::timed ? pace_of_last_sm(launch) : 1));
  }
  Progress progress;
  if (load_ == Load::timed) {
    record_.shape = "a block on each SM";
    record_.reference_size = true;
    record_.work = peak_work(work) * session_.device.sm_count;
    progress.work_per_s = record_.work * static_cast<double>(outcome.laps.size()) /
                          std::max(stopwatch_.span_s(), 1e-9);
    progress.clock_mhz = record_.clocks_mhz.back();
  }
  session_.report_progress(progress);
}

void SmTest::test_checker(const Outcome& outcome, std::span<const SmAnswer> right,
                          std::uint64_t key) {
  BlockReport report = outcome.reports[key % outcome.reports.size()];
  std::vector<SmAnswer> spoilt(report.answers.begin(), report.answers.end());
  spoilt[(key >> 32) % spoilt.size()].known ^= 1;
  report.answers = spoilt;
  SmTally canary(session_.device.sm_count);
  canary.check(report, right);
  record_.canary_caught &= canary.log().count > 0;
}

void SmTest::test_memory_checker(const SmWork& work, SmLaunch launch) {
  const std::size_t offset = random_word_offset(memory_->start(), work.key);
  const auto flip = [&] { flip_bits(memory_->start(), offset, 1, session_.stream); };
  launch.mixed.cycles = 0;
  flip();
  kernels::run_on_each_sm(work, launch, session_.stream.get());
  flip();
  record_.canary_caught &= memory_->take_mismatches().count > 0;
}

std::vector<Mismatches> SmTest::mismatches() const {
  std::vector<Mismatches> found{to_mismatches(tally_.log(), "the known answer of each SM"),
                                wrong_in_memory_};
  std::erase_if(found, [](const Mismatches& some) { return some.count == 0; });
  return found;
}

Measurement SmTest::finish() {
  record_.mismatches = mismatches();
  record_.wrong_sms = tally_.wrong_sms();
  record_.sm_cycles = tally_.cycles();
  record_.planted = injector_.planted();
  thin_samples(record_);
  return record_;
}

}  // namespace gv::suites
