// A conversation with a language model, which may propose a schedule or a whole kernel.
#pragma once

#include <future>

#include "kernel/schedule.hpp"
#include "llm/chat.hpp"
#include "x86/program.hpp"

namespace supo::kernel {

struct Proposal {
  std::optional<Schedule> schedule;
  std::optional<x86::Program> program;  ///< It must not be run before it is proved.
};

/// It has no messages yet.
llm::Request request_for(const tensor::Spec& spec, const x86::Cpu& cpu, int64_t length,
                         std::string_view hint);

class ModelProposer {
 public:
  ModelProposer(llm::Chat& chat, const tensor::Spec& spec, const x86::Cpu& cpu,
                llm::Request request)
      : chat_(chat), spec_(spec), cpu_(cpu), request_(std::move(request)) {}
  ~ModelProposer() { is_over_ = true; }
  ModelProposer(const ModelProposer&) = delete;
  ModelProposer& operator=(const ModelProposer&) = delete;

  /// Sends the next request, in the background.
  void ask(const std::string& message);
  /// Whether a reply may still come.
  [[nodiscard]] bool is_waiting() const { return reply_.valid(); }
  /// Nothing until there is a reply. Throws Error, in words for the model, if that has no proposal.
  std::optional<Proposal> take(std::chrono::milliseconds patience);

 private:
  llm::Chat& chat_;
  const tensor::Spec& spec_;
  const x86::Cpu& cpu_;
  llm::Request request_;
  std::atomic<bool> is_over_ = false;
  std::future<std::optional<llm::Reply>> reply_;
};

}  // namespace supo::kernel
