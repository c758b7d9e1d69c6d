#include "binary/symbol_names.hpp"

#include <gtest/gtest.h>

namespace supo::binary {
namespace {

TEST(SymbolNames, AreShownAsWritten) {
  EXPECT_EQ(demangle("_ZN2ns3lowEj"), "ns::low(unsigned int)");
  EXPECT_EQ(demangle("_ZN2r32pc17h0123456789abcdefE"), "r3::pc");
  EXPECT_EQ(demangle("_RNvCs1234_2r32pc"), "r3::pc");
  EXPECT_EQ(demangle("_Rest"), "_Rest");
}

TEST(SymbolNames, HavePlainPaths) {
  for (const char* name :
       {"int a::T<b<int>>::f<2>(int) const", "<a::T>::f", "<a::T<u8> as a::Trait>::f::<u8>"})
    EXPECT_EQ(plain_path(name), "a::T::f") << name;
}

TEST(SymbolNames, AreStableOnlyInWhatARebuildChanges) {
  EXPECT_EQ(stable_name("f.isra.0"), stable_name("f.isra.12"));
  EXPECT_EQ(stable_name("f.llvm.123"), stable_name("f.llvm.456#3"));
  EXPECT_EQ(stable_name("_ZN2r32pc17h0123456789abcdefE"),
            stable_name("_ZN2r32pc17hfedcba9876543210E"));
  EXPECT_NE(stable_name("f.isra.0"), stable_name("f.part.0"));
  EXPECT_NE(stable_name("count.0"), stable_name("count.1"));
  EXPECT_NE(stable_name("_Z1fi"), stable_name("_Z1fl"));
}

}  // namespace
}  // namespace supo::binary
