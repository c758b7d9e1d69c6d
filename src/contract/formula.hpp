#pragma once

#include <memory>
#include <string>

namespace supo::contract {

struct Expression;

/// A C expression over a function's arguments, such as `n < 64`. It may be empty.
struct Formula {
  std::string text;  ///< As it is shown and stored.
  std::shared_ptr<const Expression> tree;

  explicit operator bool() const { return tree != nullptr; }
  bool operator==(const Formula& other) const { return text == other.text; }
};

}  // namespace supo::contract
