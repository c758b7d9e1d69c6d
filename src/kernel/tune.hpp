// A Metropolis chain over schedules, whose cost is the logarithm of the measured time. For a
// processor that this one cannot stand in for, it is that of a count of operations.
#pragma once

#include <optional>

#include "kernel/moves.hpp"
#include "kernel/reference.hpp"
#include "x86/program.hpp"

namespace supo::kernel {

class Tuner {
 public:
  /// Throws Unsupported if no schedule works.
  Tuner(const Graph& graph, const x86::Cpu& cpu, const ScheduleSpace& space, uint64_t seed);

  void step();
  /// Gives its cost. Throws Unsupported if it does not suit the specification or the space.
  double offer(const Schedule& schedule);
  /// Times the best few again, side by side, and gives them with the fastest first.
  std::vector<Schedule> finalists(double seconds);

  [[nodiscard]] const Schedule& best() const { return best_.front().schedule; }
  /// In seconds, if the host runs the kernels.
  [[nodiscard]] double least_cost() const { return best_.front().cost; }
  [[nodiscard]] bool is_measured() const { return is_measured_; }
  [[nodiscard]] uint64_t tried() const { return tried_.size(); }

 private:
  struct Scored {
    Schedule schedule;
    x86::MachineCode code;
    double cost = 0;
  };

  /// Throws Unsupported.
  Scored score(const Schedule& schedule);
  void keep(Scored scored);

  const Graph& graph_;
  const x86::Cpu& cpu_;
  ScheduleSpace space_;
  Random random_;
  bool is_measured_;
  Numbers inputs_;
  std::vector<Scored> best_;
  Schedule current_;
  double current_cost_ = 0;
  std::map<uint64_t, double> tried_;  ///< By the hash of the code.
  unsigned since_best_ = 0;
};

}  // namespace supo::kernel
