#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace supo::contract {

/// A cursor over the words, numbers and punctuation of a C declaration. The text must outlive it.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  /// Empty at the end.
  [[nodiscard]] std::string_view peek(size_t ahead = 0) const;
  [[nodiscard]] bool at_word() const;
  [[nodiscard]] size_t position() const { return next_; }
  /// The tokens from `position` up to the next, with spaces around operators.
  [[nodiscard]] std::string text_since(size_t position) const;

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// Throws Error, naming the column of the token at `position`.
  [[noreturn]] void reject_at(size_t position, std::string_view problem) const;
  [[noreturn]] void reject(std::string_view problem) const { reject_at(next_, problem); }
  [[noreturn]] void reject_expecting(std::string_view wanted) const;

 private:
  std::string_view text_;
  std::vector<std::string_view> tokens_;  ///< The last is empty.
  size_t next_ = 0;
};

/// Reads an integer expression. It has no value if it names a variable, as in `p[2 * n]`.
std::optional<int64_t> parse_constant(Tokens& tokens, unsigned depth);

/// Rejects a declaration that nests deeper than any real one.
void check_depth(const Tokens& tokens, unsigned depth);

}  // namespace supo::contract
