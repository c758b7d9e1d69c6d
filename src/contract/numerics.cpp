#include "contract/numerics.hpp"

#include <charconv>

#include "support/error.hpp"

namespace supo::contract {

Numerics parse_numerics(std::string_view text) {
  if (text == "exact") return {};
  if (text == "reassociate") return {Numerics::Mode::reassociate};
  constexpr std::string_view kPrefix = "ulp:";
  if (text.starts_with(kPrefix)) {
    Numerics numerics{Numerics::Mode::ulp};
    const auto [end, error] =
        std::from_chars(text.begin() + kPrefix.size(), text.end(), numerics.ulps);
    if (error == std::errc() && end == text.end()) return numerics;
  }
  if (text == "real") fail("--fp real is for `search`, `verify` and `show`, on numpy or C source");
  fail("--fp takes exact, reassociate or ulp:N with a whole number N, not '{}'", text);
}

std::string to_string(const Numerics& numerics) {
  if (numerics.mode == Numerics::Mode::ulp) return fmt::format("ulp:{}", numerics.ulps);
  return numerics.is_exact() ? "exact" : "reassociate";
}

}  // namespace supo::contract
