#include "cli/page/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "support/visible.hpp"

namespace supo::cli::page {
namespace {

using record::Evidence;

// The plot's edges, in a drawing 480 wide.
constexpr double kLeft = 48;
constexpr double kRight = 460;

/// Takes values from `least` to `most` to positions from `first` to `last`.
struct Scale {
  double least = 0;
  double most = 1;
  double first = kLeft;
  double last = kRight;

  double operator()(double value) const {
    return first + (last - first) * (std::clamp(value, least, most) - least) / (most - least);
  }
};

/// Round values from 0 to just past `most`.
std::vector<double> ticks_to(double most) {
  const double rough = std::max(most, 1.0) / 5;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  std::vector<double> ticks{0, step};
  while (ticks.back() < most) ticks.push_back(ticks.back() + step);
  return ticks;
}

std::string svg_line(std::string_view style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2,
                     y2);
}

std::string svg_text(std::string_view anchor, double x, double y, std::string_view text) {
  return fmt::format(R"(<text text-anchor="{}" x="{:.1f}" y="{:.1f}">{}</text>)", anchor, x, y,
                     markup_text(text));
}

/// A diamond for the model, so that it needs no colour to stand out, and otherwise a disc.
std::string svg_mark(std::string_view style, double x, double y, std::string_view tip) {
  const std::string_view shape =
      style == "model" ? "m-6.5 0l6.5-6.5 6.5 6.5-6.5 6.5z" : "m-4 0a4 4 0 0 0 8 0a4 4 0 0 0-8 0";
  return fmt::format(R"(<path class="mark {}" d="M{:.1f} {:.1f}{}"><title>{}</title></path>)",
                     style, x, y, shape, markup_text(tip));
}

std::string svg(std::string_view description, int height, std::string_view content) {
  return fmt::format("<svg viewBox=\"0 0 480 {}\" role=img aria-label=\"{}\">{}</svg>\n", height,
                     description, content);
}

std::string figure(std::string_view heading, std::string_view content, std::string_view caption) {
  return fmt::format("<figure><h3>{}</h3>\n{}<figcaption>{}</figcaption></figure>\n", heading,
                     content, caption);
}

/// The cheapest rewrite so far. Most gains come early, so time is logarithmic.
class HistoryChart {
 public:
  explicit HistoryChart(const Evidence& evidence) : evidence_(evidence) {
    double highest = height_of(evidence.before);
    end_ = std::max<uint64_t>(evidence.microseconds, 10'000);
    for (const Evidence::Find& find : evidence.history) {
      highest = std::max(highest, height_of(find.cost));
      end_ = std::max(end_, find.microseconds);
    }
    ticks_ = ticks_to(highest);
    y_ = {0, ticks_.back(), kBottom, kTop};
  }

  [[nodiscard]] std::string_view unit() const {
    return is_size() ? "instructions" : "estimated cycles";
  }
  [[nodiscard]] std::string draw() const {
    return svg("Cost against time", 190, grid() + arrivals() + steps());
  }

 private:
  static constexpr double kTop = 10;
  static constexpr double kBottom = 166;
  static constexpr uint64_t kStart = 1000;

  [[nodiscard]] bool is_size() const { return evidence_.objective == "size"; }
  [[nodiscard]] double height_of(const Evidence::Cost& cost) const {
    return is_size() ? cost.instructions : from_thousandths(cost.millicycles);
  }
  [[nodiscard]] double x(uint64_t microseconds) const {
    const auto log = [](uint64_t time) { return std::log(static_cast<double>(time)); };
    return Scale{log(kStart), log(end_)}(log(std::max(microseconds, kStart)));
  }

  [[nodiscard]] std::string grid() const {
    std::string drawing;
    for (const double tick : ticks_) {
      drawing += svg_line("grid", kLeft, y_(tick), kRight, y_(tick)) +
                 svg_text("end", kLeft - 10, y_(tick) + 4, fmt::format("{:g}", tick));
    }
    for (uint64_t time = kStart;; time *= 10) {
      drawing += svg_line("grid", x(time), kTop, x(time), kBottom) +
                 svg_text("middle", x(time), kBottom + 18, short_time(time));
      if (time > end_ / 10) return drawing;
    }
  }

  [[nodiscard]] std::string arrivals() const {
    std::string drawing;
    if (!evidence_.model) return drawing;
    for (const uint64_t time : evidence_.model->arrivals) {
      drawing += svg_line("arrival", x(time), kBottom - 9, x(time), kBottom);
    }
    return drawing;
  }

  [[nodiscard]] std::string steps() const {
    std::string path = fmt::format("M{} {:.1f}", kLeft, y_(height_of(evidence_.before)));
    std::string marks;
    for (const Evidence::Find& find : evidence_.history) {
      const double height = height_of(find.cost);
      path += fmt::format("H{:.1f}V{:.1f}", x(find.microseconds), y_(height));
      const std::string source = find.from_model ? "the model" : find.seed;
      marks += svg_mark(
          find.from_model ? "model" : "after", x(find.microseconds), y_(height),
          fmt::format("{:g} {} after {}{}{}", height, unit(), short_time(find.microseconds),
                      source.empty() ? "" : ", from ", source));
    }
    return fmt::format(R"(<path class="steps" d="{}H{}"/>{})", path, kRight, marks);
  }

  const Evidence& evidence_;
  uint64_t end_ = 0;
  std::vector<double> ticks_;
  Scale y_;
};

std::string timing_row(const Evidence::Times& times, std::string_view style, double y,
                       const Scale& x) {
  std::string drawing = svg_text("end", kLeft - 6, y + 4, style);
  for (size_t i = 0; i < times.placements.size(); ++i) {
    const double time = from_thousandths(times.placements[i]);
    const double lane = static_cast<double>(i % 4) - 1.5;
    drawing += svg_mark(style, x(time), y + 6 * lane, fmt::format("{:.2f} ns", time));
  }
  const double centre = x(from_thousandths(times.picoseconds));
  return drawing + svg_line("centre", centre, y - 17, centre, y + 17);
}

double acceptance(const Evidence::Move& move) {
  return static_cast<double>(move.accepted) /
         static_cast<double>(std::max<uint64_t>(move.proposed, 1));
}

}  // namespace

std::string short_count(uint64_t count) {
  const auto number = static_cast<double>(count);
  if (number >= 1e9) return fmt::format("{:.1f}G", number / 1e9);
  if (number >= 1e6) return fmt::format("{:.1f}M", number / 1e6);
  return number >= 1e4 ? fmt::format("{:.0f}k", number / 1e3) : std::to_string(count);
}

std::string short_time(uint64_t microseconds) {
  const double seconds = static_cast<double>(microseconds) / 1e6;
  if (seconds < 0.999) return fmt::format("{:.3g} ms", seconds * 1000);
  return seconds < 100 ? fmt::format("{:.3g} s", seconds) : fmt::format("{:.0f} s", seconds);
}

std::string history_figure(const Evidence& evidence) {
  const HistoryChart chart(evidence);
  return figure(
      "Cost against time", chart.draw(),
      fmt::format("The best rewrite so far, in {}.{}", chart.unit(),
                  evidence.model
                      ? " <b class=model>◆</b> descends from a program of the "
                        "model's, and <b class=model>|</b> is when some had been reviewed."
                      : " No model took part."));
}

std::string moves_figure(const Evidence& evidence) {
  if (evidence.moves.empty()) return figure("Acceptance by move", "", "No move was proposed.");
  std::vector<Evidence::Move> moves = evidence.moves;
  std::ranges::stable_sort(moves, std::greater(), acceptance);
  const double highest = std::max(acceptance(moves.front()), 0.01);
  std::string rows;
  for (const Evidence::Move& move : moves) {
    rows += fmt::format(
        "<tr><th>{}</th><td class=bar><i style=\"width:{:.1f}%\"></i></td><td>{:.1f}%</td>"
        "<td>of {}</td></tr>\n",
        markup_text(move.name), 100 * acceptance(move) / highest, 100 * acceptance(move),
        short_count(move.proposed));
  }
  return figure("Acceptance by move", "<table class=moves>\n" + rows + "</table>\n",
                "The share of each move's proposals that a chain accepted.");
}

std::string timing_figure(const Evidence& evidence) {
  if (!evidence.timing) {
    return figure("Timing", "",
                  fmt::format("Not measured, since {}. The speed is an estimate.",
                              markup_text(evidence.why_untimed)));
  }
  const auto& [before, after, noise] = *evidence.timing;
  uint64_t slowest = std::max(before.picoseconds, after.picoseconds);
  for (const Evidence::Times* times : {&before, &after}) {
    for (const uint64_t time : times->placements) slowest = std::max(slowest, time);
  }
  const std::vector<double> ticks = ticks_to(from_thousandths(slowest));
  const Scale x{0, ticks.back()};
  std::string drawing;
  for (const double tick : ticks) {
    drawing += svg_line("grid", x(tick), 2, x(tick), 86) +
               svg_text("middle", x(tick), 103, fmt::format("{:g} ns", tick));
  }
  drawing += timing_row(before, "before", 23, x) + timing_row(after, "after", 65, x);
  return figure("Timing", svg("The spread of the timings", 108, drawing),
                fmt::format("Measured: {:.2f} ns a call before, {:.2f} ns after, noise {:.1f}%. "
                            "Each dot is the median at one address of the code.",
                            from_thousandths(before.picoseconds),
                            from_thousandths(after.picoseconds), 100 * from_thousandths(noise)));
}

}  // namespace supo::cli::page
