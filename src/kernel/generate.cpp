// A whole kernel: its arguments, the loop over batches, and the passes over the length.
#include "kernel/generate.hpp"

#include "contract/build.hpp"
#include "kernel/nest.hpp"
#include "mir/lower.hpp"
#include "support/error.hpp"

namespace supo::kernel {
namespace {

constexpr uint32_t kLineBytes = 64;

class Generator {
 public:
  Generator(const Plan& plan, x86::Features features) : plan_(plan), function_(features) {
    b_.bind(b_.label());
    for (const int64_t elements : plan.buffers)
      buffers_.push_back(b_.stack(
          static_cast<uint32_t>(align_up(elements * plan.lane_bits / 8, kLineBytes)), kLineBytes));
    for (const tensor::Parameter& parameter : parameters_of(spec_)) receive(parameter);
    for (const tensor::Result& result : spec_.results) {
      if (spec_.c)
        results_.push_back(result.overwrites ? inputs_[*result.overwrites] : b_.stack(8, 8));
    }
  }

  mir::Function generate() && {
    Addresses addresses(b_, at_entry_, length_);
    NestContext context{plan_, b_, addresses, spec_.extents,
                        b_.stack(8 * kLargestRegisterBlock + kLineBytes, kLineBytes)};
    const std::optional<tensor::Axis> axis = plan_.schedule.batch_axis;
    for (const Nest& nest : plan_.before_batches) emit(context, nest);
    if (axis) {
      const mir::Reg start = starts_[*axis] = b_.zero(b_.gpr());
      context.extents[*axis] = plan_.schedule.batch;
      b_.do_while([&] {
        emit_phases(context);
        b_.emit("add", start, plan_.schedule.batch);
        b_.emit("cmp", start, spec_.extents[*axis]);
        return "b";
      });
    } else {
      emit_phases(context);
    }
    if (spec_.c && !spec_.results.back().overwrites) {
      const bool is_double = spec_.results.back().array.type == tensor::Type::f64;
      b_.ret({{x86::vector(0, 128),
               b_.emit(is_double ? "vmovsd" : "vmovss", b_.vector(128), results_.back())}});
    } else {
      b_.ret();
    }
    return std::move(function_);
  }

 private:
  /// A scalar is kept on the stack, as an array of one element.
  void receive(const tensor::Parameter& parameter) {
    using Kind = tensor::Parameter::Kind;
    using Place = tensor::Parameter::Place;
    const mir::Reg value =
        parameter.place == Place::stack
            ? at_entry_.emit(
                  "mov", b_.gpr(),
                  mir::Mem{.slot = mir::kEntryStack} + 8 * (int64_t{parameter.number} + 1))
            : b_.input(parameter.place == Place::general ? x86::gpr(parameter.number)
                                                         : x86::vector(parameter.number, 128));
    const bool is_double = plan_.lane_bits == 64;
    if (parameter.kind == Kind::length) {
      length_ =
          at_entry_.emit("mov", b_.gpr(spec_.length_bits()), value.as(spec_.length_bits())).as(64);
      if (std::ranges::count(spec_.nodes, tensor::Op::length, &tensor::Node::op) == 0) return;
      real_length_ = b_.stack(8, 8);
      const mir::Reg real = at_entry_.op(is_double ? "vcvtsi2sd" : "vcvtsi2ss",
                                         at_entry_.zero(b_.vector(128)), length_);
      at_entry_.emit(is_double ? "vmovsd" : "vmovss", real_length_, real);
    } else if (parameter.kind == Kind::scalar) {
      at_entry_.emit(parameter.place == Place::vector ? "vmovsd" : "mov",
                     inputs_.emplace_back(b_.stack(8, 8)), value);
    } else {
      (parameter.kind == Kind::result ? results_ : inputs_).push_back(mir::ptr(value));
    }
  }

  void emit_phases(NestContext& context) {
    for (const Phase& phase : plan_.phases) {
      if (phase.is_per_block) {
        emit_pass(context, phase.nests);
      } else {
        for (const Nest& nest : phase.nests) emit(context, nest);
      }
    }
  }

  void emit_pass(NestContext& context, const std::vector<Nest>& nests) {
    const mir::Reg start = starts_[tensor::kLengthAxis] = b_.zero(b_.gpr());
    for (const int64_t size :
         std::set<int64_t, std::greater<>>{plan_.schedule.block, plan_.schedule.short_block, 1}) {
      const mir::BlockId head = b_.label();
      const mir::BlockId end = b_.label();
      b_.bind(head);
      b_.emit("cmp", b_.op("sub", length_, start), size);
      b_.branch("b", end);
      context.extents[tensor::kLengthAxis] = size;
      for (const Nest& nest : nests) emit(context, nest);
      b_.emit("add", start, size);
      b_.jump(head);
      b_.bind(end);
    }
    starts_.erase(tensor::kLengthAxis);
  }

  Cursor cursor_of(const Access& access, Addresses& addresses) {
    if (access.memory == Access::Memory::length) return {&access, real_length_};
    const std::vector<mir::Mem>& places = access.memory == Access::Memory::buffer  ? buffers_
                                          : access.memory == Access::Memory::input ? inputs_
                                                                                   : results_;
    Cursor cursor = Cursor{&access, places[access.index]}.moved(access.start, 1);
    bool has_register = false;
    for (const auto& [axis, start] : starts_) {
      if (access.memory == Access::Memory::buffer || access.stride(axis) == Stride()) continue;
      if (!std::exchange(has_register, true)) cursor = addresses.in_register(cursor);
      addresses.advance(cursor, axis, start);
    }
    return cursor;
  }

  void emit(const NestContext& context, const Nest& nest) {
    std::vector<Cursor> cursors;
    for (const auto& [id, access] : nest.operands)
      cursors.push_back(cursor_of(access, context.addresses));
    cursors.push_back(cursor_of(nest.target, context.addresses));
    if (nest.scale) cursors.push_back(cursor_of(*nest.scale, context.addresses));
    emit_nest(context, nest, cursors);
  }

  const Plan& plan_;
  const tensor::Spec& spec_ = plan_.graph.spec();
  mir::Function function_;
  mir::Builder at_entry_{function_};
  mir::Builder b_{function_};
  std::vector<mir::Mem> buffers_;
  std::vector<mir::Mem> inputs_;
  std::vector<mir::Mem> results_;
  mir::Reg length_;
  mir::Mem real_length_;
  std::map<tensor::Axis, mir::Reg> starts_;  ///< Of the current block and batch.
};

}  // namespace

unsigned widest_vectors(const x86::Cpu& cpu) {
  using enum x86::Feature;
  if (!cpu.features.contains({avx2, fma}))
    fail<Unsupported>("kernels need AVX2 and FMA, which {} lacks; give --cpu x86-64-v3", cpu.name);
  return cpu.features.contains({avx512f, avx512vl, avx512dq, avx512bw}) ? 512 : 256;
}

x86::Program generate(const Plan& plan, const x86::Cpu& cpu) {
  static const contract::Contract kContract = contract::build({.signature = "double kernel(void)"});
  return mir::lower(Generator(plan, cpu.features).generate(), kContract);
}

}  // namespace supo::kernel
