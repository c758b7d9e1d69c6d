#include <algorithm>
#include <array>
#include <bit>

#include "record/codec.hpp"
#include "record/json.hpp"
#include "support/text.hpp"

namespace supo::record {
namespace {

using x86::Relocation;
using x86::Symbol;

constexpr size_t kBytesPerRow = 32;
constexpr auto kSymbolKinds =
    std::to_array<std::string_view>({"global", "constant", "got_entry", "thread_base"});
constexpr auto kRelocationKinds = std::to_array<std::string_view>(
    {"relative32", "relative8", "absolute32", "absolute64", "unsupported"});
static_assert(kSymbolKinds.size() == static_cast<size_t>(Symbol::Kind::thread_base) + 1);
static_assert(kRelocationKinds.size() == static_cast<size_t>(Relocation::Kind::unsupported) + 1);

void describe_relocation(Codec& json, Relocation& relocation, const x86::MachineCode& code) {
  json.member("offset", relocation.offset);
  json.member("kind", relocation.kind, kRelocationKinds);
  json.member("symbol", relocation.symbol);
  json.member("addend", relocation.addend);
  json.require(size_t{relocation.offset} + relocation.size() <= code.bytes.size(), "offset",
               "is outside the code");
}

void describe_machine_code(Codec& json, x86::MachineCode& code) {
  json.member("bytes", code.bytes, Converted{write_bytes, read_bytes});
  json.require(!code.bytes.empty(), "bytes", "is empty");
  json.member("relocations", code.relocations,
              [&](Codec& inner, Relocation& each) { describe_relocation(inner, each, code); });
  json.require(std::ranges::is_sorted(code.relocations, {}, &Relocation::offset), "relocations",
               "is not sorted by offset");
  json.member("symbols", code.symbols, describe_symbol);
  json.require(code.symbols.size() < x86::kNoSymbol, "symbols", "is too long");
  for (const Relocation& relocation : code.relocations) {
    json.require(relocation.symbol < code.symbols.size(), "relocations",
                 "has a symbol that is not among the symbols");
  }
}

void describe_callee(Codec& json, std::pair<std::string, x86::MachineCode>& callee) {
  json.member("name", callee.first);
  describe_machine_code(json, callee.second);
}

}  // namespace

boost::json::value write_bytes(const Bytes& bytes) {
  boost::json::array rows;
  for (size_t start = 0; start < bytes.size(); start += kBytesPerRow) {
    rows.emplace_back(to_hex({&bytes[start], std::min(kBytesPerRow, bytes.size() - start)}));
  }
  return rows;
}

Bytes read_bytes(const Field& field) {
  Bytes bytes;
  for (const Field& text : field.elements()) {
    const std::optional<Bytes> row = from_hex(text.text());
    if (!row) text.reject("is not pairs of hexadecimal digits");
    bytes.insert(bytes.end(), row->begin(), row->end());
  }
  return bytes;
}

void describe_symbol(Codec& json, Symbol& symbol) {
  json.member("name", symbol.name);
  json.member("kind", symbol.kind, kSymbolKinds);
  json.member("alignment", symbol.alignment);
  json.require(std::has_single_bit(symbol.alignment), "alignment", "is not a power of two");
  json.optional("local", symbol.is_local);
  json.optional("never_returns", symbol.never_returns);
  json.optional("weak", symbol.is_weak);
  json.optional("bytes", symbol.bytes, Converted{write_bytes, read_bytes});
}

void describe_code(Codec& json, Code& code) {
  json.member("listing", code.listing);
  describe_machine_code(json, code.machine_code);
  json.optional("callees", code.callees, describe_callee);
}

void describe_bare_code(Codec& json, x86::MachineCode& code) {
  std::vector<std::string> listing;
  json.member("listing", listing);
  describe_machine_code(json, code);
}

}  // namespace supo::record
