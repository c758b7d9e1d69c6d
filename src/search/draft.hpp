#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "search/candidate.hpp"
#include "search/catalogue.hpp"
#include "search/dataflow.hpp"

namespace supo::search {

/// The registers and flags around one place in a rewrite.
struct Site {
  x86::RegisterSet defined;  ///< Those that hold something before it.
  x86::RegisterSet live;     ///< Those that are needed after it.
};

/// A program from which chains start, other than the target.
struct Ancestor {
  Provenance provenance;
  /// Set once a chain has accepted the program, or has made a right one of it.
  std::atomic<bool> is_credited = false;
  std::atomic<bool> is_timed = false;
  std::atomic<float> scale = 1;  ///< Its measured time over its score, if the target's is 1.
};

/// Null in a rewrite that descends from the target.
using Lineage = std::shared_ptr<Ancestor>;

inline Lineage new_synthesis() {
  return std::make_shared<Ancestor>(Provenance{Provenance::Kind::synthesis});
}

struct ScoredRewrite {
  Rewrite lines;
  float score = 0;
  Lineage lineage;
};

/// A chain's current rewrite.
struct State {
  Rewrite lines;
  std::vector<const Line*> order;  ///< Points to each of `lines`.
  Dataflow dataflow;
  std::vector<x86::RegisterSet> defined;  ///< Before each line, and at the end.
  x86::RegisterSet readable;              ///< What a rewrite may leave live at entry.

  /// For an instruction that is put before the line at `position`.
  [[nodiscard]] Site before(size_t position) const {
    return {defined[position], dataflow.live(position)};
  }
  /// For an instruction that takes its place.
  [[nodiscard]] Site at(size_t position) const {
    return {defined[position], dataflow.live(position + 1)};
  }
};

/// A rewrite being proposed. It shares the lines that it has not changed with the one that it
/// started from, so dropping it costs nothing.
class Draft {
 public:
  /// `slots` limits the lines that insert() may bring it to.
  void start(std::span<const Line* const> lines, size_t slots) {
    order_.assign(lines.begin(), lines.end());
    slots_ = slots;
    is_legal_ = true;
    fresh_.clear();
    fresh_.reserve(2 * std::max(slots, lines.size()) + 8);
  }

  Lineage lineage;  ///< Not null if the draft is a whole program from the queue.

  [[nodiscard]] size_t size() const { return order_.size(); }
  [[nodiscard]] const Line& operator[](size_t position) const { return *order_[position]; }
  [[nodiscard]] std::span<const Line* const> lines() const { return order_; }
  /// The lines that were made for it.
  [[nodiscard]] std::span<const Line> fresh() const { return fresh_; }
  /// False once an edit has made an illegal instruction, or overrun the slots.
  [[nodiscard]] bool is_legal() const { return is_legal_ && order_.size() <= slots_; }

  void replace(size_t position, const Line& line) { order_[position] = keep(line); }
  void insert(size_t position, const Line& line) { order_.insert(where(position), keep(line)); }
  void erase(size_t position) { order_.erase(where(position)); }
  void swap(size_t first, size_t second) { std::swap(order_[first], order_[second]); }
  void move(size_t from, size_t to) {
    const Line* line = order_[from];
    erase(from);
    order_.insert(where(to), line);
  }

 private:
  std::vector<const Line*>::iterator where(size_t position) {
    return order_.begin() + static_cast<ptrdiff_t>(position);
  }

  const Line* keep(const Line& line) {
    if (fresh_.size() == fresh_.capacity()) {
      is_legal_ = false;
      return &fresh_.back();
    }
    Line& kept = fresh_.emplace_back(line);
    if (kept.is_label()) return &kept;
    // A shift by nothing would seem to write the flags, and so to cut a chain of dependencies.
    if (const uint8_t mask = Catalogue::roles(kept.instruction.form_id).count_mask; mask != 0) {
      is_legal_ = is_legal_ && (kept.instruction.immediate &= mask) != 0;
    }
    is_legal_ = is_legal_ && is_encodable(kept.instruction);
    kept.refresh();
    return &kept;
  }

  std::vector<const Line*> order_;
  std::vector<Line> fresh_;  ///< Never grows past its capacity, so pointers into it hold.
  size_t slots_ = 0;
  bool is_legal_ = true;
};

}  // namespace supo::search
