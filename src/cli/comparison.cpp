#include "cli/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/layout.hpp"
#include "driver/explain.hpp"
#include "support/text.hpp"

namespace supo::cli {
namespace {

using driver::Baseline;

double to_thousandths(double number) { return std::round(number * 1000) / 1000; }

const search::Rated& final_code(const driver::Outcome& outcome) {
  return outcome.improvement ? outcome.improvement->finalist.rated : outcome.search->target;
}

double distance(const cost::Limits& limits, const search::Rated& rated) {
  return std::max(1.0F, rated.cycles.throughput / limits.cycles());
}

std::string against(const Baseline& baseline) {
  const double ratio = baseline.speedup;
  return fmt::format("{} {} ({}, {})",
                     ratio == 1 ? "no faster than"
                                : fmt::format("{:.2f}x {} than", std::max(ratio, 1 / ratio),
                                              ratio > 1 ? "faster" : "slower"),
                     baseline.name, driver::count_of(baseline.rated.instructions, "instruction"),
                     baseline.nanoseconds
                         ? fmt::format("{:.2f} ns, measured", *baseline.nanoseconds)
                         : "estimated");
}

std::string standing_field(const driver::Standing& standing, cost::Objective objective) {
  std::vector<std::string> lines{
      fmt::format("{}, the {} valid one of {}{}{}", against(standing.best),
                  objective == cost::Objective::size ? "shortest" : "best",
                  driver::count_of(standing.programs, "program"),
                  standing.compilers.empty() ? "" : " from ", join(standing.compilers, ", "))};
  if (const auto& fast = standing.fast_math; fast && !fast->is_valid) {
    lines.push_back(against(*fast) + ", which fails under this contract");
  }
  return field("compilers", lines);
}

boost::json::value describe_baseline(const std::optional<Baseline>& baseline,
                                     cost::Objective objective) {
  if (!baseline) return nullptr;
  boost::json::object json{{"name", baseline->name},
                           {"valid", baseline->is_valid},
                           {"instructions", baseline->rated.instructions},
                           {"cycles", to_thousandths(baseline->rated.cycles.of(objective))},
                           {"ns", nullptr},
                           {"speedup", to_thousandths(baseline->speedup)},
                           {"speedup_is", baseline->nanoseconds ? "measured" : "estimated"}};
  if (baseline->nanoseconds) json["ns"] = to_thousandths(*baseline->nanoseconds);
  return json;
}

boost::json::object describe_standing(const driver::Standing& standing, cost::Objective objective) {
  boost::json::object json{
      {"used", boost::json::array(standing.compilers.begin(), standing.compilers.end())},
      {"programs", standing.programs},
      {"result_ns", nullptr},
      {"best", describe_baseline(standing.best, objective)},
      {"o3", describe_baseline(standing.plain, objective)},
      {"fast_math", describe_baseline(standing.fast_math, objective)}};
  if (standing.nanoseconds) json["result_ns"] = to_thousandths(*standing.nanoseconds);
  return json;
}

}  // namespace

std::string limits_field(const std::optional<cost::Limits>& limits, const search::Rated& rated) {
  if (!limits) return "";
  std::vector<std::string> parts;
  const auto add = [&](float cycles, const std::string& what) {
    if (cycles > 0) parts.push_back(fmt::format("{:.3g} {}", cycles, what));
  };
  add(limits->load_cycles, "to load " + driver::count_of(limits->loaded_bytes, "byte"));
  add(limits->store_cycles, "to store " + driver::count_of(limits->stored_bytes, "byte"));
  add(limits->arithmetic_cycles,
      "for " + driver::count_of(limits->operations, limits->is_floating ? "floating-point operation"
                                                                        : "integer operation"));
  return field(
      "limits",
      std::vector<std::string>{
          fmt::format(
              "{:.1f}x the bound: {:.3g} cycles a call in throughput (estimated), against {:.3g}",
              distance(*limits, rated), rated.cycles.throughput, limits->cycles()),
          "cycles at full width: " + join(parts, ", "),
          limits->is_floating || limits->arithmetic_cycles < limits->cycles()
              ? "the bound is for this data and arithmetic alone; another algorithm may need less"
              : "the bound is for these very operations; a search may find fewer"});
}

void add_limits(boost::json::object& json, const std::optional<cost::Limits>& limits,
                const search::Rated& rated) {
  if (!limits) return;
  json["limits"] =
      boost::json::object{{"loaded_bytes", limits->loaded_bytes},
                          {"stored_bytes", limits->stored_bytes},
                          {"operations", limits->operations},
                          {"arithmetic", limits->is_floating ? "floating" : "integer"},
                          {"load_cycles", to_thousandths(limits->load_cycles)},
                          {"store_cycles", to_thousandths(limits->store_cycles)},
                          {"arithmetic_cycles", to_thousandths(limits->arithmetic_cycles)},
                          {"bound", to_thousandths(limits->cycles())},
                          {"distance", to_thousandths(distance(*limits, rated))}};
}

std::string comparison_fields(const driver::Outcome& outcome, cost::Objective objective) {
  std::string text;
  if (outcome.improvement) text += field("origin", describe(outcome.improvement->origin));
  if (outcome.standing) text += standing_field(*outcome.standing, objective);
  return text + limits_field(outcome.limits, final_code(outcome));
}

std::string handover_fields(const driver::Handover& handover) {
  return field("header", handover.header.string()) + field("linking", handover.advice);
}

void add_comparison(boost::json::object& json, const driver::Outcome& outcome,
                    cost::Objective objective) {
  if (outcome.improvement) {
    const driver::Origin& origin = outcome.improvement->origin;
    boost::json::object from{{"kind", name(origin.kind)}, {"text", describe(origin)}};
    if (origin.kind == driver::Origin::Kind::compiler) {
      from["compiler"] = origin.compiler;
      from["as_it_stands"] = origin.is_unchanged;
    }
    json["origin"] = std::move(from);
  }
  if (outcome.standing) json["compilers"] = describe_standing(*outcome.standing, objective);
  add_limits(json, outcome.limits, final_code(outcome));
  if (const auto& handover = outcome.handover) {
    if (!handover->header.empty()) json["files"].as_object()["header"] = handover->header.string();
    json["link_advice"] = handover->advice;
  }
}

}  // namespace supo::cli
