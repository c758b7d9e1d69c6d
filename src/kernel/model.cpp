#include "kernel/model.hpp"

#include <fmt/format.h>

#include "contract/build.hpp"
#include "kernel/graph.hpp"
#include "kernel/record.hpp"
#include "kernel/spec_text.hpp"
#include "llm/reply.hpp"
#include "support/error.hpp"

namespace supo::kernel {
namespace {

constexpr size_t kMostMessages = 5;

constexpr std::string_view kSystem =
    R"(You write fast x86-64 kernels. Reply with one fenced block, of either kind:

- `c`: the whole kernel, in C11 with <immintrin.h>.
- `json`: a schedule for a code generator, in the form that you are shown. Its nodes and axes are those of the specification.

A kernel is proved to compute the specification over the reals, for every length from 1. For that to succeed:
- Call no function, and let the data steer no branch and no address.
- Start each loop over the length at 0, and give it a fixed step. The proof's time grows with the square of that.
- Write exp, log and tanh as polynomials that are right to 2^-20, with a clamp. Use no rcp, rsqrt or scalef.
- Divide only by what the specification does, and subtract the same maximum before an exp. A running maximum is fine.
- Touch no byte outside the arrays, which are dense, row-major and aligned only to their elements.)";

}  // namespace

llm::Request request_for(const tensor::Spec& spec, const x86::Cpu& cpu, int64_t length,
                         std::string_view hint) {
  llm::Request request{spec.name, std::string(kSystem)};
  std::string& task = request.task;
  task = fmt::format("    {}\n\n{}\n", prototype(spec, tensor::Scope::row),
                     fmt::join(annotations(spec, tensor::Scope::row), "\n"));
  task += fmt::format(
      "\nIt computes:\n\n    {}\n\nThe processor is {}, with {}. It is timed on one "
      "core{}.\n{}\n\n",
      fmt::join(listing(Graph(spec).spec()), "\n    "), cpu.name,
      fmt::join(cpu.features.names(), " "),
      spec.length.empty() ? "" : fmt::format(", at {} = {}", spec.length, length), hint);
  return request;
}

void ModelProposer::ask(const std::string& message) {
  std::vector<llm::Message>& messages = request_.messages;
  messages.push_back({llm::Message::Role::user, message});
  if (messages.size() > kMostMessages) messages.erase(messages.begin() + 1, messages.begin() + 3);
  reply_ = std::async(std::launch::async, [this] { return chat_.ask(request_, is_over_); });
}

std::optional<Proposal> ModelProposer::take(std::chrono::milliseconds patience) {
  if (!reply_.valid() || reply_.wait_for(patience) != std::future_status::ready)
    return std::nullopt;
  const std::optional<llm::Reply> reply = reply_.get();
  if (!reply) return std::nullopt;
  const std::string& text = reply->text;
  request_.messages.push_back({llm::Message::Role::assistant, text.empty() ? "(nothing)" : text});
  constexpr std::string_view kFence = "```json";
  if (const size_t fence = text.find(kFence); fence != std::string::npos) {
    const size_t start = fence + kFence.size();
    return Proposal{.schedule = read_schedule(text.substr(start, text.find("```", start) - start))};
  }
  const std::vector<llm::CodeBlock> blocks = llm::find_code(text);
  if (blocks.empty()) fail("it has no code");
  const region::Region whole{
      .function = {spec_.name},
      .contract = contract::build({.signature = prototype(spec_, tensor::Scope::row, false)})};
  return Proposal{.program = llm::to_programs(blocks.back(), {whole, cpu_, {}, &is_over_}).front()};
}

}  // namespace supo::kernel
