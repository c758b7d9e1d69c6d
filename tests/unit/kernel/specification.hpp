#pragma once

#include "kernel/trace.hpp"
#include "support/files.hpp"

namespace supo::test {

/// `definition` follows "def f".
inline tensor::Spec specification(const std::string& definition) {
  const TemporaryFolder folder;
  write_file(folder.path() / "f.py", "import numpy as np\ndef f" + definition + "\n");
  return kernel::trace(folder.path() / "f.py", "f");
}

}  // namespace supo::test
