#include <gtest/gtest.h>

#include "binary/archive.hpp"
#include "binary/debug_file.hpp"
#include "binary/object.hpp"
#include "helpers/errors.hpp"
#include "helpers/link.hpp"
#include "x86/decode.hpp"
#include "x86/print.hpp"

namespace supo::binary {
namespace {

using test::fails_with;
using test::link_program;
using Kind = x86::Symbol::Kind;

constexpr std::string_view kProgram = R"(
    #include <stdio.h>
    #include <stdlib.h>
    static const int table[4] = {1, 2, 3, 5};
    int look(unsigned i) { return table[i & 3]; }
    int guard(int x) { if (x < 0) abort(); return x; }
    int say(const char *text) { return puts(text); }
    int main(void) { return 0; })";

std::string linked_listing(const File& file, std::string_view name) {
  return join(x86::listing(x86::decode(file.code(file.find(name)))), "; ");
}

x86::Symbol first_symbol(const File& file) { return file.code(file.find("f")).symbols.at(0); }

void expect_names_and_constants(const File& file) {
  const auto [code, addresses] = file.bound_code(file.find("look"));
  EXPECT_EQ(code.symbols.at(0).name, "table");
  EXPECT_EQ(code.symbols.at(0).bytes.size(), 16U);
  const Place place = file.object().place_at(addresses.at(0).value_or(0)).value_or(Place());
  EXPECT_EQ(file.bytes().at(file.object().file_offset(place) + 12), 5);
  EXPECT_TRUE(linked_listing(file, "guard").ends_with("call abort"));
  EXPECT_TRUE(linked_listing(file, "say").ends_with("puts"));
}

TEST(Linked, ReadsWhatEachLinkerWrites) {
  for (const char* linker : {"bfd", "lld", "mold"}) {
    for (const char* kind : {"-pie -fpie -fcf-protection", "-no-pie -fno-pie", "-static",
                             "-shared -fPIC", "-shared -fPIC -fno-plt -Wl,--emit-relocs"}) {
      const std::string flags = fmt::format("-O2 -fuse-ld={} {}", linker, kind);
      SCOPED_TRACE(flags);
      expect_names_and_constants(link_program(kProgram, flags));
    }
  }
}

TEST(Linked, FindsStrippedFunctionsByAddress) {
  const File named = link_program(kProgram, "-O2");
  const File stripped = link_program(kProgram, "-O2 -s");
  const Function& guard = named.find("guard");
  const uint64_t address = named.object().virtual_address({guard.section, guard.address});
  const Function& found = stripped.find(fmt::format("{:#x}", address));
  EXPECT_EQ(stripped.code(found), named.code(guard));
  EXPECT_EQ(stripped.parts(found).size(), 2U);
  EXPECT_TRUE(
      fails_with("is inside", [&] { return stripped.find(fmt::format("{:#x}", address + 1)); }));
  EXPECT_TRUE(fails_with("no function starts", [&] { return stripped.find("0x1"); }));
}

TEST(Linked, TakesForConstantsOnlyWhatCannotChange) {
  const std::initializer_list<std::tuple<std::string_view, std::string_view, Kind>> rows{
      {"static const int t[4] = {1, 2};", "-shared -fPIC", Kind::constant},
      {"const int t[4] = {1, 2};", "-pie -fpie", Kind::constant},
      {"const int t[4] = {1, 2};", "-shared -fPIC", Kind::got_entry},
      {"int a, b; static int *const t[2] = {&a, &b};", "-pie -fpie", Kind::global},
      {"extern const char in6addr_any[16];\n#define t in6addr_any\n", "-no-pie -fno-pie",
       Kind::global},
      {"static const int t[4] = {1, 2};", "-static -nostdlib -Wl,-N,-emain", Kind::global},
  };
  for (const auto& [data, flags, kind] : rows) {
    const File file = link_program(
        fmt::format("{} long f(long i) {{ return (long)t[i]; }} int main(void) {{}}", data),
        fmt::format("-O2 {}", flags));
    EXPECT_EQ(first_symbol(file).kind, kind) << data << flags;
  }
}

TEST(Linked, RefusesCodeThatTheLoaderChanges) {
  const File file = link_program("int x; int *f(void) { return &x; }",
                                 "-O2 -shared -fno-pic -mcmodel=large -Wl,-z,notext");
  EXPECT_THROW(linked_listing(file, "f"), Unsupported);
}

TEST(Linked, TellsADefinitionFromWhatMayReplaceIt) {
  const File file = link_program(R"(
      __attribute__((noinline)) int g(int x) { return x * x; }
      int f(int x) { return g(x); })",
                                 "-O2 -shared -fPIC -s -Wl,-Bsymbolic");
  EXPECT_EQ(first_symbol(file).name, "g.localalias");
}

TEST(Linked, KnowsWhichFunctionsCatch) {
  const File file = link_program(R"(
      extern "C" void abort_it() { throw 1; }
      extern "C" int catches() { try { throw 1; } catch (int) { return 2; } })",
                                 "-O2 -shared -fPIC", "g++");
  const auto has_last_call = [&](std::string_view name) {
    return std::ranges::any_of(file.code(file.find(name)).symbols, &x86::Symbol::never_returns);
  };
  EXPECT_TRUE(has_last_call("abort_it"));
  EXPECT_FALSE(has_last_call("catches"));
}

TEST(Linked, FindsADebugFileByItsBuildId) {
  const TemporaryFolder root;
  const File file = link_program(kProgram, "-Wl,--build-id=0xabcdef01");
  const auto finds = [&](const File& candidate) {
    write_file(root.path() / ".build-id/ab/cdef01.debug",
               std::string(candidate.bytes().begin(), candidate.bytes().end()));
    return !find_debug_file("test", file.object(), root.path()).empty();
  };
  EXPECT_TRUE(finds(file));
  EXPECT_FALSE(finds(link_program(kProgram, "-Wl,--build-id=0xabcdef02")));
}

TEST(Archive, SurvivesCorruption) {
  const TemporaryFolder folder;
  write_file(folder.path() / "a_member_with_a_long_name.o", "odd");
  write_file(folder.path() / "b.o", "even");
  ASSERT_TRUE(
      run_program({"ar", "rc", "t.a", "a_member_with_a_long_name.o", "b.o"}, {}, folder.path())
          .succeeded());
  const std::string image = read_file(folder.path() / "t.a");
  EXPECT_EQ(read_archive("t.a", image).at(0).name, "a_member_with_a_long_name.o");
  unsigned refused = 0;
  const auto read = [&](std::string damaged) {
    try {
      EXPECT_LE(read_archive("t.a", std::move(damaged)).size(), 3U);
    } catch (const Error& error) {
      EXPECT_EQ(std::string_view(error.what()).find('\n'), std::string_view::npos);
      ++refused;
    }
  };
  for (size_t i = 0; i < image.size(); ++i) {
    read(image.substr(0, i));
    for (const char value : {'\0', '\n', '-', '/', '9'})
      read(std::string(image).replace(i, 1, 1, value));
  }
  EXPECT_GT(refused, image.size());
}

}  // namespace
}  // namespace supo::binary
