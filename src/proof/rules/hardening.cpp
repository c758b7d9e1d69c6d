#include "proof/rules/hardening.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace supo::proof {
namespace {

/// Whether the frame is dead after it.
bool leaves_frame(const Exit& exit) {
  return exit.flow == x86::Flow::ret || exit.flow == x86::Flow::jump;
}

/// A constant that the function leaves in its frame, and never reads, is a wipe. Unoptimised code
/// leaves its arguments there too, and its constants count only where they cover data.
bool wipes_frame(const Inputs& inputs, const Run& run) {
  const auto is_argument = [&](const auto& byte) {
    const Term value = byte.second.data;
    if (!value) return false;
    const Term whole = value->kind == Kind::extract ? value->args[0] : value;
    return whole == inputs.entry().words[x86::rdi] ||
           whole == inputs.entry().words[first_word(x86::vector(0))];
  };
  for (const Exit& exit : run.exits) {
    if (!leaves_frame(exit)) continue;
    const bool is_unoptimised = inputs.contract().accesses != contract::Accesses::kept &&
                                std::ranges::any_of(exit.state.residues, is_argument);
    for (const auto& [slot, residue] : exit.state.residues) {
      const auto is_unread = [&, &at = slot](uint32_t store) {
        return !run.stack.is_read(store, at);
      };
      if ((residue.covers_data || !is_unoptimised) &&
          std::ranges::any_of(residue.constant_stores, is_unread))
        return true;
    }
  }
  return false;
}

bool leaves_more_in_frame(const State& target, const State& rewrite) {
  const auto residue_at = [](const State& state, const Slot& slot) {
    const auto found = state.residues.find(slot);
    return found == state.residues.end() ? Residue() : found->second;
  };
  const auto is_worse = [&](const auto& entry) {
    const Residue theirs = residue_at(target, entry.first);
    const Residue ours = residue_at(rewrite, entry.first);
    return !theirs.may_be_data && (ours.may_be_data || (ours.may_be_old && !theirs.may_be_old));
  };
  return std::ranges::any_of(target.residues, is_worse) ||
         std::ranges::any_of(rewrite.residues, is_worse);
}

std::optional<x86::Register> register_with_more(const Inputs& inputs, const State& target,
                                                const State& rewrite) {
  const contract::Contract& contract = inputs.contract();
  for (const x86::Register reg : whole_registers(contract.clobbers)) {
    unsigned output_bits = 0;
    for (const x86::Register output : contract.outputs) {
      if (x86::RegisterSet(reg).overlaps(output))
        output_bits = std::max<unsigned>(output_bits, output.bits);
    }
    for (unsigned bit = output_bits; bit < reg.bits; bit = bit / 64 * 64 + 64) {
      const auto part = [&](const State& state) {
        return extract(state.words[first_word(reg) + bit / 64], bit % 64, 64 - bit % 64);
      };
      const auto holds_data = [&](const State& state) {
        return !part(state)->is_constant() && part(state) != part(inputs.entry());
      };
      if (holds_data(rewrite) && !holds_data(target)) return reg;
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_lost_wipe(const Inputs& inputs, const Run& target,
                                          const Run& rewrite) {
  if (!has_wipe(inputs, target)) return std::nullopt;
  for (const Exit& theirs : target.exits) {
    for (const Exit& ours : rewrite.exits) {
      if (!leaves_frame(theirs) || ours.flow != theirs.flow) continue;
      const std::optional<x86::Register> reg = register_with_more(inputs, theirs.state, ours.state);
      if (!reg && !leaves_more_in_frame(theirs.state, ours.state)) continue;
      return fmt::format(
          "the target wipes what it has used, and the rewrite leaves data {} where the target does "
          "not",
          reg ? "in " + x86::name(*reg) : "on the stack");
    }
  }
  return std::nullopt;
}

/// A mask that the branches before it have already decided is there for when they are mispredicted.
size_t count_speculation_masks(const Run& run, const std::function<bool(Term)>& is_impossible) {
  std::set<uint32_t> masks;
  std::map<uint32_t, unsigned> tries;
  for (const auto& [guard, instruction, outcome] : run.masks) {
    if (guard->is(1) || outcome->is_constant() || ++tries[instruction] > 2) continue;
    if (is_impossible(guard & ~outcome)) masks.insert(instruction);
  }
  return masks.size();
}

}  // namespace

bool has_wipe(const Inputs& inputs, const Run& target) {
  return inputs.contract().wipes_registers || wipes_frame(inputs, target);
}

std::optional<std::string> find_lost_hardening(const Inputs& inputs, const Run& target,
                                               const Run& rewrite,
                                               const std::function<bool(Term)>& is_impossible) {
  if (!inputs.contract().keeps_hardening) return std::nullopt;
  if (target.program->traps_after_returns && !rewrite.program->traps_after_returns) {
    return "the target has an int3 after each ret, against speculation, and the rewrite does not";
  }
  if (!target.canary_copies.empty() && rewrite.canary_copies.empty()) {
    return "the target has a stack protector, and the rewrite does not";
  }
  if (rewrite.stack.longest_step() > std::max(kGuardPageBytes, target.stack.longest_step())) {
    return fmt::format(
        "the rewrite goes {} bytes down the stack without a probe, further than the target does",
        rewrite.stack.longest_step());
  }
  if (const size_t masks = count_speculation_masks(target, is_impossible);
      masks > 0 && count_speculation_masks(rewrite, is_impossible) < masks) {
    return "the target masks a value in case a branch is mispredicted, and the rewrite does not";
  }
  return find_lost_wipe(inputs, target, rewrite);
}

}  // namespace supo::proof
