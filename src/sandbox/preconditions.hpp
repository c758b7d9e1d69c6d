// A contract's formulas, on one testcase.
#pragma once

#include <cstdint>

#include "contract/contract.hpp"
#include "contract/evaluate.hpp"
#include "sandbox/testcase.hpp"
#include "support/random.hpp"

namespace supo::sandbox {

/// Whether the testcase satisfies every precondition.
bool admits(const contract::Contract& contract, const Testcase& testcase);
bool satisfies(const Testcase& testcase, const contract::Formula& precondition);

/// Changes what the preconditions name until they hold, and leaves a value alone if it does no
/// harm. False if it does not get there, which says nothing of whether they can hold.
bool satisfy(const contract::Contract& contract, Testcase& testcase, Random& random);

/// Gives `testcase` the values that `witness` has for all that the preconditions name.
void copy_variables(const contract::Contract& contract, const Testcase& witness,
                    Testcase& testcase);

/// The size of the parameter's `[static N]` array: 0 if it has none, and UINT64_MAX at most.
uint64_t declared_bytes(const contract::Parameter& parameter, const Testcase& testcase);

uint64_t read_variable(const Testcase& testcase, const contract::Variable& variable, uint32_t lane);
void write_variable(Testcase& testcase, const contract::Variable& variable, uint32_t lane,
                    uint64_t bits);
std::optional<contract::Number> evaluate_on(const Testcase& testcase,
                                            const contract::Expression& expression,
                                            uint32_t lane = 0);
/// Whether the condition is defined and true in that lane.
bool holds_on(const Testcase& testcase, const contract::Expression& condition, uint32_t lane);

}  // namespace supo::sandbox
