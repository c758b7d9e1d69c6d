#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/inlining.hpp"
#include "binary/file.hpp"

namespace supo::analysis {

struct Following {
  std::set<std::string> exits;  ///< Tail calls to these are not followed.
  /// Supplies the functions that are called, but that the file leaves undefined.
  const binary::File* lender = nullptr;
};

/// All that a function calls, however indirectly.
struct CallTree {
  Callees callees;
  std::vector<binary::Function> functions;
  /// As BoundCode has them, for the symbols of the function and of its callees.
  std::map<std::pair<std::string, x86::Symbol::Kind>, std::optional<uint64_t>> addresses;
};

/// A tail call that cannot be followed stays an ending. For any other such call, this throws
/// Unsupported with the reason.
CallTree find_callees(const binary::File& file, const binary::Function& function,
                      const Following& following = {});

}  // namespace supo::analysis
