#pragma once

#include <optional>
#include <string>

#include "proof/solver/solver.hpp"
#include "proof/symbolic/leaks.hpp"

namespace supo::proof {

/// For some unknowns, the bits that are no secret.
using PublicBits = TermMap<uint64_t>;

/// Whether the unknown is public, in all of its bits that the terms use.
bool is_public_in(std::span<const Term> terms, Term unknown, const PublicBits& known);

/// The unknowns that are pointers, or that the target's loops show to be lengths.
PublicBits public_unknowns(const Inputs& inputs, const Leaks& target);
/// Adds the variables that follow from the addresses which the target reveals.
void add_revealed_by_addresses(PublicBits& known, const Leaks& target);

/// What the rewrite's branch conditions, addresses or division operands may reveal that the
/// target's and the `known` unknowns do not determine, if anything. `premises` hold of every input
/// that counts.
std::optional<std::string> find_undetermined_leak(const Run& target, const Run& rewrite,
                                                  const PublicBits& known,
                                                  std::span<const Term> premises, Solver& solver,
                                                  double share);

}  // namespace supo::proof
