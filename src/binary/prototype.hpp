#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace supo::binary {

/// A C type, in as much detail as passing and returning it needs.
struct CType {
  enum class Kind : uint8_t {
    none,
    boolean,
    integer,
    floating,
    vector,
    pointer,
    aggregate,
    opaque,  ///< How it is passed is not known: long double, or a class with a destructor.
  };

  Kind kind = Kind::none;
  uint32_t size = 0;  ///< In bytes.
  uint32_t alignment = 1;
  std::string spelling;  ///< As it is shown, such as "const uint8_t *restrict".
  bool is_signed = false;
  bool is_const = false;
  bool is_restrict = false;
  uint32_t offset = 0;  ///< Within the aggregate that this is a member of.
  /// A pointer's pointee, a vector's element, or the scalars and vectors that an aggregate holds at
  /// any depth. A pointee that is an aggregate has no members here.
  std::vector<CType> inner;
  bool passed_in_memory = false;  ///< An aggregate too large for registers. It lists no members.
  uint64_t declared_bytes = 0;    ///< For a pointer declared `[static N]`, the size of the array.
  std::string declared_length;    ///< Instead, N as an expression, if it names other arguments.
};

/// The spelling of a pointer, or of a declaration: "int" and "*" give "int *", then "int *p".
inline std::string append_word(const std::string& spelling, const std::string& word) {
  const bool joined = word.empty() || spelling.ends_with('*') || spelling.ends_with('&');
  return spelling + (joined ? "" : " ") + word;
}

struct Prototype {
  struct Parameter {
    std::string name;
    CType type;
  };

  std::string name;
  CType result;
  std::vector<Parameter> parameters;
  bool is_variadic = false;
};

}  // namespace supo::binary
