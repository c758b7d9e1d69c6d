// What a `bounded` verdict is worth.
#pragma once

#include <optional>
#include <string>

#include "proof/prove.hpp"

namespace supo::proof {

/// prove(), but unless `limits` set the bound, `bounded` comes with the highest that is cheap.
Result prove_furthest(const x86::Program& target, const x86::Program& rewrite,
                      const contract::Contract& contract, const Limits& limits);

/// Inputs that stay within the bound, in words such as "all inputs with n from 0 to 16". The solver
/// has shown what they say. Empty unless the verdict is `bounded`.
std::string describe_coverage(const x86::Program& target, const x86::Program& rewrite,
                              const contract::Contract& contract, const Verdict& verdict);

/// An input on which the target ends soon and the rewrite seems never to, if one is easy to find.
/// `bounded` says nothing of such an input.
std::optional<sandbox::Testcase> find_hang(const x86::Program& target, const x86::Program& rewrite,
                                           const contract::Contract& contract);

}  // namespace supo::proof
