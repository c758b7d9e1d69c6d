#include "record/code_json.hpp"

#include <array>
#include <bit>

#include "support/text.hpp"

namespace supo::record {
namespace {

namespace json = boost::json;
using x86::Relocation;
using x86::Symbol;

constexpr size_t kBytesPerRow = 32;
constexpr auto kSymbolKinds =
    std::to_array<std::string_view>({"global", "constant", "got_entry", "thread_base"});
constexpr auto kRelocationKinds = std::to_array<std::string_view>(
    {"relative32", "relative8", "absolute32", "absolute64", "unsupported"});
static_assert(kSymbolKinds.size() == static_cast<size_t>(Symbol::Kind::thread_base) + 1);
static_assert(kRelocationKinds.size() == static_cast<size_t>(Relocation::Kind::unsupported) + 1);

json::array write_bytes(std::span<const uint8_t> bytes) {
  json::array rows;
  for (size_t start = 0; start < bytes.size(); start += kBytesPerRow) {
    rows.emplace_back(to_hex(bytes.subspan(start, std::min(kBytesPerRow, bytes.size() - start))));
  }
  return rows;
}

Bytes read_row(const Field& field) {
  std::optional<Bytes> bytes = from_hex(field.text());
  if (!bytes) field.reject("is not pairs of hexadecimal digits");
  return std::move(*bytes);
}

Bytes read_bytes(const Field& field) {
  Bytes bytes;
  for (const Bytes& row : field.each(read_row)) bytes.insert(bytes.end(), row.begin(), row.end());
  return bytes;
}

json::object write_relocation(const Relocation& relocation) {
  json::object object;
  object["offset"] = relocation.offset;
  object["kind"] = kRelocationKinds[static_cast<size_t>(relocation.kind)];
  object["symbol"] = relocation.symbol;
  object["addend"] = relocation.addend;
  return object;
}

Relocation read_relocation(const Field& field, const x86::MachineCode& code) {
  field.allow_only({"offset", "kind", "symbol", "addend"});
  const Relocation relocation{.offset = field["offset"].integer<uint32_t>(),
                              .kind = field["kind"].choice<Relocation::Kind>(kRelocationKinds),
                              .symbol = field["symbol"].integer<x86::SymbolId>(),
                              .addend = field["addend"].integer<int64_t>()};
  if (size_t{relocation.offset} + relocation.size() > code.bytes.size())
    field["offset"].reject("is outside the code");
  if (relocation.symbol >= code.symbols.size()) field["symbol"].reject("is not among the symbols");
  return relocation;
}

void add_machine_code(json::object& object, const x86::MachineCode& code) {
  object["bytes"] = write_bytes(code.bytes);
  object["relocations"] = array_of(code.relocations, write_relocation);
  object["symbols"] = array_of(code.symbols, write_symbol);
}

x86::MachineCode read_machine_code(const Field& field) {
  x86::MachineCode code{.bytes = read_bytes(field["bytes"]),
                        .symbols = field["symbols"].each(read_symbol)};
  if (code.bytes.empty()) field["bytes"].reject("is empty");
  if (code.symbols.size() >= x86::kNoSymbol) field["symbols"].reject("is too long");
  code.relocations =
      field["relocations"].each([&](const Field& entry) { return read_relocation(entry, code); });
  if (!std::ranges::is_sorted(code.relocations, {}, &Relocation::offset)) {
    field["relocations"].reject("is not sorted by offset");
  }
  return code;
}

json::object write_callee(const std::pair<const std::string, x86::MachineCode>& callee) {
  json::object object;
  object["name"] = callee.first;
  add_machine_code(object, callee.second);
  return object;
}

std::pair<std::string, x86::MachineCode> read_callee(const Field& field) {
  field.allow_only({"name", "bytes", "relocations", "symbols"});
  return {field["name"].text(), read_machine_code(field)};
}

}  // namespace

json::object write_symbol(const Symbol& symbol) {
  json::object object;
  object["name"] = symbol.name;
  object["kind"] = kSymbolKinds[static_cast<size_t>(symbol.kind)];
  object["alignment"] = symbol.alignment;
  if (symbol.is_local) object["local"] = true;
  if (symbol.never_returns) object["never_returns"] = true;
  if (symbol.is_weak) object["weak"] = true;
  if (!symbol.bytes.empty()) object["bytes"] = write_bytes(symbol.bytes);
  return object;
}

Symbol read_symbol(const Field& field) {
  field.allow_only({"name", "kind", "alignment", "local", "never_returns", "weak", "bytes"});
  Symbol symbol{.name = field["name"].text(),
                .kind = field["kind"].choice<Symbol::Kind>(kSymbolKinds),
                .alignment = field["alignment"].integer<uint32_t>(),
                .is_local = field.flag("local"),
                .never_returns = field.flag("never_returns"),
                .is_weak = field.flag("weak")};
  if (!std::has_single_bit(symbol.alignment)) field["alignment"].reject("is not a power of two");
  if (const auto bytes = field.find("bytes")) symbol.bytes = read_bytes(*bytes);
  return symbol;
}

json::object write_code(const Code& code) {
  json::object object;
  object["listing"] = json::array(code.listing.begin(), code.listing.end());
  add_machine_code(object, code.machine_code);
  if (!code.callees.empty()) object["callees"] = array_of(code.callees, write_callee);
  return object;
}

Code read_code(const Field& field) {
  field.allow_only({"listing", "bytes", "relocations", "symbols", "callees"});
  Code code{read_machine_code(field), field["listing"].texts()};
  if (const auto callees = field.find("callees")) {
    for (auto& callee : callees->each(read_callee)) {
      if (!code.callees.insert(std::move(callee)).second) callees->reject("has a name twice");
    }
  }
  return code;
}

}  // namespace supo::record
