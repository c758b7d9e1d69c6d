#include "patch/window_match.hpp"

#include <algorithm>

#include "binary/functions.hpp"
#include "binary/sweep.hpp"
#include "support/error.hpp"
#include "x86/decode.hpp"

namespace supo::patch {
namespace {

using binary::Extent;
using binary::Function;
using State = Match::State;

/// In place, a jump to a window's last `jmp exit0` cannot be told from one to the exit itself.
x86::Program decode_with_direct_exits(const x86::MachineCode& code) {
  x86::Program program = x86::decode(code);
  const x86::Instruction last = program.code.back();
  if (last.form().flow != x86::Flow::jump || last.jumps_within()) return program;
  const size_t count = program.code.size();
  for (x86::Instruction& instruction : program.code) {
    if (!instruction.jumps_within() || static_cast<size_t>(instruction.immediate) != count - 1)
      continue;
    instruction.immediate = 0;
    instruction.address = last.address;
  }
  if (count > 1 && program.code[count - 2].form().flow == x86::Flow::jump) program.code.pop_back();
  return program;
}

/// Throws Unsupported, with the first difference.
WindowMatch compare_code(const Image& image, const Extent& extent, WindowCode code,
                         const x86::Program& recorded) {
  WindowMatch found{.extent = extent, .code = std::move(code)};
  const binary::BoundCode& bound = found.code.bound;
  found.binding = compare(image, recorded, decode_with_direct_exits(bound.code), bound.addresses);
  for (size_t id = 0; id < found.binding.size(); ++id) {
    const std::optional<Referent>& referent = found.binding[id];
    if (!referent || referent->symbol.kind != x86::Symbol::Kind::global ||
        referent->symbol.name.empty())
      continue;
    if (const auto& exit = found.origin_of(*referent).exit)
      found.destinations[recorded.symbols[id].name] = *exit;
  }
  return found;
}

class Finder {
 public:
  Finder(const binary::File& file, const record::Record& record)
      : file_(file),
        image_(file),
        place_(record.window.value_or(record::Place())),
        target_(decode_with_direct_exits(record.target.machine_code)),
        rewrite_(decode_with_direct_exits(record.rewrite.machine_code)) {}

  [[nodiscard]] WindowMatch at(const Function& function, uint64_t offset) const {
    WindowMatch found;
    found.state = State::changed;
    found.reason = "the function ends before the window does";
    if (offset <= function.size && place_.size <= function.size - offset) {
      const uint64_t begin = function.address + offset;
      const Extent extent{function.section, begin, begin + place_.size};
      if (!is(function, extent, State::applied, found) && !found.dispatch)
        is(function, extent, State::target, found);
    }
    found.function = function;
    found.recorded = place_;
    return found;
  }

  [[nodiscard]] WindowMatch within(const Function& function) const {
    WindowMatch expected = at(function, place_.offset);
    if (expected.state != State::changed || !place_.copies.empty()) return expected;
    for (const uint64_t offset : offsets_by_distance(function)) {
      WindowMatch found = at(function, offset);
      if (found.state != State::changed) return found;
    }
    return expected;
  }

 private:
  bool is(const Function& function, const Extent& extent, State state, WindowMatch& found) const {
    const x86::Program& code = state == State::applied ? rewrite_ : target_;
    try {
      WindowCode present = state == State::target && !place_.copies.empty()
                               ? read_joined(file_, function, place_)
                               : read_window(file_, extent, place_.is_loop);
      found.dispatch = present.dispatch;
      WindowMatch same = compare_code(image_, extent, std::move(present), code);
      same.dispatch = found.dispatch;
      if (same.dispatch) check_other_path(same, code);
      const auto end = same.destinations.find(std::string(contract::kWindowEnd));
      if (end != same.destinations.end() &&
          end->second != binary::Place(extent.section, extent.end)) {
        fail<Unsupported>("it does not go on at its end");
      }
      found = std::move(same);
      found.state = state;
      return true;
    } catch (const Unsupported& difference) {
      found.reason = difference.what();
      return false;
    }
  }

  /// Throws Unsupported unless any processor that lacks what the code needs runs the target.
  void check_other_path(const WindowMatch& found, const x86::Program& code) const {
    const FoundDispatch& dispatch = *found.code.dispatch;
    check_dispatch(image_.object, dispatch, x86::required_features(code.code));
    const WindowMatch old =
        compare_code(image_, found.extent,
                     read_fallback(file_, found.extent, place_.is_loop, dispatch), target_);
    for (const auto& [exit, place] : found.destinations) {
      if (old.destinations.contains(exit) && old.destinations.at(exit) != place)
        fail<Unsupported>("its fallback leaves for another place at {}", exit);
    }
  }

  [[nodiscard]] std::vector<uint64_t> offsets_by_distance(const Function& function) const {
    std::vector<uint64_t> offsets;
    binary::sweep(image_.object.bytes(extent_of(function)), 0,
                  [&](const binary::PlacedInstruction& instruction) {
                    const ZydisMnemonic mnemonic = instruction.info.mnemonic;
                    if (mnemonic == target_.code[0].mnemonic() ||
                        mnemonic == rewrite_.code[0].mnemonic() || instruction.is_jump() ||
                        instruction.is_padding() ||
                        target_.code[0].address.symbol != x86::kNoSymbol) {
                      offsets.push_back(instruction.address);
                    }
                  });
    std::ranges::stable_sort(offsets, {}, [&](uint64_t offset) {
      return std::max(offset, place_.offset) - std::min(offset, place_.offset);
    });
    return offsets;
  }

  const binary::File& file_;
  Image image_;
  record::Place place_;
  x86::Program target_;
  x86::Program rewrite_;
};

WindowMatch missing(std::string reason) {
  WindowMatch match;
  match.reason = std::move(reason);
  return match;
}

WindowMatch find(const binary::File& file, const record::Record& record) {
  const Finder finder(file, record);
  const Namesakes namesakes = namesakes_of(file, record);
  std::vector<WindowMatch> named;
  for (const Function& function : namesakes.functions) named.push_back(finder.within(function));
  const auto best = std::ranges::min_element(named, {}, [&](const WindowMatch& match) {
    return std::pair(match.state == State::changed, match.function.name != record.function);
  });
  if (namesakes.need_their_code && (best == named.end() || best->state == State::changed))
    return missing(std::string(kAmbiguousName));
  if (best != named.end() && (best->state != State::changed || is_given(record.function)))
    return *best;

  std::vector<WindowMatch> nameless;
  for (const Function& function : file.functions()) {
    if (is_given(function.name) && is_given(record.function)) continue;
    WindowMatch found = finder.at(function, record.window.value_or(record::Place()).offset);
    if (found.state != State::changed) nameless.push_back(std::move(found));
  }
  if (nameless.size() == 1) return nameless.front();
  if (best != named.end()) return *best;
  return missing(nameless.empty()
                     ? "no function has its name, and no nameless one has its window"
                     : fmt::format("{} functions have its window, and none its name; search the "
                                   "linked file, to tell them apart",
                                   nameless.size()));
}

}  // namespace

const WindowCode::Origin& WindowMatch::origin_of(const Referent& referent) const {
  const std::vector<x86::Symbol>& symbols = code.bound.code.symbols;
  const auto found = std::ranges::find_if(symbols, [&](const x86::Symbol& symbol) {
    return symbol.name == referent.symbol.name && symbol.kind == referent.symbol.kind;
  });
  if (found == symbols.end()) fail<Unsupported>("it does not refer to '{}'", referent.symbol.name);
  return code.origins[found - symbols.begin()];
}

WindowMatch match_window(const binary::File& file, const record::Record& record) {
  try {
    return find(file, record);
  } catch (const Unsupported& unsupported) {
    return missing(fmt::format("the record cannot be decoded: {}", unsupported.what()));
  }
}

}  // namespace supo::patch
