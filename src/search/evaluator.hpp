#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "cost/distance.hpp"
#include "search/problem.hpp"

namespace supo::search {

/// Scores rewrites on the testcases, and gives up on one as early as it can. One for each thread.
class Evaluator {
 public:
  explicit Evaluator(const Problem& problem);

  /// False if the lines cannot be run.
  bool load(std::span<const Line* const> lines);
  /// Puts a sibling, on registers that are already in use, in place of an instruction of the
  /// listing. Until the next load, the position must stay the same.
  bool reload(size_t position, const x86::Instruction& instruction) {
    listing_.code[position] = instruction;
    return engine_->reload(candidate_, position);
  }
  [[nodiscard]] const Listing& listing() const { return listing_; }

  /// The distance of what is loaded, unless it exceeds the reference's by more than `margin`.
  std::optional<unsigned> measure(float margin);
  /// In full.
  unsigned measure();
  /// Makes what was measured last the reference.
  void adopt();
  /// In a mean run of what was measured last.
  [[nodiscard]] float backward_jumps() const {
    return static_cast<float>(backward_jumps_) / static_cast<float>(examples_.size());
  }

  /// The distance on a few testcases, with `line` in place of the instruction at `position`, as
  /// for reload(). It stops counting at `limit`.
  unsigned probe(size_t position, const Line& line, unsigned limit);
  /// The same, for each byte of the widest output.
  cost::Profile profile(size_t position, const Line& line);
  /// cost::add_float_errors() of what is loaded, over the testcases and the held-out testcases.
  bool float_errors(std::vector<double>& errors);
  [[nodiscard]] uint64_t probes() const { return probes_; }
  /// Loads straight-line code, and gives what it leaves in `reg` if a few testcases agree on that.
  std::optional<sandbox::VectorBytes> constant_after(std::span<const Line* const> lines,
                                                     x86::Register reg);

  /// Whether what is loaded is right on the held-out testcases too. If not, the testcase that shows
  /// it is added.
  bool passes_held_out();
  /// The reference must be measured and adopted again afterwards.
  void add(const cost::Example& example);

  /// Of the rewrites that were loaded.
  [[nodiscard]] bool is_mostly_emulated() const { return loads_[1] > loads_[0]; }

 private:
  void promote(size_t position);
  /// Calls `visit` with each of the first few examples and its outcome, until it gives false.
  template <typename Visit>
  void run_few(Visit visit);
  bool reload(size_t position, const Line& line);

  const Problem& problem_;
  cost::Distance distance_;
  std::unique_ptr<sandbox::Engine> native_;
  std::unique_ptr<sandbox::Engine> emulator_;
  sandbox::Engine* engine_ = nullptr;
  Listing listing_;
  sandbox::Candidate candidate_;
  std::array<uint64_t, 2> loads_{};  ///< Native, and emulated.

  std::deque<cost::Example> storage_;
  std::vector<cost::Example> held_out_;
  std::vector<sandbox::Input*> held_out_inputs_;
  // In the order in which they run: those that reject most come first.
  std::vector<cost::Example*> examples_;
  std::vector<sandbox::Input*> inputs_;
  std::vector<int> reference_;
  std::vector<int> trial_;
  int reference_total_ = 0;
  int half_a_testcase_ = 0;  ///< Of the reference's distance.
  int trial_total_ = 0;
  uint64_t backward_jumps_ = 0;
  size_t few_ = 0;  ///< Enough testcases to tell right from wrong, most of the time.
  uint64_t probes_ = 0;
};

}  // namespace supo::search
