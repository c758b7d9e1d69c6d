#include "contract/joined.hpp"

#include <algorithm>

#include "binary/extract.hpp"
#include "support/error.hpp"

namespace supo::contract {
namespace {

class Joiner {
 public:
  explicit Joiner(const binary::Object& object) : object_(object) {}

  /// `next` is the address of what will be added after it.
  void add(Stretch steps, std::optional<uint64_t> next) {
    const binary::Extent extent{steps[0].code.section, steps[0].code.begin, steps.back().code.end};
    const binary::BoundCode part = binary::extract_stretch(object_, extent);
    for (const Step& step : steps) {
      const auto offset = static_cast<uint32_t>(code().bytes.size());
      if (!offsets_.try_emplace(step.code.begin, offset).second)
        fail<Unsupported>("the window has an instruction twice");
      result_.origins[offset] = step.code.begin;
      step.destination ? add_jump(opcode_of(step), *step.destination)
                       : add_plain(part, step.code.begin - extent.begin, step.code.size());
    }
    if (steps.back().falls_through && next != extent.end) add_jump({kLongJump}, extent.end);
  }

  Joined finish(bool keeps_loops) && {
    std::erase_if(result_.ways_out, [&](const auto& jump) {
      const auto& [field, destination] = jump;
      const auto inside = offsets_.find(destination);
      if (inside == offsets_.end() || (inside->second < field && !keeps_loops)) return false;
      store_unaligned(&code().bytes[field], inside->second - field - 4);
      return true;
    });
    return std::move(result_);
  }

 private:
  static constexpr uint8_t kLongJump = 0xe9;

  x86::MachineCode& code() { return result_.bound.code; }

  /// Of the jump's long form. Its condition is the low four bits of either form's opcode.
  [[nodiscard]] Bytes opcode_of(const Step& jump) const {
    if (!jump.falls_through) return {kLongJump};
    const uint8_t opcode = object_.bytes(jump.code)[jump.distance.offset - 1];
    if (opcode >> 4 != 7 && opcode >> 4 != 8) fail<Unsupported>("it has a jump with no long form");
    return {0x0f, static_cast<uint8_t>(0x80 | (opcode & 0xf))};
  }

  void add_jump(const Bytes& opcode, uint64_t destination) {
    append_all(code().bytes, opcode);
    result_.ways_out[static_cast<uint32_t>(code().bytes.size())] = destination;
    code().bytes.resize(code().bytes.size() + 4);
  }

  void add_plain(const binary::BoundCode& part, uint64_t begin, uint64_t size) {
    for (x86::Relocation relocation : part.code.relocations) {
      if (relocation.offset - begin >= size) continue;
      relocation.offset += code().bytes.size() - begin;
      relocation.symbol =
          add_symbol(part.code.symbols[relocation.symbol], part.addresses[relocation.symbol]);
      code().relocations.push_back(relocation);
    }
    append_all(code().bytes, std::span(part.code.bytes).subspan(begin, size));
  }

  x86::SymbolId add_symbol(const x86::Symbol& symbol, std::optional<uint64_t> address) {
    std::vector<x86::Symbol>& symbols = code().symbols;
    const auto is_namesake = [&](const x86::Symbol& it) {
      return it.name == symbol.name && it.kind == symbol.kind;
    };
    const size_t id = std::ranges::find_if(symbols, is_namesake) - symbols.begin();
    if (id == symbols.size()) {
      symbols.push_back(symbol);
      result_.bound.addresses.push_back(address);
    }
    if (result_.bound.addresses[id] != address)
      fail<Unsupported>("it refers to two things that are called '{}'", symbol.name);
    if (symbol.bytes.size() > symbols[id].bytes.size()) symbols[id] = symbol;
    return static_cast<x86::SymbolId>(id);
  }

  const binary::Object& object_;
  Joined result_;
  std::map<uint64_t, uint32_t> offsets_;  ///< By address.
};

}  // namespace

Joined join_stretches(const binary::Object& object, std::span<const Stretch> stretches,
                      bool keeps_loops) {
  Joiner joiner(object);
  for (size_t i = 0; i < stretches.size(); ++i) {
    joiner.add(stretches[i], i + 1 < stretches.size()
                                 ? std::optional(stretches[i + 1][0].code.begin)
                                 : std::nullopt);
  }
  return std::move(joiner).finish(keeps_loops);
}

}  // namespace supo::contract
