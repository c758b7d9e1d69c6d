#include "prover/transport.hpp"

#include <cassert>
#include <cstring>
#include <type_traits>

namespace supo::proof {
namespace {

/// Walks a value, either appending it to `bytes` or filling it from them.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view packed) : bytes_(packed), is_reading_(true) {}

  template <typename... Values>
  Archive& operator()(Values&... values) {
    (visit(values), ...);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  template <typename Plain>
    requires std::is_trivially_copyable_v<Plain>
  void visit(Plain& value) {
    if (!is_reading_) bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    assert(position_ + sizeof value <= bytes_.size());
    if (is_reading_) std::memcpy(static_cast<void*>(&value), &bytes_[position_], sizeof value);
    position_ += sizeof value;
  }

  template <typename Sequence>
    requires requires(Sequence sequence) { sequence.resize(0); }
  void visit(Sequence& sequence) {
    size_t size = sequence.size();
    visit(size);
    sequence.resize(size);
    for (auto& element : sequence) visit(element);
  }

  template <size_t kIndex = 0>
  void visit_alternative(Verdict& verdict, size_t index) {
    if constexpr (kIndex < std::variant_size_v<Verdict>) {
      if (index != kIndex) return visit_alternative<kIndex + 1>(verdict, index);
      visit(is_reading_ ? verdict.emplace<kIndex>() : std::get<kIndex>(verdict));
    }
  }

  void visit(Verdict& verdict) {
    size_t index = verdict.index();
    visit(index);
    visit_alternative(verdict, index);
  }

  void visit(sandbox::Testcase& testcase) {
    std::vector<std::pair<uint64_t, uint8_t>> memory(testcase.memory.begin(),
                                                     testcase.memory.end());
    (*this)(testcase.registers, memory, testcase.fill_seed);
    testcase.memory = {memory.begin(), memory.end()};
  }

  void visit(std::pair<uint64_t, uint8_t>& byte) { (*this)(byte.first, byte.second); }
  void visit(x86::Symbol& it) {
    (*this)(it.name, it.kind, it.bytes, it.alignment, it.is_local, it.never_returns, it.is_weak);
  }
  void visit(x86::Program& it) {
    (*this)(it.code, it.symbols, it.has_endbr, it.offsets, it.traps_after_returns);
  }
  void visit(Counterexample::Input& input) { (*this)(input.name, input.value); }
  void visit(Counterexample::Difference& it) { (*this)(it.name, it.target, it.rewrite); }
  void visit(Counterexample& it) { (*this)(it.testcase, it.inputs, it.differences); }
  void visit(Refuted& refuted) { (*this)(refuted.reason, refuted.counterexample); }
  void visit(Bounded& bounded) { (*this)(bounded.bound, bounded.obstacle); }
  void visit(Unknown& unknown) { (*this)(unknown.reason, unknown.cause); }
  void visit(Result& result) {
    (*this)(result.verdict, result.assumptions, result.deviation, result.reveals,
            result.needs_private_memory, result.relation, result.invariants);
  }
  void visit(std::optional<contract::Deviation>& deviation) {
    bool is_set = deviation.has_value();
    visit(is_set);
    if (!is_set) return;
    contract::Deviation& it = is_reading_ ? deviation.emplace() : *deviation;
    (*this)(it.ulps, it.absolute, it.relative, it.samples, it.input);
  }

  std::string bytes_;
  bool is_reading_ = false;
  size_t position_ = 0;
};

}  // namespace

std::string pack(Result result) { return Archive()(result).bytes(); }
std::string pack(std::vector<sandbox::Testcase> testcases) { return Archive()(testcases).bytes(); }
std::string pack(std::vector<x86::Program> programs) { return Archive()(programs).bytes(); }

void unpack(std::string_view bytes, std::vector<x86::Program>& programs) {
  Archive{bytes}(programs);
}
void unpack(std::string_view bytes, Result& result) { Archive{bytes}(result); }
void unpack(std::string_view bytes, std::vector<sandbox::Testcase>& testcases) {
  Archive{bytes}(testcases);
}

}  // namespace supo::proof
