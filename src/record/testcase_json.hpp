#pragma once

#include "record/field.hpp"
#include "sandbox/testcase.hpp"

namespace supo::record {

boost::json::array write_testcase_list(const std::vector<sandbox::Testcase>& testcases);

/// Throws Error.
std::vector<sandbox::Testcase> read_testcase_list(const Field& field);

}  // namespace supo::record
