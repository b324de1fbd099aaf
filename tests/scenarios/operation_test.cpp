// Signals, power, disks, a second run and closed streams. Each meets the run at a
// marked moment.

#include <unistd.h>

#include "tests/scenarios/rig.hpp"

namespace gv::testing {
namespace {

using ::testing::EndsWith;

std::string held_at(const std::string& moment) {
  return with_faults(R"({"at": ")" + moment + R"(", "does": "mark", "text": "held"},
                        {"at": ")" +
                     moment + R"(", "does": "wait_for", "text": "go"})");
}

const std::string start_run =
    "$gpuvalidate --only sm.int,bandwidth.copy & run=$!; worker=$(reached held)\n";
const std::string start_burn =
    "$gpuvalidate burn 1h --only burn.fp32 & run=$!; worker=$(reached held)\n";
const std::string await_worker_gone =
    "while grep -qs '^State:.[^Z]' /proc/$worker/status; do sleep 0.02; done\n";

class Operation : public Rig {
 protected:
  void SetUp() override {
    Rig::SetUp();
    play(held_at("copy"));
  }
};

TEST_F(Operation, LeftAloneTheHeldRunPasses) {
  expect_clean(script(start_run + "release go; wait $run"));
}

TEST_F(Operation, TheProbeKeepsTheDriverReadyUntilTheRunEnds) {
  play(
      R"({"faults": [{"at": "cuInit", "does": "mark", "text": "probing", "once": true}], "gpus": [)" +
      held_at("copy") + "]}");
  expect_clean(script(start_run + R"(probe=/proc/$(reached probing); cat $probe/cmdline >during
    release go; wait $run || exit; grep -s '^State:.[^Z]' $probe/status >after; exit 0)"));
  EXPECT_THAT(read_text(sandbox.path() / "during"), HasSubstr("gpuvalidate-probe"));
  EXPECT_EQ(read_text(sandbox.path() / "after"), "");
}

TEST_F(Operation, ASignalLeavesAPartialReport) {
  for (const std::string signal : {"INT", "TERM", "HUP"}) {
    play(held_at("copy"));
    const Report report = script("env --default-signal " + start_run + "kill -" + signal +
                                 " $run\n" + await_worker_gone + "wait $run");
    expect_finding(report, incomplete, "run.interrupted",
                   {"SIG" + signal, "GPU 0 was running bandwidth.copy"});
    EXPECT_EQ(report.check("sm.int").status, Status::pass);
    EXPECT_THAT(report.out, EndsWith("Result = INCOMPLETE\n"));
  }
}

TEST_F(Operation, UnderNohupAHangUpIsIgnored) {
  expect_clean(script("trap '' HUP; " + start_run + "kill -HUP $run; release go; wait $run"));
}

TEST_F(Operation, EvidenceOutranksAnInterrupt) {
  play(R"({"wrong_sm": 1, )" + held_at("copy").substr(1));
  expect_finding(script(start_run + "kill $run; wait $run"), failed, "run.interrupted");
}

TEST_F(Operation, AnInterruptedBurnLeavesAReport) {
  play(held_at("burn.fp32"));
  const Report report = script(start_burn + "kill -INT $run; wait $run");
  expect_finding(report, incomplete, "run.interrupted", {"burn.fp32"});
  EXPECT_EQ(report.check("health.ecc").status, Status::pass);
}

// As systemd and Slurm stop a job.
TEST_F(Operation, ASignalToEveryProcessIsNoCrashAndHealthIsStillRead) {
  play(R"({"faults": [{"at": "nvmlDeviceGetPowerUsage", "does": "mark", "text": "monitor"},
                      {"at": "start", "does": "mark", "text": "held"}, {"at": "start", "does": "hang"}]})");
  const Report report = script(start_burn + "kill $worker $(reached monitor) $run; wait $run");
  expect_finding(report, incomplete, "run.interrupted");
  EXPECT_EQ(report.result.findings.size(), 1U) << report.shown();
  EXPECT_EQ(report.check("health.ecc").status, Status::pass);
}

// The wait for this worker would outlast the test.
TEST_F(Operation, ASecondSignalShortensTheWait) {
  play(with_faults(R"({"at": "copy", "does": "survive_kill"}, {"at": "copy", "does": "hang"})"));
  environment["GPUVALIDATE_DEADLINE_SCALE"] = "100";
  const Report report = script(R"($gpuvalidate --only bandwidth.copy & run=$!; reached tracer
    kill -INT $run; sleep 1; kill $run; wait $run; status=$?; let_go || exit 77; exit $status)");
  if (report.status == 77) {
    GTEST_SKIP() << "ptrace is not allowed here";
  }
  expect_finding(report, incomplete, "run.interrupted");
}

TEST_F(Operation, WorkersDieWithTheSupervisorAndTheJournalRenders) {
  const Report report = script(start_run + "kill -KILL $run\n" + await_worker_gone +
                               "./simulated compare --strict state/*/runs/*/journal.jsonl");
  EXPECT_EQ(report.status, failed) << report.shown();
  EXPECT_THAT(report.out, HasSubstr("run.cut_short"));
  EXPECT_THAT(report.out, HasSubstr("was running bandwidth.copy"));
  play("{}");
  expect_clean(gpuvalidate("--only sm.int"));
}

// What a power loss leaves: the journal as it was on the disk, a torn line, and zeros.
TEST_F(Operation, TheJournalNamesTheCheckInFlight) {
  play(held_at("burn.fp32"));
  const Report report =
      script(start_burn + R"(cp state/*/runs/*/journal.jsonl left.jsonl; kill $run; wait
    printf '{"t_s":9,"gpu":"GP' >>left.jsonl; head -c 512 /dev/zero >>left.jsonl; ./simulated compare --strict left.jsonl >shown
    status=$?; cat shown >&2; exit $status)");
  EXPECT_EQ(report.status, failed) << report.shown();
  EXPECT_THAT(report.err, HasSubstr("was running burn.fp32"));
  EXPECT_THAT(report.err, HasSubstr("lost power"));
  EXPECT_THAT(report.err, ::testing::ContainsRegex("health.xid +untested"));
}

TEST_F(Operation, ANamedPathIsTriedBeforeAnyCheck) {
  sandbox.write("file", "");
  const Report report = gpuvalidate("--only bandwidth.copy --report html=file/page.html");
  EXPECT_EQ(report.status, bad_usage) << report.shown();
  EXPECT_THAT(report.err, HasSubstr("file/"));
}

TEST_F(Operation, AnUnwritableDefaultFolderCostsANote) {
  sandbox.write("state", "a file, where a folder should be");
  const Report report = gpuvalidate("--only sm.int");
  expect_clean(report);
  expect_finding(report, passed, "run.not_stored");
}

// A limit on the size of files stands for a disk that fills up.
TEST_F(Operation, AFullDiskKeepsTheVerdictAndTheOldReport) {
  play("{}");
  const std::string run = "ulimit -f 20; ./simulated --skip sm ";
  const Report unnamed = script(run);
  EXPECT_EQ(unnamed.status, passed) << unnamed.shown();
  EXPECT_THAT(unnamed.out, HasSubstr("run.not_stored"));
  EXPECT_THAT(unnamed.out, EndsWith("Result = PASS\n"));
  EXPECT_EQ(script(run + "--state-dir named").status, incomplete);

  const auto old_report = sandbox.write("page.html", "yesterday");
  const Report named = script(run + "--report html=page.html");
  EXPECT_EQ(named.status, incomplete) << named.shown();
  EXPECT_THAT(named.err, HasSubstr("cannot write page.html"));
  EXPECT_THAT(named.out, HasSubstr("Result = "));
  EXPECT_EQ(read_text(old_report), "yesterday");
}

TEST_F(Operation, ASecondRunNamesTheHolderAndTakesTheOtherGpu) {
  play(held_at("copy") + ", {}");
  const Report report =
      script(R"(./simulated --gpu 0 --only bandwidth.copy >first & run=$!; worker=$(reached held)
    echo $run >holder; ls -l /proc/$worker/fd >descriptors
    $gpuvalidate --only sm.int; status=$?; release go; wait $run || exit 99; ls state/*/runs/*/run.json >runs; exit $status)");
  const std::string holder = read_text(sandbox.path() / "holder");
  expect_finding(report, incomplete, "gpu.busy", {"held by gpuvalidate run, process " + holder});
  EXPECT_EQ(report.check("sm.int", 1).status, Status::pass);
  EXPECT_THAT(read_text(sandbox.path() / "descriptors"),
              ::testing::AllOf(HasSubstr("pipe"), Not(HasSubstr("lock"))));
  EXPECT_EQ(std::ranges::count(read_text(sandbox.path() / "runs"), '\n'), 2);
  expect_clean(gpuvalidate("--only sm.int"));
}

TEST_F(Operation, ClosedStreamsChangeNothing) {
  expect_clean(gpuvalidate("--only sm.int <&- >&- 2>&-"));
  // The reader has gone before the run can print.
  expect_clean(script(R"(mkfifo pipe; $gpuvalidate --only bandwidth.copy >pipe 2>&1 & run=$!
                         : <pipe; release go; wait $run)"));
}

TEST_F(Operation, AFullPipeDoesNotBlockTheWatchdog) {
  play(with_faults(R"({"at": "burn.fp32", "does": "hang"})"));
  shorten_deadlines();
  const Report report = script(
      R"(mkfifo pipe; exec 3<>pipe; dd if=/dev/zero of=pipe bs=4096 oflag=nonblock 2>/dev/null
    $gpuvalidate burn 1 --only burn.fp32 --level quick >pipe 2>&1 3<&- & run=$!
    until [ -s result.json ]; do sleep 0.05; done; exec 3<&-; wait $run)");
  expect_finding(report, failed, "gpu.hang");
}

TEST_F(Operation, APausedSupervisorDoesNotAccuseTheGpu) {
  shorten_deadlines();
  expect_clean(
      script(R"($gpuvalidate --level quick --only bandwidth.copy,health & run=$!; reached held
    kill -STOP $run; sleep 4; kill -CONT $run; sleep 0.2; release go; wait $run)"));
}

TEST_F(Operation, APauseDoesNotCountAsBurning) {
  play(held_at("burn.tensor"));
  const Report report =
      script(R"($gpuvalidate burn 4 --only burn.tensor,burn.fp32,burn.fp64 & run=$!; reached held
    kill -STOP $run; release go; sleep 5; kill -CONT $run; wait $run)");
  expect_clean(report);
  const Check& last = report.check("burn.fp64");
  EXPECT_GT(*last.end_s - *report.check("burn.fp32").start_s, 1);
}

TEST_F(Operation, APausedSupervisorHoldsBackTheLoad) {
  if (::getpagesize() > 4096) {
    GTEST_SKIP() << "a pipe holds at least a page";
  }
  // 64 launches make one line of progress, so the mark is 150 lines on.
  play(with_faults(R"({"at": "burn.fp32", "does": "mark", "text": "held"},
                      {"at": "burn.fp32", "does": "wait_for", "text": "go"},
                      {"at": "burn.fp32", "skip": 9600, "does": "mark", "text": "far"})"));
  const Report report = script(start_burn + R"(kill -STOP $run; release go
    for try in $(seq 400); do grep -q pipe_write /proc/$worker/wchan && break; sleep 0.05; done
    [ -e "$GPUVALIDATE_SIM_MACHINE.far" ] || echo held back
    kill -CONT $run; reached far; kill $run; wait $run)");
  EXPECT_THAT(report.out, HasSubstr("held back"));
  expect_finding(report, incomplete, "run.interrupted");
}

TEST_F(Operation, TheTimeoutStopsARun) {
  const Report report = gpuvalidate("--only bandwidth.copy --timeout 1s");
  expect_finding(report, incomplete, "run.interrupted", {"--timeout"});
  play(
      R"({"gpus": [{}], "faults": [{"at": "cuInit", "does": "hang"}, {"at": "nvmlInit_v2", "does": "hang"}]})");
  expect_finding(gpuvalidate("--timeout 1s"), incomplete, "run.interrupted", {"--timeout"});
}

}  // namespace
}  // namespace gv::testing
