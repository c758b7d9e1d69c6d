// A call is followed only if the code that it reaches is settled. In an object, a global symbol may
// yet lose to another definition, when it is linked or loaded. In a linked file, a direct call goes
// where it goes, and all else passes through the PLT or the GOT.
#include "analysis/callees.hpp"

#include <elf.h>

#include <algorithm>

#include "binary/object.hpp"
#include "support/error.hpp"
#include "x86/calls.hpp"
#include "x86/print.hpp"

namespace supo::analysis {
namespace {

constexpr size_t kMostCallees = 64;

const binary::ElfSymbol* definition_of(const binary::File& file, const std::string& name) {
  const std::vector<binary::ElfSymbol>& symbols = file.object().symbols;
  const auto found = std::ranges::find(symbols, name, &binary::ElfSymbol::name);
  return found == symbols.end() || found->section == 0 ? nullptr : &*found;
}

const binary::Function& function_starting_at(const binary::File& file, binary::Place place) {
  if (file.object().sections[place.first].is_plt()) {
    fail<Unsupported>("it goes through the PLT, so the loader chooses the function");
  }
  for (const binary::Function& function : file.functions()) {
    if (binary::Place(function.section, function.address) == place) return function;
  }
  fail<Unsupported>("no function starts there");
}

const binary::Function& settled_function(const binary::File& file, const std::string& name) {
  const binary::ElfSymbol* const symbol = definition_of(file, name);
  if (symbol == nullptr) fail<Unsupported>("it is not in this file");
  if (symbol->type == STT_GNU_IFUNC) fail<Unsupported>("the loader chooses the function");
  if (symbol->is_preemptible || (symbol->is_weak && !file.object().is_linked())) {
    fail<Unsupported>(
        "it is {}, so another definition may take its place; make it static, or give the linked "
        "executable",
        symbol->is_weak ? "weak" : "preemptible");
  }
  return function_starting_at(file, {symbol->section, symbol->address});
}

class CalleeFinder {
 public:
  explicit CalleeFinder(const Following& following) : following_(following) {}

  /// `is_called` if a call, and not only tail calls, leads here.
  void visit(const binary::File& file, const binary::Function& function, bool is_called,
             CallTree& tree) {
    binary::BoundCode bound = file.bound_code(function);
    const x86::Program program = x86::decode_with_calls(bound.code);
    bound.addresses.resize(program.symbols.size());
    for (size_t id = 0; id < program.symbols.size(); ++id) {
      auto& address = tree.addresses[{program.symbols[id].name, program.symbols[id].kind}];
      if (!address) address = bound.addresses[id];
    }
    for (size_t i = 0; i < program.code.size(); ++i) {
      if (!x86::transfers_to_symbol(program.code[i])) continue;
      const x86::SymbolId id = program.code[i].address.symbol;
      const Transfer transfer{file, program.symbols[id].name, bound.addresses[id]};
      if (program.symbols[id].never_returns) continue;
      if (!is_called && program.code[i].form().flow != x86::Flow::call) {
        try_to_follow(transfer, tree);
        continue;
      }
      try {
        follow(transfer, true, tree);
      } catch (const Unsupported& unsupported) {
        fail<Unsupported>("the code at offset {:#x} calls '{}', which is not followed: {}",
                          program.offsets[i], transfer.name, unsupported.what());
      }
    }
  }

 private:
  struct Transfer {
    const binary::File& file;
    const std::string& name;
    std::optional<uint64_t> address;
  };

  void try_to_follow(const Transfer& tail_call, CallTree& tree) {
    if (following_.exits.contains(tail_call.name)) return;
    const std::vector<const binary::Function*> path = path_;
    try {
      CallTree larger = tree;
      follow(tail_call, false, larger);
      inline_calls(larger.callees.at(tail_call.name), larger.callees);
      tree = std::move(larger);
    } catch (const Unsupported&) {
      path_ = path;
    }
  }

  void follow(const Transfer& transfer, bool is_called, CallTree& tree) {
    const bool is_lent = is_called && following_.lender != nullptr &&
                         definition_of(transfer.file, transfer.name) == nullptr &&
                         !transfer.file.object().is_linked();
    const binary::File& file = is_lent ? *following_.lender : transfer.file;
    const binary::Function& callee =
        is_lent ? settled_function(file, transfer.name) : resolve(transfer);
    if (std::ranges::count(path_, &callee) != 0) fail<Unsupported>("it is recursive");
    const x86::MachineCode code = file.code(callee);
    const auto [known, is_new] = tree.callees.try_emplace(transfer.name, code);
    if (known->second != code) fail<Unsupported>("two functions have that name");
    if (!is_new) return;
    if (++followed_ > kMostCallees) fail<Unsupported>("there are over {} callees", kMostCallees);
    tree.functions.push_back(callee);
    path_.push_back(&callee);
    visit(file, callee, is_called, tree);
    path_.pop_back();
  }

  static const binary::Function& resolve(const Transfer& transfer) {
    const binary::Object& object = transfer.file.object();
    if (!object.is_linked()) return settled_function(transfer.file, transfer.name);
    const auto place = transfer.address ? object.place_at(*transfer.address) : std::nullopt;
    if (!place) fail<Unsupported>("it goes through the GOT, so the loader chooses the function");
    return function_starting_at(transfer.file, *place);
  }

  const Following& following_;
  std::vector<const binary::Function*> path_;
  size_t followed_ = 0;
};

}  // namespace

CallTree find_callees(const binary::File& file, const binary::Function& function,
                      const Following& following) {
  CallTree tree;
  CalleeFinder(following).visit(file, function, false, tree);
  return tree;
}

}  // namespace supo::analysis
