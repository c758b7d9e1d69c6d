#include <gtest/gtest.h>

#include "analysis/callers.hpp"
#include "analysis/file_analysis.hpp"
#include "analysis/traits.hpp"
#include "helpers/link.hpp"

namespace supo::analysis {
namespace {

using namespace x86;
using test::link_program;
using Kind = EntryPoint::Kind;

constexpr std::string_view kSwitch = R"(
    int puts(const char *);
    int f(const char *text, int x) {
      for (;; ++text) switch (*text) {
        case 0: return x;
        case 1: x *= 7; break;
        case 2: x ^= 9; break;
        case 3: x = puts(text); break;
        case 4: x >>= 3; break;
        case 5: x -= 11; break;
      }
    }
    int main(void) { return 0; })";

RegisterSet live_before(const binary::File& file, Place place) {
  const auto analysis = FileAnalysis::of(file);
  const FlowGraph& graph = analysis->graph;
  const Liveness& liveness = analysis->liveness();
  return liveness.live_before(graph, analysis->node_after_padding(place),
                              x86::abi::kResults | liveness.after_calls(graph.routine_at(place)));
}

size_t count_entries(const binary::File& file, Kind kind) {
  std::set<Place> places;
  for (const binary::Extent& part : file.parts(file.find("f"))) {
    for (const EntryPoint& entry : FileAnalysis::of(file)->graph.entry_points_in(part)) {
      if (entry.kind == kind) places.insert(entry.place);
    }
  }
  return places.size();
}

const Routine& routine_of_f(const binary::File& file) {
  const FlowGraph& graph = FileAnalysis::of(file)->graph;
  return graph.routines[graph.routine_at(file.parts(file.find("f")).front().start())];
}

TEST(FlowGraph, FindsJumpTables) {
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* flags : {"-O2 -c -fPIC", "-O2 -c -fno-pie", "-O2 -fPIC -shared -s",
                              "-O0 -fpie -pie", "-O2 -fno-pie -no-pie", "-O0 -fno-pie -no-pie"}) {
      const binary::File file = link_program(kSwitch, flags, compiler);
      EXPECT_FALSE(routine_of_f(file).has_unknown_targets) << compiler << flags;
      EXPECT_EQ(count_entries(file, Kind::table_entry), 6U) << compiler << flags;
    }
  }
}

TEST(FlowGraph, TakesAJumpThroughAPlainPointerForATailCall) {
  for (const char* body : {"jmp rax", "mov rax, [rdi]; jmp rax", "jmp [1f+rax*8] | .quad puts"}) {
    const binary::File file = test::assemble_function(body);
    EXPECT_FALSE(routine_of_f(file).has_unknown_targets) << body;
    EXPECT_EQ(live_before(file, file.parts(file.find("f")).front().start()) | x86::gpr(x86::rax),
              x86::RegisterSet::everything())
        << body;
  }
}

TEST(FlowGraph, LeavesOtherIndirectJumpsUnknown) {
  for (const char* body :
       {"add rax, rdx; jmp rax", "add rax, rdx; mov rcx, rax; jmp rcx",
        "lea rcx, [rip+2f]; 2: jmp rax",
        "lea rdx, [rip+1f]; lea rdx, [rip+2f]; 2: add rax, rdx; jmp rax | .long 2b-1b"}) {
    EXPECT_TRUE(routine_of_f(test::assemble_function(body)).has_unknown_targets) << body;
  }
}

TEST(FlowGraph, FindsLandingPads) {
  for (const char* compiler : {"g++", "clang++"}) {
    for (const char* flags : {"-O2 -c", "-O2 -shared -fPIC -s"}) {
      const binary::File file = link_program(
          "void g(); extern \"C\" int f(int x) { try { g(); } catch (...) { return x; } return 0; "
          "}",
          flags, compiler);
      EXPECT_GE(count_entries(file, Kind::landing_pad), 1U) << compiler << flags;
    }
  }
}

TEST(FlowGraph, FindsLabelsInData) {
  for (const char* flags :
       {"-c", "-pie -fpie", "-no-pie -fno-pie", "-pie -fpie -Wl,-z,pack-relative-relocs"}) {
    const binary::File file = link_program(
        "int f(int i) { static void *to[] = {&&a, &&b}; goto *to[i]; a: return 1; b: return 2; } "
        "int main(void) {}",
        flags);
    EXPECT_EQ(count_entries(file, Kind::address_taken), 2U) << flags;
  }
}

TEST(Liveness, FollowsEveryWayOn) {
  const std::initializer_list<std::tuple<std::string_view, RegisterSet, bool>> rows{
      {"ret", gpr(r11), false},
      {"ret", gpr(rdx), true},
      {"ret", gpr(rbx), true},
      {"call abort", gpr(rbx), true},
      {"ud2", gpr(rbx), true},
      {"nop; adc eax, eax; ret", Flag::cf, true},
      {"inc eax; setc al; ret", Flag::cf, true},
      {"add eax, eax; setc al; ret", Flag::cf, false},
      {"vzeroupper; ret", vector(0, 128), true},
      {"jmp rax", gpr(r11), true},
      {"jmp [1f+rax*8]; 2: ret; 3: mov eax, r11d; ret | .quad 2b, 3b", gpr(r11), true},
      {"jmp [1f+rax*8]; 2: ret; 3: mov eax, r11d; ret | .quad 2b, 3b", gpr(r10), false},
      {"2: ret; .size f, .-f; .globl g; g: call 2b; mov eax, r11d; ret", gpr(r11), true},
  };
  for (const auto& [body, registers, is_live] : rows) {
    const binary::File file = test::assemble_function(body);
    const Place entry = file.parts(file.find("f")).front().start();
    EXPECT_EQ(live_before(file, entry).overlaps(registers), is_live) << body;
  }
}

TEST(Callers, AreFoundInLinkedFiles) {
  for (const char* flags : {"-O2 -pie -fpie", "-O2 -no-pie -fno-pie", "-O2 -s -rdynamic"}) {
    const binary::File file = link_program(R"(
        __attribute__((noinline)) int f(int x) { return x * x; }
        int g(int x, int a, int b, int c) { return f(x) * a * c; }
        int main(void) {})",
                                           flags);
    const Callers callers = find_callers(file, file.find("f"));
    EXPECT_TRUE(callers.live.contains(gpr(rsi, 32))) << flags;
    EXPECT_FALSE(callers.may_be_unseen || callers.live.overlaps(gpr(r11))) << flags;
  }
}

TEST(FlowGraph, SurvivesCorruptionOfALinkedFile) {
  const Bytes image =
      link_program(
          fmt::format("{} int h() {{ try {{ return puts(0); }} catch (...) {{ return 1; }} }}",
                      kSwitch),
          "-O2 -shared -fPIC -nostdlib -fuse-ld=lld", "g++")
          .bytes();
  size_t analysed = 0;
  for (size_t i = 0; i < image.size() * 2; ++i) {
    Bytes damaged = image;
    damaged[i / 2] ^= i % 2 == 0 ? 0x01 : 0xf0;
    try {
      const binary::File file = binary::File::from_bytes("damaged.so", std::move(damaged));
      for (const binary::Function& function : file.functions()) {
        const Callers callers = find_callers(file, function);
        EXPECT_TRUE(x86::abi::kCallerSaved.contains(callers.read));
        EXPECT_TRUE(x86::abi::kCallerSaved.contains(traits_of(file, function, {}).saved));
        analysed += file.code(function).bytes.empty() ? 0 : 1;
      }
    } catch (const Error& error) {
      EXPECT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos) << error.what();
    }
  }
  EXPECT_GT(analysed, image.size());
}

}  // namespace
}  // namespace supo::analysis
