#include "kernel/roofline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "contract/build.hpp"
#include "kernel/native.hpp"
#include "mir/builder.hpp"
#include "mir/lower.hpp"

namespace supo::kernel {
namespace {

constexpr int64_t kChains = 12;
constexpr int64_t kMultiplyRounds = 4000;

/// Each round makes a fused multiply-add on each of some vectors, or else ors the next of its
/// argument into each.
x86::MachineCode peak_loop(unsigned bits, int64_t rounds, const char* multiply_add) {
  mir::Function function(x86::host_cpu().features);
  mir::Builder b(function);
  const mir::Reg next = b.input(x86::gpr(x86::rsi));
  const mir::Mem result = mir::ptr(b.input(x86::gpr(x86::rdi)));
  const mir::Reg zero = b.zero(b.vector(bits));
  std::vector<mir::Reg> chains;
  while (std::ssize(chains) < kChains) chains.push_back(b.zero(b.vector(bits)));
  const mir::Reg left = b.emit("mov", b.gpr(), rounds);
  b.do_while([&] {
    for (int64_t i = 0; i < kChains; ++i) {
      if (multiply_add != nullptr) b.emit(multiply_add, chains[i], chains[i], zero, zero);
      if (multiply_add == nullptr)
        b.emit("vorps", chains[i], chains[i], mir::ptr(next, i * bits / 8));
    }
    b.emit("add", next, kChains * bits / 8);
    b.emit("sub", left, int64_t{1});
    return "ne";
  });
  for (const mir::Reg chain : chains) b.emit("vmovups", result, chain);
  b.ret();
  return encode(mir::lower(function, contract::build({.signature = "void peak(void)"})));
}

}  // namespace

std::optional<Roofline> measure_roofline(const tensor::Spec& spec, int64_t length, int64_t rows,
                                         unsigned vector_bits) {
  Roofline roofline{spec.operations(length) * static_cast<double>(rows)};
  const auto add = [&](const tensor::Array& it) {
    roofline.bytes +=
        static_cast<double>(it.elements(length) * size_of(it.type) * (it.is_per_row ? rows : 1));
  };
  std::ranges::for_each(spec.inputs, add);
  for (const tensor::Result& result : spec.results) {
    if (!result.overwrites) add(result.array);
  }

  const int64_t round_bytes = kChains * vector_bits / 8;
  const int64_t rounds =
      std::clamp<int64_t>(static_cast<int64_t>(roofline.bytes) / round_bytes, 16, 1 << 17);
  const tensor::Spec loop{.inputs = {{.shape = {rounds * round_bytes / 4}}},
                          .results = {{{.shape = {16}}}}};
  const bool is_double = spec.computes_in(tensor::Type::f64);
  const auto times = time_kernels(
      loop, {{}},
      {peak_loop(vector_bits, kMultiplyRounds, is_double ? "vfmadd231pd" : "vfmadd231ps"),
       peak_loop(vector_bits, rounds, nullptr)},
      1, 0.1);
  if (!times) return std::nullopt;
  roofline.peak_operations =
      2.0 * kChains * kMultiplyRounds * vector_bits / (is_double ? 64 : 32) / (*times)[0];
  roofline.peak_bytes = static_cast<double>(rounds * round_bytes) / (*times)[1];
  return roofline;
}

std::string plot(const Roofline& roofline,
                 const std::vector<std::pair<std::string, double>>& times) {
  // Both axes are logarithmic: 1/64 to 256 operations a byte, and the top ten octaves of speed.
  const auto x = [](double intensity) {
    return 70 + 36 * std::clamp(std::log2(intensity) + 6, 0.0, 14.0);
  };
  const auto y = [&](double speed) {
    return 40 + 28 * std::clamp(std::log2(roofline.peak_operations / speed), -1.0, 10.0);
  };
  const auto text = [](double left, double top, std::string_view anchor, std::string_view words) {
    return fmt::format("<text x=\"{:.0f}\" y=\"{:.0f}\" text-anchor=\"{}\">{}</text>\n", left, top,
                       anchor, words);
  };
  std::string svg = fmt::format(
      "{}\n<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 660 370\" "
      "font-family=\"sans-serif\" font-size=\"12\">\n"
      "<rect width=\"660\" height=\"370\" fill=\"white\"/>\n<path d=\"M70 20V320H574\" "
      "fill=\"none\" stroke=\"gray\"/>\n",
      kPlotMark);
  for (int octave = -6; octave <= 8; octave += 2)
    svg += text(x(std::exp2(octave)), 336, "middle", fmt::format("{:.3g}", std::exp2(octave)));
  for (int octave = 0; octave <= 10; octave += 2) {
    const double speed = std::ldexp(roofline.peak_operations, -octave);
    svg += text(64, y(speed) + 4, "end", fmt::format("{:.3g}", speed / 1e9));
  }
  const double ridge = roofline.peak_operations / roofline.peak_bytes;
  const double first = std::max(1.0 / 64, ridge / 1024);
  svg += text(322, 360, "middle", "operations a byte") +
         text(8, 14, "start", "billion operations a second") +
         fmt::format(
             "<path d=\"M{:.0f} {:.0f}L{:.0f} 40H574\" fill=\"none\" stroke=\"black\" "
             "stroke-width=\"2\"/>\n",
             x(first), y(first * roofline.peak_bytes), x(ridge));
  for (const auto& [name, seconds] : times) {
    const double left = x(roofline.operations / roofline.bytes);
    const double top = y(roofline.operations / seconds);
    svg += fmt::format("<circle cx=\"{:.0f}\" cy=\"{:.0f}\" r=\"4\" fill=\"steelblue\"/>\n", left,
                       top) +
           text(left + 8, top + 12, "start", fmt::format("{}, {:.3g} µs", name, seconds * 1e6));
  }
  return svg + "</svg>\n";
}

}  // namespace supo::kernel
