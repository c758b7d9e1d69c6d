#pragma once

#include "driver/workload.hpp"

namespace supo::cli {

std::string workload_text(const driver::WorkloadResult& result, const driver::SearchJob& job);
std::string workload_json(const driver::WorkloadResult& result);

}  // namespace supo::cli
