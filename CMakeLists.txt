cmake_minimum_required(VERSION 3.25)
project(supo VERSION 0.1.0 DESCRIPTION "An x86-64 superoptimizer" LANGUAGES C CXX)

option(SUPO_TESTS "Build the tests and benchmarks" ON)
option(SUPO_WERROR "Treat warnings as errors" OFF)
set(SUPO_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
# Assertions guard the prover's invariants, so they stay on.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# ccache makes the second build fast, and precompiled headers the first. They do not mix.
find_program(CCACHE ccache)
string(COMPARE EQUAL "${CCACHE}" CCACHE-NOTFOUND lacks_ccache)
option(SUPO_PCH "Precompile the common headers instead of using ccache" ${lacks_ccache})
if(CCACHE AND NOT SUPO_PCH)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(CheckLinkerFlag)
foreach(linker mold lld)
  check_linker_flag(CXX -fuse-ld=${linker} SUPO_HAS_${linker})
  if(SUPO_HAS_${linker})
    add_link_options(-fuse-ld=${linker})
    break()
  endif()
endforeach()

add_compile_options(-march=x86-64-v2 -ffp-contract=off -Wall -Wextra -Wshadow -Wnon-virtual-dtor
                    -Wimplicit-fallthrough -Wno-missing-field-initializers)
if(SUPO_WERROR)
  add_compile_options(-Werror)
  # gcc 12 gives these falsely inside std::string and std::vector, depending on what it inlines.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    add_compile_options(-Wno-error=array-bounds -Wno-error=restrict -Wno-error=stringop-overflow
                        -Wno-error=stringop-overread)
  endif()
endif()
if(SUPO_SANITIZE)
  add_compile_options(-fsanitize=${SUPO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SUPO_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(zycore REQUIRED)
find_package(zydis REQUIRED)
find_package(asmjit REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS json program_options)
find_package(CURL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty REQUIRED)  # For its demangler of Rust.
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)

add_subdirectory(src)
include(cmake/install.cmake)
include(cmake/package.cmake)

# For tools/cost_tables/make.py.
add_executable(list_forms EXCLUDE_FROM_ALL tools/cost_tables/list_forms.cpp)
target_link_libraries(list_forms supo_x86)

if(SUPO_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

if(SUPO_PCH)
  include(cmake/precompile.cmake)
endif()
