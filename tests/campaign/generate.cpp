// A pair is two ways of doing the same thing, from idioms.txt, amid the same random instructions;
// or two sorting networks. Some rewrites are then mutated.
#include <algorithm>
#include <array>
#include <map>

#include "binary/assembler.hpp"
#include "binary/file.hpp"
#include "campaign/campaign.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "unit/oracle/values.hpp"
#include "x86/print.hpp"

namespace supo::campaign {
namespace {

using Ways = std::vector<std::string>;
using Words = std::array<uint8_t, 4>;

constexpr std::array<std::string_view, 7> kKinds{"scalar",   "flags",  "branches", "memory",
                                                 "products", "vector", "networks"};
constexpr std::array<std::string_view, 16> kConditions{"o", "no", "b", "ae", "e", "ne", "be", "a",
                                                       "s", "ns", "p", "np", "l", "ge", "le", "g"};
constexpr Words kWords{x86::rax, x86::rdx, x86::rsi, x86::rdi};

const std::vector<Ways>& idioms(std::string_view section) {
  static const auto sections = [] {
    std::map<std::string, std::vector<Ways>> all;
    std::string name;
    for (const std::string& line :
         split(read_file(SUPO_SOURCE_DIR "/tests/campaign/idioms.txt"), "\n")) {
      if (line.starts_with('[')) {
        name = split(line, "[]").at(0);
      } else if (!line.starts_with('#')) {
        all[name].push_back(split(line, "="));
      }
    }
    return all;
  }();
  return sections.at(std::string(section));
}

Words shuffled(Words words, Random& random) {
  for (size_t i = words.size(); i > 1; --i) std::swap(words[i - 1], words[random.below(i)]);
  return words;
}

std::string random_address(Random& random) {
  return fmt::format("[{}{}+{}]", random.one_in(2) ? "r8" : "r9", random.one_in(5) ? "+r11" : "",
                     random.below(4) << random.below(4));
}

/// What the placeholders of an idiom stand for.
struct Blanks {
  Blanks(Random& random, unsigned width, bool is_vector) : bits(width) {
    const Words words = shuffled(kWords, random);
    gprs = {{'a', words[0]}, {'b', words[1]}, {'c', words[2]}, {'t', x86::rcx}, {'u', x86::r10}};
    if (random.one_in(12)) gprs['b'] = gprs['a'];
    const auto first = static_cast<unsigned>(random.below(3));
    vectors = {{'x', first}, {'y', (first + 1) % 3}, {'z', (first + 2) % 3}, {'v', 3}};
    for (const char name : {'k', 'j'})
      texts[name] = std::to_string(sign_extend(oracle::random_integer(random, 32), 32));
    for (const char name : {'n', 'o'}) texts[name] = std::to_string(1 + random.below(bits - 1));
    for (const char name : {'p', 'q'}) texts[name] = random_address(random);
    const size_t condition = random.below(kConditions.size());
    texts['f'] = kConditions[condition];
    texts['F'] = kConditions[condition ^ 1];
    texts['w'] = std::to_string(bits);
    texts['m'] = std::to_string(bits - 1);
    texts['s'] = bits == 64 ? "qword ptr" : "dword ptr";
    texts['d'] = std::to_string(2 + random.below(30));
    texts['i'] = std::to_string(random.below(256));
    texts['e'] = std::string(1, "bwd"[random.below(3)]);
    texts['r'] = x86::to_string(random_instruction(random, is_vector));
    set_order(random.one_in(2));
  }

  void set_order(bool is_signed) {
    texts['l'] = is_signed ? "l" : "b";
    texts['g'] = is_signed ? "g" : "a";
  }

  [[nodiscard]] std::string fill(const std::string& idiom) const {
    std::string text;
    for (size_t i = 0; i < idiom.size(); ++i) {
      if (idiom[i] != '$') {
        text += idiom[i];
      } else if (const char name = idiom[++i]; texts.contains(name)) {
        text += texts.at(name);
      } else {
        const bool has_size = idiom[i + 1] >= '1' && idiom[i + 1] <= '8';
        const unsigned size = has_size ? 8 * static_cast<unsigned>(idiom[++i] - '0') : bits;
        text +=
            x86::name(gprs.contains(name) ? x86::gpr(gprs.at(name), size)
                                          : x86::vector(vectors.at(name), size == 64 ? 256 : 128));
      }
    }
    return text + ";";
  }

  unsigned bits;
  std::map<char, unsigned> gprs;
  std::map<char, unsigned> vectors;
  std::map<char, std::string> texts;
};

struct Draft {
  std::string_view kind;
  std::string live_out;
  std::string target;
  std::string rewrite;

  void add_to_both(const std::string& text) {
    target += text;
    rewrite += text;
  }
};

/// Random exchanges, until they sort every row of zeros and ones, or nearly.
std::string random_network(Blanks blanks, std::span<const uint8_t> words, Random& random) {
  std::vector<unsigned> rows(size_t{1} << words.size());
  for (unsigned i = 0; i < rows.size(); ++i) rows[i] = i;
  std::string text;
  for (unsigned attempt = random.one_in(6) ? 30 : 0; attempt < 40; ++attempt) {
    const size_t high = 1 + random.below(words.size() - 1);
    const size_t low = random.below(high);
    const unsigned both = 1U << low | 1U << high;
    const auto is_unsorted = [&](unsigned row) { return (row & both) == 1U << low; };
    if (std::ranges::none_of(rows, is_unsorted)) continue;
    for (unsigned& row : rows) row ^= is_unsorted(row) ? both : 0;
    blanks.gprs['a'] = words[low];
    blanks.gprs['b'] = words[high];
    if (random.one_in(40)) blanks.set_order(random.one_in(2));
    text += blanks.fill(random.pick(idioms("exchange"))[0]);
  }
  return text;
}

void add_networks(Draft& draft, unsigned bits, Random& random) {
  while (random.one_in(3))
    draft.add_to_both(Blanks(random, bits, false).fill(random.pick(idioms("words"))[0]));
  const Blanks blanks(random, random.one_in(4) ? 16 : bits, false);
  const Words order = shuffled(kWords, random);
  const auto words = std::span(order).first(random.one_in(4) ? 4 : 3);
  draft.target += random_network(blanks, words, random);
  draft.rewrite += random_network(blanks, words, random);
  for (const uint8_t word : random.one_in(2) ? words : words.subspan(random.below(3), 1))
    draft.live_out += x86::name(x86::gpr(word, blanks.bits)) + ",";
  draft.live_out.pop_back();
}

void add_idioms(Draft& draft, unsigned bits, Random& random) {
  const bool is_vector = draft.kind == "vector";
  const auto add_noise = [&] {
    while (random.one_in(3))
      draft.add_to_both(x86::to_string(random_instruction(random, is_vector)) + ";");
  };
  // A loop leaves its counter at zero, so r11 stays a small index.
  for (unsigned count = random.one_in(4) ? 2 : 1; count > 0; --count) {
    add_noise();
    const Blanks blanks(random, bits, is_vector);
    const Ways& ways = random.pick(idioms(count == 1 ? draft.kind : kKinds[random.below(3)]));
    const size_t way = random.below(ways.size());
    draft.target += blanks.fill(ways[way]);
    draft.rewrite += blanks.fill(ways[(way + 1 + random.below(ways.size() - 1)) % ways.size()]);
  }
  add_noise();
  draft.live_out = random.one_in(2) ? "rax,rdx,rsi,rdi" : "eax,edx,esi,edi";
  if (is_vector) draft.live_out += ",ymm0,ymm1,ymm2";
  if (draft.kind == "flags" && random.one_in(3))
    draft.live_out += random.pick(std::array{",cf", ",zf", ",sf", ",of", ",pf", ",af"});
}

Draft random_draft(Random& random) {
  Draft draft{.kind = random.pick(kKinds)};
  const unsigned bits = random.one_in(2) ? 32 : 64;
  draft.kind == "networks" ? add_networks(draft, bits, random) : add_idioms(draft, bits, random);
  if ((draft.target + draft.rewrite).find("+r11") != std::string::npos) {
    for (std::string* side : {&draft.target, &draft.rewrite})
      side->insert(0, "mov r11d,esi; and r11d,15;");
  }
  return draft;
}

binary::File assemble_drafts(const std::vector<Draft>& drafts) {
  std::string text = ".intel_syntax noprefix\n.text\n";
  size_t count = 0;
  for (const Draft& draft : drafts) {
    for (const std::string& body : {draft.target, draft.rewrite}) {
      text += fmt::format(".globl f{0}; .type f{0},@function; f{0}: {1} ret; .size f{0},.-f{0}\n",
                          count++, body);
    }
  }
  return binary::File::from_bytes("pairs.o", binary::assemble(text, "pairs.s"));
}

bool runs_here(const x86::Program& program) {
  return x86::host_cpu().features.contains(x86::required_features(program.code));
}

}  // namespace

std::vector<Pair> make_pairs(Random& random, size_t count) {
  std::vector<Draft> drafts(count);
  std::ranges::generate(drafts, [&] { return random_draft(random); });
  const binary::File file = assemble_drafts(drafts);
  const auto program = [&](size_t i) {
    return semantics::decode_modelled(file.code(file.functions()[i]));
  };
  std::vector<Pair> pairs;
  for (size_t i = 0; i < count; ++i) {
    Pair pair{drafts[i].kind, drafts[i].live_out, program(2 * i), program(2 * i + 1)};
    if (!runs_here(pair.target) || !runs_here(pair.rewrite)) continue;
    if (random.one_in(12)) pair.rewrite = pair.target;
    while (random.one_in(4) || (pair.rewrite.code == pair.target.code && !random.one_in(50)))
      mutate(pair.rewrite, random);
    pairs.push_back(std::move(pair));
  }
  return pairs;
}

}  // namespace supo::campaign
