// The JSON of the types that several formats hold. Whatever reads throws Error.
#pragma once

#include <boost/json/value.hpp>

#include <span>
#include <string>

#include "record/field.hpp"
#include "record/record.hpp"
#include "sandbox/testcase.hpp"

namespace supo::record {

class Codec;

/// One member or element a line, in their order, indented by two spaces, with a final newline.
std::string pretty(const boost::json::value& value);

inline boost::json::array strings(std::span<const std::string> texts) {
  return boost::json::array(texts.begin(), texts.end());
}

/// Nothing is lost. docs/formats.md describes the fields.
boost::json::value to_json(const contract::Contract& contract);
contract::Contract read_contract(const Field& field);

/// The preconditions and the numerics, which describe_options() leaves to the contract.
contract::Options options_held_by(const contract::Contract& contract);
void describe_options(Codec& json, contract::Options& options);

/// Versions 1 and 2 of the record have no options, but their contracts show what the user said.
contract::Options implied_options(const contract::Contract& contract);

boost::json::value write_testcase(const sandbox::Testcase& testcase);
sandbox::Testcase read_testcase(const Field& field);

void describe_place(Codec& json, Place& place);
void describe_symbol(Codec& json, x86::Symbol& symbol);
/// Every relocation must lie within the bytes, and name one of the symbols.
void describe_code(Codec& json, Code& code);
/// The same, with an empty listing.
void describe_bare_code(Codec& json, x86::MachineCode& code);

/// As rows of hexadecimal digits.
boost::json::value write_bytes(const Bytes& bytes);
Bytes read_bytes(const Field& field);

}  // namespace supo::record
