// The steps that `search` and `verify` share.
#pragma once

#include "kernel/commands.hpp"

namespace supo::kernel {

/// Throws Error if the job names another.
int64_t timed_length(const tensor::Spec& spec, const Job& job);
x86::Features required_features(const x86::MachineCode& code,
                                const std::optional<x86::MachineCode>& fallback);
std::vector<std::string> features_of(const x86::MachineCode& code,
                                     const std::optional<x86::MachineCode>& fallback = {});
/// Makes the judgement on a kernel that on the whole function.
void account_for_wrapper(Judgement& judgement, const tensor::Spec& spec,
                         const x86::MachineCode& code, bool is_guarded);
Record record_of(const Outcome& outcome, const x86::MachineCode& code, const Job& job);
/// The seconds of each, if the host can run them.
std::optional<std::vector<double>> race(const tensor::Spec& spec,
                                        const std::vector<x86::MachineCode>& kernels,
                                        int64_t length);
/// `code` is the whole function.
std::optional<Timing> measure(const Outcome& outcome, const x86::MachineCode& code, const Job& job);
std::string plot_of(const std::optional<Timing>& timing);

}  // namespace supo::kernel
