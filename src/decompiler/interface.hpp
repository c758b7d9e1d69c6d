// How C code gets a region's inputs and passes on its results. A function with a known prototype
// has arguments and a return value. Anything else names its registers:
//
//   void lifted(void) {
//     uint64_t rax = INPUT(rax);
//     ...
//     OUTPUT(rax, rax); EXIT(1);
#pragma once

#include <set>

#include "dag/execute.hpp"
#include "region/region.hpp"

namespace supo::decompiler {

class Interface {
 public:
  struct ByKey {
    bool operator()(dag::Value a, dag::Value b) const { return a->immediate < b->immediate; }
  };
  using Variables = std::set<dag::Value, ByKey>;

  /// The region must outlive it.
  explicit Interface(const region::Region& region);

  /// The bits of a vector register that make one variable.
  [[nodiscard]] unsigned granule() const { return granule_; }
  /// The function's outputs that its code writes.
  [[nodiscard]] x86::RegisterSet results() const;
  /// What the code writes of all that is live at an exit.
  [[nodiscard]] x86::RegisterSet passed(const x86::Instruction& exit) const;

  /// Such as "rax", "cf", or "xmm3_1" for a lane.
  static std::string name_of(dag::Value variable);
  /// Each variable of `live`, as it is in `entry`, with its value in `now`.
  [[nodiscard]] std::vector<std::pair<dag::Value, dag::Value>> values_in(
      x86::RegisterSet live, const dag::Registers& entry, const dag::Registers& now) const;

  /// The function's head, and the declarations of its variables. Both throw Unsupported.
  [[nodiscard]] std::string opening(const Variables& variables, x86::RegisterSet inputs) const;
  /// One statement. It adds the variables that it reads.
  std::string leave(const x86::Instruction& exit, dag::Graph& graph, Variables& variables) const;

 private:
  [[nodiscard]] unsigned vector_bits(unsigned index, x86::RegisterSet live) const;
  [[nodiscard]] std::string vector_type(unsigned bits) const;
  [[nodiscard]] std::string prototype() const;
  [[nodiscard]] std::string initial_value(dag::Value variable, x86::RegisterSet inputs) const;

  const region::Region& region_;
  bool is_plain_;
  x86::RegisterSet written_;
  unsigned granule_ = 32;
  unsigned widest_ = 128;
};

}  // namespace supo::decompiler
