#pragma once

#include <map>

#include "sandbox/generate/draft.hpp"
#include "sandbox/generate/values.hpp"

namespace supo::sandbox::generate {

/// Makes drafts, each already run.
class Drafter {
 public:
  /// Finds the roles of the subject's sources, by trial.
  Drafter(Subject& subject, Random& random);

  Draft draw(Draft::Kind kind);
  /// With one or two values changed at random.
  Draft mutate(const Draft& parent);
  /// With a value changed in the hope that the sides of the comparison meet, or nearly.
  Draft steer(const Draft& parent, const Comparison& comparison);

  /// Lets loops run longer. False if they already run as long as they may.
  bool add_fuel();
  /// From now on, counts, arrays and lists are up to about this long.
  void stretch(uint32_t length);
  /// Of all runs so far.
  [[nodiscard]] size_t steps() const { return steps_; }

 private:
  void find_roles();
  std::map<uint32_t, uint32_t> find_pointers();
  bool is_pointer(uint32_t source);
  bool is_end(uint32_t source);
  bool is_count(uint32_t source);
  Draft probe(uint32_t source);

  void scramble(Testcase& testcase);
  [[nodiscard]] Values::Style style_of(const Draft& draft, uint32_t source);
  contract::Element element_of(contract::Element known, uint32_t bytes, bool is_vector);
  Bytes add_field(Draft& draft, Field field);
  uint64_t add_buffer(Draft& draft, const Field& field);
  void supply(Draft& draft, Access& access);
  void run(Draft& draft);
  template <typename Change>
  void change_lane(Draft& draft, Change change);

  Subject& subject_;
  Random& random_;
  Values values_;
  uint32_t fuel_ = 80;
  std::optional<uint32_t> length_;  ///< Once stretched.
  size_t steps_ = 0;
  /// While roles are being found, this source gets random bits and all the others are small.
  std::optional<uint32_t> probed_;
};

}  // namespace supo::sandbox::generate
