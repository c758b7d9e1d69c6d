// What a kernel may touch: its arrays, its constants and its own stack. Any other access, and any
// that cannot be placed, throws.
#pragma once

#include <boost/container/static_vector.hpp>

#include <set>

#include "support/error.hpp"
#include "tensor_proof/inputs.hpp"
#include "tensor_proof/storage.hpp"
#include "x86/program.hpp"

namespace supo::tensor_proof {

/// The kernel could not be followed with these blocks and this tail. It may be with others.
class Undecided : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

/// A register's or an access's worth of values, all equally wide.
using Lanes = boost::container::static_vector<Value, 64>;

/// The registers, the stack as it was entered, the stack once it is aligned, and each result.
using State = std::vector<Storage>;
inline constexpr size_t kRegisters = 0;
inline constexpr size_t kStack = 1;
inline constexpr size_t kAlignedStack = 2;
inline constexpr size_t kFirstResult = 3;

inline constexpr int64_t kMostStackBytes = 1 << 20;

/// In the width of the first value.
void load_lanes(const Storage& storage, int64_t offset, unsigned bytes, Values& values,
                Lanes& lanes);
void store_lanes(Storage& storage, int64_t offset, const Lanes& lanes, Values& values);

class Memory {
 public:
  /// Elements of an array's model. They are noted only for a function from C, and only if
  /// the data cannot prevent the access.
  struct Use {
    std::set<int64_t> read;
    std::set<int64_t> written;
  };

  /// Without data, only the stack and the constants are followed, and arrays are not checked.
  Memory(const tensor::Spec& spec, const x86::Program& program, Lengths lengths, Values& values,
         Inputs& inputs, bool has_data);

  [[nodiscard]] Value entry_stack_pointer() { return pointer(kStack); }
  [[nodiscard]] Value address_of_symbol(size_t symbol) { return pointer(first_symbol_ + symbol); }
  [[nodiscard]] Value address_of_result(size_t result) { return pointer(kFirstResult + result); }
  [[nodiscard]] Value address_of_input(size_t input) { return pointer(region_of_input_[input]); }
  [[nodiscard]] const Use& use_of(size_t input) const {
    return regions_[region_of_input_[input]].use;
  }

  [[nodiscard]] bool has_data() const { return has_data_; }
  void load(const Value& address, unsigned bytes, Lanes& lanes);
  void store(const Value& address, const Lanes& lanes);

  /// `address & mask`, if that aligns the stack for the first time, and otherwise unknown.
  Value align_stack(const Value& address, uint64_t mask);
  /// What is more than `kept` bytes below it is lost.
  void set_stack_pointer(const Value& pointer, int64_t kept);
  /// Below the return address, with what alignment may add.
  [[nodiscard]] int64_t stack_bytes() const;

  /// Whether that byte of the state is one of a middle block, and so stands for one in each.
  [[nodiscard]] bool is_in_middle(size_t storage, int64_t offset) const;

  State state;
  bool notes_uses;
  bool has_run_ahead = false;  ///< The first block tried to touch the element just after it.

 private:
  /// Numbered as in the state, and then the inputs and the symbols. That is its BaseId too.
  struct Region {
    const tensor::Array* array = nullptr;
    int64_t bytes = 0;
    int64_t row_bytes = 0;  ///< For one index of the length; 0 if it has none.
    int64_t start = 0;      ///< Its address, less its base.
    Use use;
  };

  Value pointer(size_t region);
  void note_use(size_t region, int64_t offset, unsigned bytes, std::set<int64_t> Use::* kind);
  [[nodiscard]] std::optional<int64_t> place_in_model(const Region& region,
                                                      const Linear& address) const;
  /// The region and the offset in it.
  std::pair<size_t, int64_t> locate(const Value& address, unsigned bytes);
  int64_t locate_in_stack(size_t region, const Linear& address, unsigned bytes);

  const x86::Program& program_;
  Lengths lengths_;
  Values& values_;
  Inputs& inputs_;
  bool has_data_;
  std::vector<Region> regions_;
  std::vector<size_t> region_of_input_;
  size_t first_input_ = 0;
  size_t first_symbol_ = 0;
  int64_t argument_bytes_ = 0;
  std::optional<Value> canary_;  ///< Its address.

  std::pair<size_t, int64_t> stack_limit_;  ///< The region that rsp is in, and the lowest offset.
  int64_t aligned_from_ = 0;
  uint64_t alignment_ = 0;
  std::array<int64_t, 3> deepest_{};
};

}  // namespace supo::tensor_proof
