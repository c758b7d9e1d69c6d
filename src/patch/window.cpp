#include "patch/window.hpp"

#include <cstring>

#include "patch/function.hpp"
#include "patch/layout.hpp"
#include "support/error.hpp"
#include "x86/decode.hpp"

namespace supo::patch {
namespace {

Splice splice_at(const WindowMatch& found) {
  return {.function = found.function,
          .extent = found.extent,
          .name = fmt::format("{}{}.{:x}", binary::original_name(found.function.name), kMovedMark,
                              found.place().offset)};
}

/// `present` is the code that was found.
NewCode bind_window(x86::MachineCode code, const x86::MachineCode& present,
                    const WindowMatch& found) {
  NewCode bound = bind_symbols(std::move(code), x86::decode(present), found.binding);
  for (size_t id = 0; id < bound.code.symbols.size(); ++id) {
    const auto exit = found.destinations.find(bound.code.symbols[id].name);
    if (exit != found.destinations.end()) bound.referents[id] = {.place = exit->second};
  }
  return bound;
}

/// Turns a window's own code back into the bytes that it was cut from.
void resolve_exits(x86::MachineCode& code, const contract::Contract& contract, const Image& image,
                   const WindowMatch& found) {
  const uint64_t size = found.extent.size();
  std::vector<x86::Relocation> others;
  for (const x86::Relocation& relocation : code.relocations) {
    const std::string& name = code.symbols[relocation.symbol].name;
    if (relocation.offset + relocation.size() > size) continue;
    if (contract.exit_to(name) == nullptr) {
      others.push_back(relocation);
      continue;
    }
    const auto exit = found.destinations.find(name);
    if (exit == found.destinations.end()) fail<Unsupported>("the rewrite never takes {}", name);
    const int32_t displacement =
        distance(image.object.virtual_address(found.extent.start()) + relocation.offset,
                 image.object.virtual_address(exit->second) + relocation.addend);
    if (relocation.size() > sizeof displacement ||
        (relocation.size() == 1 && !std::in_range<int8_t>(displacement))) {
      fail<Unsupported>("the target does not reach {}", name);
    }
    std::memcpy(&code.bytes[relocation.offset], &displacement, relocation.size());
  }
  code.relocations = std::move(others);
  code.bytes.resize(size, kTrap);
}

}  // namespace

Splice plan_window(const binary::File& file, const record::Record& record, const WindowMatch& found,
                   x86::Features tested) {
  if (found.code.moved) fail<Unsupported>("supo has already moved it; patch the original file");
  const Image image(file);
  const binary::Extent& window = found.extent;
  Distances near;
  Distances repeating;
  for (const auto& [exit, to] : found.destinations) {
    if (to == window.start()) repeating[exit] = 0;
    near[exit] = static_cast<int64_t>(image.object.virtual_address(to) -
                                      image.object.virtual_address(window.start()));
  }

  const x86::MachineCode& target = record.target.machine_code;
  const auto moved = [&](const x86::MachineCode& code) {
    NewCode copy = bind_window(lay_out(code, repeating).code, target, found);
    copy.unwind_rows = rows_at(image, window.start());
    return copy;
  };
  Splice splice = splice_at(found);
  const auto fitted =
      tested.empty() ? fit(record.rewrite.machine_code, near, window.size()) : std::nullopt;
  splice.rewrite =
      fitted ? bind_window(*fitted, target, found) : moved(record.rewrite.machine_code);
  splice.is_moved = !fitted;
  splice.tested = tested;
  if (!tested.empty()) splice.fallback = moved(target);
  return splice;
}

Bytes restore_window(const binary::File& file, const record::Record& record,
                     const WindowMatch& found) {
  x86::MachineCode target = record.target.machine_code;
  std::vector<Splice> splices{splice_at(found)};
  if (found.recorded.copies.empty()) {
    resolve_exits(target, record.contract, Image(file), found);
    splices[0].rewrite = bind_window(std::move(target), record.rewrite.machine_code, found);
  } else {
    splices[0].rewrite = {{found.recorded.replaced}};
  }
  for (const binary::Extent& added : found.code.added) splices.push_back({.extent = added});
  return patch::apply(file, splices);
}

}  // namespace supo::patch
