// A window that was moved reads as if it were still in its place:
//
//     top:  jmp  f.supo.10        f.supo.10:  add  rax, [rdi]        add  rax, [rdi]
//           int3 ...                          ...                    ...
//     end:                                    jne  f.supo.10         jne  (exit to top)
//                                             jmp  end               jmp  (exit to end)

#include "patch/window_code.hpp"

#include <algorithm>

#include "binary/extract.hpp"
#include "binary/sweep.hpp"
#include "contract/windows.hpp"
#include "patch/image.hpp"
#include "support/error.hpp"

namespace supo::patch {
namespace {

using binary::Extent;
using binary::Object;
using binary::Place;
using binary::PlacedInstruction;
using RelocationKind = x86::Relocation::Kind;

PlacedInstruction instruction_in(const Object& object, const Extent& rest) {
  const auto instruction = binary::decode_at(object.bytes(rest), rest.begin);
  if (!instruction) fail<Unsupported>("it does not consist of whole instructions");
  return *instruction;
}

std::optional<Place> destination_of(const Object& object, uint32_t section,
                                    const PlacedInstruction& instruction) {
  const auto field = instruction.relative_field();
  if (!field || !instruction.is_direct_transfer()) return std::nullopt;
  const std::vector<binary::ElfRelocation> relocations =
      object.sections[section].relocations_in(instruction.address, instruction.end());
  std::optional<Place> to = Place{section, instruction.end() + field->value};
  if (object.is_linked()) to = object.place_at(object.virtual_address(*to));
  if (!to || instruction.is_call() || !relocations.empty()) {
    fail<Unsupported>("it calls a function, or jumps to one");
  }
  return to;
}

bool is_moved_code(const Object& object, Place place) {
  if (object.sections[place.first].name.starts_with(kMovedCode) || find_dispatch(object, place))
    return true;
  const binary::ElfSymbol* const symbol = object.symbol_before(place.first, place.second);
  return symbol != nullptr && symbol->address == place.second &&
         symbol->name.find(kMovedMark) != std::string::npos;
}

/// Moved code lies after all that it leads to, so a jump forwards stays within it.
Extent moved_code_at(const Object& object, Place start) {
  const auto [section, begin] = start;
  const uint64_t limit = object.sections[section].bytes.size();
  uint64_t end = begin;
  for (uint64_t furthest = begin; end <= furthest;) {
    if (furthest >= limit) fail<Unsupported>("its moved code runs out of its section");
    const PlacedInstruction instruction = instruction_in(object, {section, end, limit});
    end = instruction.end();
    if (instruction.falls_through()) furthest = std::max(furthest, end);
    const auto to = destination_of(object, section, instruction);
    if (to && to->first == section) furthest = std::max(furthest, to->second);
  }
  return {section, begin, end};
}

/// Sets all that says where the code is.
WindowCode locate(const Object& object, const Extent& window) {
  const PlacedInstruction first = instruction_in(object, window);
  const auto start = destination_of(object, window.section, first);
  if (!first.is_jump() || !start || !is_moved_code(object, *start)) return {};
  const std::optional<FoundDispatch> dispatch = find_dispatch(object, *start);
  if (!dispatch)
    return {.moved = moved_code_at(object, *start), .added = {moved_code_at(object, *start)}};
  return {.moved = dispatch->rewrite,
          .dispatch = dispatch,
          .added = {dispatch->whole, moved_code_at(object, dispatch->fallback)}};
}

class Reader {
 public:
  Reader(const binary::File& file, const Extent& window, bool is_loop, WindowCode located)
      : object_(file.object()),
        window_(window),
        is_loop_(is_loop),
        result_(std::move(located)),
        body_(result_.moved.value_or(window)) {}

  WindowCode read() && {
    result_.bound = binary::extract_stretch(object_, body_);
    result_.origins.resize(code().symbols.size());
    for (Extent rest = body_; rest.size() > 0;) {
      const PlacedInstruction instruction = instruction_in(object_, rest);
      scan(instruction);
      rest.begin = instruction.end();
    }
    if (!result_.moved) {
      append_all(code().bytes, Bytes{kJump, 0, 0, 0, 0});
      add_exit(body_.size() + 1, sizeof(int32_t), {window_.section, window_.end});
    }
    std::ranges::sort(code().relocations, {}, &x86::Relocation::offset);
    return std::move(result_);
  }

 private:
  x86::MachineCode& code() { return result_.bound.code; }

  void scan(const PlacedInstruction& instruction) {
    if (instruction.info.mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
      fail<Unsupported>("it holds an endbr64, which must stay where it is");
    }
    const auto to = destination_of(object_, body_.section, instruction);
    if (!to) return find_origins(instruction);
    const bool repeats = !is_loop_ && *to == body_.start();
    if (!repeats && body_.contains(to->first, to->second)) return;
    const PlacedInstruction::Field field = instruction.immediate();
    add_exit(instruction.address - body_.begin + field.offset, field.size,
             repeats ? window_.start() : *to);
  }

  void find_origins(const PlacedInstruction& instruction) {
    for (const x86::Relocation& relocation : code().relocations) {
      const uint64_t field = body_.begin + relocation.offset;
      if (field < instruction.address || field >= instruction.end()) continue;
      const auto own = object_.sections[body_.section].relocations_in(field, field + 1);
      const int64_t resolved = static_cast<int64_t>(field) + instruction.displacement().value;
      result_.origins[relocation.symbol] = {
          own.empty() ? 0 : own.front().symbol,
          (own.empty() ? resolved : own.front().addend) - relocation.addend};
    }
  }

  void add_exit(uint64_t field, unsigned size, Place to) {
    const std::string name = "exit to " + object_.anonymous_name(to.first, to.second);
    std::vector<x86::Symbol>& symbols = code().symbols;
    const size_t id = std::ranges::find(symbols, name, &x86::Symbol::name) - symbols.begin();
    if (id == symbols.size()) {
      symbols.push_back({.name = name});
      result_.origins.push_back({.exit = to});
      result_.bound.addresses.push_back(
          object_.is_linked() ? std::optional(object_.virtual_address(to)) : std::nullopt);
    }
    std::fill_n(&code().bytes[field], size, 0);
    code().relocations.push_back(
        {static_cast<uint32_t>(field),
         size == 1 ? RelocationKind::relative8 : RelocationKind::relative32,
         static_cast<x86::SymbolId>(id), -int64_t{size}});
  }

  const Object& object_;
  Extent window_;
  bool is_loop_;
  WindowCode result_;
  Extent body_;
};

}  // namespace

x86::MachineCode WindowCode::with_exits(const Destinations& destinations) const {
  x86::MachineCode code = bound.code;
  for (size_t id = 0; id < origins.size(); ++id) {
    for (const auto& [name, place] : destinations) {
      if (origins[id].exit == place) code.symbols[id].name = name;
    }
  }
  return code;
}

WindowCode read_window(const binary::File& file, const Extent& window, bool is_loop) {
  return Reader(file, window, is_loop, locate(file.object(), window)).read();
}

WindowCode read_joined(const binary::File& file, const binary::Function& function,
                       const contract::Place& place) {
  const binary::Extent own{function.section, function.address + place.offset,
                           function.address + place.offset + place.size};
  if (!std::ranges::equal(file.object().bytes(own), place.replaced) &&
      binary::extract_stretch(file.object(), own).code.relocations.empty())
    fail<Unsupported>("it has other bytes");
  const contract::Window window = contract::window_at(file, function, place);
  WindowCode code{{window.code, window.addresses},
                  std::vector<WindowCode::Origin>(window.addresses.size())};
  const size_t first_exit = window.addresses.size() - window.destinations.size();
  for (size_t i = 0; i < window.destinations.size(); ++i) {
    const Place to{function.section, function.address + window.destinations[i]};
    code.origins[first_exit + i].exit = to;
    code.bound.addresses[first_exit + i] = file.object().virtual_address(to);
    code.bound.code.symbols[first_exit + i].name =
        "exit to " + file.object().anonymous_name(to.first, to.second);
  }
  return code;
}

WindowCode read_fallback(const binary::File& file, const Extent& window, bool is_loop,
                         const FoundDispatch& dispatch) {
  return Reader(file, window, is_loop, {.moved = moved_code_at(file.object(), dispatch.fallback)})
      .read();
}

}  // namespace supo::patch
