// Groups of options, and how each is read.
#pragma once

#include "cli/command.hpp"
#include "cli/layout.hpp"
#include "sandbox/generate.hpp"
#include "supo/supo.hpp"
#include "x86/cpu.hpp"

namespace supo::cli {

OptionGroup policy_options();
Policy read_policy(const Arguments& arguments);

OptionGroup target_options();
/// The same, with --region.
OptionGroup region_options();
Target read_target(const Arguments& arguments);

Option cpu_option(std::string_view purpose);
x86::Cpu read_cpu(const Arguments& arguments);

OptionGroup model_options();
ModelOptions read_model(const Arguments& arguments);

Option size_option();
sandbox::InputSize read_size(const Arguments& arguments);

OptionGroup general_options();
Detail read_detail(const Arguments& arguments);

}  // namespace supo::cli
