#include <gmock/gmock.h>

#include "host/base/plain_table.hpp"
#include "host/base/statistics.hpp"
#include "host/hardware/gpu_models.hpp"
#include "host/judge/generation_estimate.hpp"
#include "tests/judge/case.hpp"
#include "tests/support/sandbox.hpp"

namespace gv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Llm, SaysThatItWasScaled) {
  Case run;
  run.measure_share("llm.generate", 0.8).metrics["layers"] = 4;
  const Result result = run.judged();
  const Check& check = *find_check(result.gpus[0], "llm.generate");
  EXPECT_EQ(check.unit, "token/s");
  EXPECT_NEAR(*check.value, 0.8 * 3352.32 / 15.01, 0.1);
  EXPECT_THAT(check.note, HasSubstr("scaled from 4 of 32 layers"));
  EXPECT_THAT(alarms(result), IsEmpty());
}

// A load of 1.25 s, with a reading every tenth of a second.
Check generation_drawing(const std::vector<double>& watts, bool is_instant) {
  Case run;
  run.before.reads_instant_power = run.after.reads_instant_power = is_instant;
  run.check_s = 1.25;
  run.measure_share("llm.generate", 0.8).load = {-1.25, 0};
  for (std::size_t at = 0; at < watts.size(); ++at) {
    run.extra.emplace_back(
        Reading{.t_s = 0.03 + 0.1 * static_cast<double>(at), .power_w = watts[at]});
  }
  return *find_check(run.judged().gpus[0], "llm.generate");
}

TEST(Llm, AFewSwingsOfAnInstantReadingDoNotSetTheEnergy) {
  const Check check =
      generation_drawing({70, 300, 700, 750, 650, 700, 760, 700, 720, 700, 610, 720, 610}, true);
  EXPECT_EQ(check.power_w, 700);
  EXPECT_NEAR(check.metrics.at("joules_per_token"), 700 / *check.value, 1e-3);
}

TEST(Llm, AReadingThatIsAveragedCountsOnlyAfterASecond) {
  EXPECT_EQ(
      generation_drawing({70, 133, 196, 259, 322, 385, 448, 511, 574, 637, 700, 700, 700}, false)
          .power_w,
      700);
}

TEST(Llm, AWrongTokenNamesWhereItBegan) {
  Case run;
  run.measure_share("llm.generate", 0.8).mismatches = {
      {.count = 9, .place = "token 3, layer 7, attention"}};
  const Result result = run.judged();
  EXPECT_THAT(alarms(result), ElementsAre("fail answer.wrong"));
  EXPECT_THAT(result.findings.front().message, HasSubstr("first at token 3, layer 7, attention"));
}

// These are the figures that docs/reference/reports.md gives for its error.
TEST(GenerationEstimate, HoldsResultsThatItWasNotFittedTo) {
  constexpr double weight_bytes = 3.75e9;
  const std::string table = read_text(source_dir() / "tests/judge/llama_bench.csv");
  std::vector<std::string> outside;
  std::vector<double> shares_of_top;
  for (const auto& cells : plain_table(table)) {
    const GpuModel& model = model_named(cells.at(0));
    const double published = std::stod(std::string(cells.at(1)));
    const auto [common, tuned] =
        estimate_generation(model.memory_gbs.value, model.bus_bits.value, weight_bytes);
    if (published < common || published > tuned) {
      outside.emplace_back(cells[0]);
    }
    if (model.kind == "geforce") {
      shares_of_top.push_back(published / tuned);
    }
  }
  EXPECT_THAT(outside, ElementsAre("P100"));
  EXPECT_EQ(shares_of_top.size(), 12);
  EXPECT_NEAR(median(shares_of_top), 0.86, 0.005);
  EXPECT_NEAR(std::ranges::min(shares_of_top), 0.77, 0.005);
  EXPECT_NEAR(std::ranges::max(shares_of_top), 0.92, 0.005);
}

}  // namespace
}  // namespace gv::testing
