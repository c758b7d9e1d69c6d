// Multiword arithmetic, recovered by interpolation. If the results, read as one long number, are a
// polynomial of degree two in the inputs, then its values at 0, at each unit vector and at each sum
// of two give its coefficients. So four 32-bit products and their carries are seen to be
//
//   n * (high << 32 | low) + carry
//
// which is one mulx, one add and one adc.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "passes/passes.hpp"
#include "passes/scalar.hpp"
#include "passes/straight_line.hpp"
#include "support/error.hpp"

namespace supo::passes {
namespace {

using dag::Value;
using mir::Reg;
using Number = std::vector<uint64_t>;  ///< The lowest word first.

constexpr size_t kMostHalves = 48;

/// A sum of words and of products of two, each times a power of 2^64.
struct Polynomial {
  using Row = std::multimap<size_t, Value>;  ///< By the power.

  Row addends;
  std::map<Value, Row, dag::Sum::ById> products;  ///< By their first factor.
};

void subtract(Number& from, const Number& other) {
  bool borrows = false;
  for (size_t i = 0; i < from.size(); ++i) {
    const Int128 difference = Int128{from[i]} - other[i] - (borrows ? 1 : 0);
    from[i] = static_cast<uint64_t>(difference);
    borrows = difference < 0;
  }
}

class Interpolator {
 public:
  Interpolator(dag::Analysis& analysis, std::span<const Value> words)
      : graph_(analysis.graph),
        evaluator_(analysis.graph, words),
        size_(words.size()),
        count_(2 * evaluator_.leaves().size()) {
    if (count_ > kMostHalves) fail<Unsupported>("it has too many inputs");
    for (size_t i = 0; i < count_; ++i) units_.push_back(at({i}));
    // Row `count_` is that of the terms of degree one.
    powers_.assign(count_ + 1, std::vector<std::optional<size_t>>(count_ + 1));
    for (size_t i = 0; i < count_; ++i) {
      powers_[i][count_] = power_of(units_[i]);
      for (size_t j = 0; j < i; ++j) {
        Number both = at({i, j});
        subtract(both, units_[i]);
        subtract(both, units_[j]);
        powers_[i][j] = powers_[j][i] = power_of(both);
      }
    }
  }

  Polynomial run() && {
    std::vector<std::pair<size_t, Value>> words;  // With the position of the low half.
    std::vector<bool> is_taken(count_);
    for (const bool needs_pair : {true, false}) {
      for (size_t low = 0; low < count_; ++low) {
        if (is_taken[low] || std::ranges::none_of(powers_[low], std::identity(),
                                                  [](auto& it) { return it.has_value(); }))
          continue;
        std::optional<size_t> high;
        for (size_t other = 0; other < count_ && (!high || (other == (low ^ 1))); ++other) {
          if (!is_taken[other] && is_above(other, low)) high = other;
        }
        if (low % 2 == 0 && !is_taken[low + 1] && is_above(low + 1, low)) high = low + 1;
        const bool is_own_pair = high == low + 1 && low % 2 == 0;
        if (needs_pair && !is_own_pair) continue;
        if (!high && is_some_high(low, is_taken)) continue;
        is_taken[low] = is_taken[high.value_or(low)] = true;
        words.emplace_back(low, high ? graph_.concat(std::array{half(low), half(*high)})
                                     : graph_.resize(half(low), 64));
      }
    }
    Polynomial polynomial;
    const auto word_power = [](size_t power) {
      if (power % 2 != 0) fail<Unsupported>("a product does not start at a word");
      return power / 2;
    };
    for (const auto& [position, word] : words) {
      if (const auto power = powers_[position][count_])
        polynomial.addends.emplace(word_power(*power), word);
    }
    // Each product goes to the row of a factor that comes first in memory, or among the arguments.
    std::vector<bool> is_done(words.size());
    for (size_t i = 0; i < words.size(); ++i) {
      const bool is_second = std::ranges::any_of(polynomial.products, [&](const auto& row) {
        return std::ranges::count(row.second | std::views::values, words[i].second) != 0;
      });
      if (is_second) continue;
      is_done[i] = true;
      for (size_t j = 0; j < words.size(); ++j) {
        const auto power = powers_[words[i].first][words[j].first];
        if (power && !is_done[j])
          polynomial.products[words[i].second].emplace(word_power(*power), words[j].second);
      }
    }
    return polynomial;
  }

 private:
  Number at(std::initializer_list<size_t> ones) {
    Number inputs(count_ / 2);
    for (const size_t i : ones) inputs[i / 2] |= uint64_t{1} << (i % 2 * 32);
    evaluator_(inputs);
    Number result;
    for (size_t i = 0; i < size_; ++i) result.push_back(evaluator_.root(i));
    return result;
  }

  /// As a power of 2^32. Nothing for zero.
  static std::optional<size_t> power_of(const Number& number) {
    std::optional<size_t> power;
    for (size_t i = 0; i < 2 * number.size(); ++i) {
      const auto digit = static_cast<uint32_t>(number[i / 2] >> (i % 2 * 32));
      if (digit > (power ? 0U : 1U)) fail<Unsupported>("it is no sum of products");
      if (digit == 1) power = i;
    }
    return power;
  }

  /// Whether half `high` always counts 2^32 times as much as half `low`.
  [[nodiscard]] bool is_above(size_t high, size_t low) const {
    return high != low &&
           std::ranges::equal(powers_[high], powers_[low], [&](auto above, auto below) {
             return below && *below + 1 < 2 * size_ ? above == *below + 1 : !above;
           });
  }

  [[nodiscard]] bool is_some_high(size_t position, const std::vector<bool>& is_taken) const {
    for (size_t low = position + 1; low < count_; ++low) {
      if (!is_taken[low] && is_above(position, low)) return true;
    }
    return false;
  }

  Value half(size_t position) {
    const Value leaf = evaluator_.leaves()[position / 2];
    return graph_.extract(graph_.resize(leaf, 64), position % 2 * 32, 32);
  }

  dag::Graph& graph_;
  dag::Evaluator evaluator_;
  size_t size_;
  size_t count_;  ///< Of the inputs' 32-bit halves.
  std::vector<Number> units_;
  std::vector<std::vector<std::optional<size_t>>> powers_;
};

/// Adds rows to a long number in registers.
class Accumulator {
 public:
  Accumulator(mir::Builder& builder, ScalarEmitter& scalars, dag::Analysis& analysis, size_t size)
      : builder_(builder), scalars_(scalars), analysis_(analysis), words_(size) {}

  /// The flags that a chain uses.
  struct Chain {
    std::string_view first;
    std::string_view next;
    std::optional<size_t> carry;  ///< The word that a waiting carry belongs to.
  };

  /// With two chains, low halves go through CF and high halves through OF. With one, the row is
  /// summed on its own first.
  void add_products(Value factor, const Polynomial::Row& row, bool has_two_chains) {
    const Reg multiplier = scalars_.get(factor);
    for (const auto& [power, other] : row) {
      if (analysis_.loads.place_of(other) == nullptr) scalars_.get(other);
      bound_ += std::ldexp(kWord * kWord, 64 * static_cast<int>(power));
    }
    has_two_chains &= row.size() > 1 && words_[row.begin()->first].has_value();
    Words own(words_.size());
    Words& sum = has_two_chains ? words_ : own;
    Chain lows = has_two_chains ? Chain{"adcx", "adcx"} : Chain{"add", "adc"};
    Chain highs{"adox", "adox"};
    if (has_two_chains) builder_.zero(builder_.gpr());
    for (const auto& [power, other] : row) {
      const Reg low = builder_.gpr();
      const Reg high = builder_.gpr();
      const dag::Place* const place = analysis_.loads.place_of(other);
      builder_.append(
          "mulx", {high, low,
                   place ? mir::Argument(scalars_.address(*place).sized(64)) : scalars_.get(other),
                   multiplier});
      add(sum, lows, power, low);
      add(sum, has_two_chains ? highs : lows, power + 1, high, !has_two_chains);
    }
    const size_t top = std::min(row.rbegin()->first + 2, words_.size());
    finish(sum, highs, needed_words());
    finish(sum, lows, has_two_chains ? needed_words() : top);
    if (!has_two_chains) add_words(own);
  }

  void add_addends(Polynomial::Row addends) {
    while (!addends.empty()) {
      Words row(words_.size());
      std::erase_if(addends, [&](const auto& addend) {
        if (row[addend.first]) return false;
        row[addend.first] = scalars_.get(addend.second);
        bound_ += std::ldexp(kWord, 64 * static_cast<int>(addend.first));
        return true;
      });
      add_words(row);
    }
  }

  Reg word(size_t position) { return words_[position] ? *words_[position] : zero(); }

 private:
  using Words = std::vector<std::optional<Reg>>;
  /// A little under 2^64, so that a product and two words are seen to fit in two.
  static constexpr long double kWord = 0x1p64L * (1 - 0x1p-20L);

  [[nodiscard]] size_t needed_words() const {
    return std::min<size_t>(std::ilogb(bound_) / 64 + 1, words_.size());
  }
  Reg zero() { return builder_.emit("mov", builder_.gpr().as(32), 0).as(64); }

  void add_words(const Words& row) {
    Chain chain{"add", "adc"};
    for (size_t i = 0; i < row.size(); ++i) {
      if (const std::optional<Reg>& word = row[i]) add(words_, chain, i, *word);
    }
    finish(words_, chain, needed_words());
  }

  /// With `waits`, a word that is still empty takes the value, and the carry waits for the next.
  void add(Words& sum, Chain& chain, size_t position, Reg value, bool waits = false) {
    if (position >= sum.size()) return;
    finish(sum, chain, position, true);
    std::optional<Reg>& word = sum[position];
    if (!word && (!chain.carry || waits)) {
      word = value;
      return;
    }
    word = builder_.op(chain.carry ? chain.next : chain.first, word ? *word : value,
                       word ? value : zero());
    chain.carry = position + 1;
  }

  /// Carries up to word `end`.
  void finish(Words& sum, Chain& chain, size_t end, bool goes_on = false) {
    for (; chain.carry && *chain.carry < end; ++*chain.carry) {
      std::optional<Reg>& word = sum[*chain.carry];
      const Reg old = word ? *word : zero();
      word =
          chain.next == "adc" ? builder_.op("adc", old, 0) : builder_.op(chain.next, old, zero());
    }
    if (!goes_on) chain.carry.reset();
  }

  mir::Builder& builder_;
  ScalarEmitter& scalars_;
  dag::Analysis& analysis_;
  Words words_;
  long double bound_ = 0;
};

}  // namespace

Programs chain_carries(const Target& target) {
  dag::Analysis analysis;
  const StraightLine code(target, analysis);
  // The results are one array, or else registers in the order rax, rdx.
  std::vector<Value> words;
  std::vector<dag::Slice> bytes;
  for (const auto& [place, byte] : code.stores) {
    if (place != code.stores.begin()->first + std::ssize(bytes) || !byte.condition->equals(1))
      return {};
    bytes.push_back(byte.slice);
    if (bytes.size() % 8 == 0) words.push_back(analysis.graph.join(std::span(bytes).last(8)));
  }
  for (const auto& [reg, values] : code.results) {
    if (!bytes.empty() || reg != x86::gpr(reg.index)) return {};
    words.push_back(values[0]);
  }
  if (words.empty() || bytes.size() % 8 != 0) return {};
  const Polynomial polynomial = Interpolator(analysis, words).run();
  if (words.size() + polynomial.products.size() < 2) return {};

  Programs programs;
  for (const bool has_two_chains : {false, true}) {
    if (has_two_chains && !target.cpu.features.contains({x86::Feature::adx})) break;
    mir::Function function = StraightLine::empty_function(target);
    mir::Builder builder(function);
    ScalarEmitter scalars(target, analysis, builder);
    Accumulator sum(builder, scalars, analysis, words.size());
    const bool stores_early = !bytes.empty() && polynomial.addends.empty() &&
                              code.are_stores_apart(target, analysis.loads);
    size_t stored = 0;
    const auto store_up_to = [&](size_t end) {
      for (; stored < end; ++stored)
        builder.emit("mov",
                     scalars.address(code.stores.begin()->first + static_cast<int64_t>(8 * stored)),
                     sum.word(stored));
    };
    std::vector<std::pair<Value, Polynomial::Row>> rows(polynomial.products.begin(),
                                                        polynomial.products.end());
    std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.second.begin()->first; });
    for (const auto& [factor, row] : rows) {
      if (stores_early) store_up_to(row.begin()->first);
      sum.add_products(factor, row, has_two_chains);
    }
    sum.add_addends(polynomial.addends);
    store_up_to(bytes.size() / 8);
    std::vector<mir::Output> outputs;
    for (size_t i = 0; i < code.results.size(); ++i)
      outputs.emplace_back(code.results[i].reg, sum.word(i));
    x86::Program program = code.finish(target, function, builder, outputs);
    if (programs.empty() || program != programs[0]) programs.push_back(std::move(program));
  }
  return programs;
}

}  // namespace supo::passes
