// Pieces of text for people. Each function returns whole lines.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "contract/contract.hpp"
#include "output/result_files.hpp"
#include "prover/prove.hpp"
#include "record/record.hpp"

namespace supo::cli {

/// A brief report has no lists of registers, invariants or counts of moves.
enum class Detail : uint8_t { brief, full };

/// `label`, then `text` from `column` on, wrapped at spaces.
std::string hanging(std::string_view label, size_t column, std::string_view text);

/// Not a whole line: the function, and for a window such as "f@0x1c".
std::string title(const std::string& function, const std::optional<record::Place>& window);

/// A labelled entry of a report; nothing if there is no text.
std::string field(std::string_view label, std::string_view text);
std::string field(std::string_view label, std::span<const std::string> lines);
std::string wrapped_field(std::string_view label, std::string_view text);

/// Indented rows, with their columns aligned.
std::string table(const std::vector<std::vector<std::string>>& rows);

/// The fields "contract" and "hint".
std::string contract_fields(const contract::Contract& contract, Detail detail = Detail::full);

/// The fields "input", "target" and "rewrite".
std::string counterexample_fields(const proof::Counterexample& counterexample);

/// The field "wrote".
std::string written_field(const output::Files& files);

}  // namespace supo::cli
