#include "prover/induction/hints.hpp"

#include <charconv>

#include "proof/terms/operations.hpp"
#include "support/text.hpp"

namespace supo::proof {
namespace {

/// By rising precedence.
const std::array<std::vector<std::string_view>, 6> kOperators{
    {{"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*"}}};

class HintReader {
 public:
  HintReader(std::string_view hint, const Evidence& evidence)
      : hint_(hint), rest_(hint), evidence_(evidence) {}

  Term condition() {
    const Term left = expression(0);
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "<", ">", "="}) {
      if (!takes(sign)) continue;
      const Term right = expression(0);
      require(trim(rest_).empty() && bits_ != 0);
      const Term a = resize(left, bits_);
      const Term b = resize(right, bits_);
      if (sign[0] == '<') return sign.size() == 1 ? less(a, b) : ~less(b, a);
      if (sign[0] == '>') return sign.size() == 1 ? less(b, a) : ~less(a, b);
      return sign == "!=" ? ~equal(a, b) : equal(a, b);
    }
    require(false);
    return left;
  }

 private:
  void require(bool condition) const {
    if (!condition)
      fail<Unsupported>("the invariant `{}` cannot be read at `{}`", hint_, trim(rest_));
  }

  bool takes(std::string_view text) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view word() {
    rest_ = trim(rest_);
    const std::string_view all(rest_.begin(), std::ranges::find_if_not(rest_, [](unsigned char it) {
                                 return std::isalnum(it) != 0;
                               }));
    rest_.remove_prefix(all.size());
    return all;
  }

  uint64_t number(std::string_view text) const {
    const bool is_hex = text.starts_with("0x");
    uint64_t value = 0;
    const auto [end, error] =
        std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), value, is_hex ? 16 : 10);
    require(error == std::errc() && end == text.end());
    return value;
  }

  Term expression(size_t level) {
    constexpr unsigned kDeepestNesting = 200;
    require(++depth_ < kDeepestNesting);
    Term value = level == kOperators.size() ? primary() : expression(level + 1);
    while (level < kOperators.size()) {
      const auto sign =
          std::ranges::find_if(kOperators.at(level), [&](auto it) { return takes(it); });
      if (sign == kOperators.at(level).end()) break;
      value = combine((*sign)[0], value, expression(level + 1));
    }
    --depth_;
    return value;
  }

  static Term combine(char sign, Term a, Term b) {
    switch (sign) {
      case '|': return a | b;
      case '^': return a ^ b;
      case '&': return a & b;
      case '<': return apply(semantics::Op::shift_left, 64, 0, std::array{a, b});
      case '>': return apply(semantics::Op::shift_right, 64, 0, std::array{a, b});
      case '+': return a + b;
      case '-': return a - b;
      default: return a * b;
    }
  }

  Term primary() {
    Terms& terms = evidence_.inputs.terms();
    if (takes("-")) return terms.constant(64, 0) - expression(kOperators.size());
    const std::string_view name = word();
    if (!name.empty() && std::isdigit(name[0]) != 0) return terms.constant(64, number(name));
    if (!takes("(")) return read_register(name, false);
    require(name.empty() || name == "sum" || name == "old");
    const bool was_old = std::exchange(is_old_, is_old_ || name == "old");
    const Term inner = name == "sum" ? read_register(word(), true) : expression(0);
    is_old_ = was_old;
    require(takes(")"));
    return inner;
  }

  Term read_register(std::string_view name, bool sums) {
    const std::optional<x86::Register> reg = x86::parse_register(name);
    require(reg.has_value());
    Lanes lanes = state_of(takes("'") ? kRewrite : kTarget).read(reg.value_or(x86::Register()));
    if (takes(".")) {
      const size_t size = std::string_view("bwdq").find(word());
      require(size < 4 && (8U << size) <= lanes[0]->bits);
      lanes = recut(lanes, 8U << size);
    }
    if (bits_ == 0) bits_ = lanes[0]->bits;
    if (!sums && takes("[")) {
      const uint64_t lane = number(word());
      require(lane < lanes.size() && takes("]"));
      lanes = {lanes[lane]};
    }
    require(sums || lanes.size() == 1);
    Term total = lanes[0]->owner->constant(64, 0);
    for (const Term lane : lanes) total = total + resize(lane, 64);
    return total;
  }

  [[nodiscard]] State state_of(size_t side) const {
    State state = evidence_.inputs.entry();
    for (const Tracked& value : evidence_.tracked) {
      const auto& [storage, said, defines, is_real] = value.binding;
      if (is_old_ || value.side != side || storage.kind != Storage::Kind::word || !said) continue;
      Term& whole = state.words.at(storage.index);
      const unsigned end = storage.low + said->bits;
      const Term low = storage.low == 0 ? said : concat(extract(whole, 0, storage.low), said);
      whole = end < 64 ? concat(low, extract(whole, end, 64 - end)) : low;
    }
    return state;
  }

  std::string_view hint_;
  std::string_view rest_;
  const Evidence& evidence_;
  unsigned bits_ = 0;
  unsigned depth_ = 0;
  bool is_old_ = false;
};

}  // namespace

Term read_hint(std::string_view hint, const Evidence& evidence) {
  return HintReader(hint, evidence).condition();
}

}  // namespace supo::proof
