// Works out, from its inputs and results on the testcases, the one constant with which an
// instruction would compute a value. Each gives nothing if no constant fits.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "sandbox/testcase.hpp"

namespace supo::search {

/// What a register holds on each of up to 64 testcases.
using Series = std::span<const sandbox::VectorBytes>;

struct AffineMap {
  uint64_t matrix = 0;  ///< As gf2p8affineqb takes it.
  uint8_t offset = 0;
};

/// The same map over GF(2) for each of the first `bytes` bytes.
std::optional<AffineMap> fit_affine(Series input, Series result, size_t bytes);

/// A table for vpternlog.
std::optional<uint8_t> fit_truth_table(const std::array<Series, 3>& inputs, Series result,
                                       size_t bytes);

/// Indices for pshufb.
std::optional<sandbox::VectorBytes> fit_shuffle(Series input, Series result, size_t bytes);

/// A mask for pext, or for pdep.
std::optional<uint64_t> fit_extract(Series input, Series result, unsigned bits);
std::optional<uint64_t> fit_deposit(Series input, Series result, unsigned bits);

}  // namespace supo::search
