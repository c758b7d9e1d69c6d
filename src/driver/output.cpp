#include "driver/output.hpp"

#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "driver/long_run/disk.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace supo::driver {

namespace fs = std::filesystem;

std::string safe_file_name(std::string_view symbol) {
  constexpr size_t kLongest = 200;
  std::string name;
  uint64_t hash = 0;
  for (const unsigned char letter : symbol) {
    const bool is_plain = std::isalnum(letter) != 0 || (letter == '.' && !name.empty());
    if (name.size() < kLongest) name += is_plain ? static_cast<char>(letter) : '_';
    hash = mix(hash + letter);
  }
  return name == symbol ? name : fmt::format("{}-{:08x}", name, hash >> 32);
}

OutputFiles output_files(const fs::path& folder, std::string_view symbol) {
  const std::string stem = folder / safe_file_name(symbol);
  return {stem + ".s", stem + ".o", stem + std::string(record::kExtension)};
}

fs::path header_file(const fs::path& folder, std::string_view symbol) {
  return folder / (safe_file_name(symbol) + ".h");
}

fs::path window_record(const fs::path& folder, std::string_view symbol, uint64_t offset) {
  return folder / fmt::format("{}@{:#x}{}", safe_file_name(symbol), offset, record::kExtension);
}

void check_writable(const fs::path& folder) {
  std::error_code ignored;
  fs::path existing = fs::absolute(folder / ".").parent_path();
  while (!fs::exists(fs::symlink_status(existing, ignored))) existing = existing.parent_path();
  std::string probe = existing / ".supo-XXXXXX";
  if (mkdtemp(probe.data()) == nullptr) {
    fail("cannot write to {}: {}; choose another folder with --out", folder.string(),
         std::generic_category().message(errno));
  }
  rmdir(probe.c_str());
}

void check_replaceable(const OutputFiles& files, const fs::path& input) {
  for (const fs::path& path : {files.assembly, files.object, files.record}) {
    std::error_code ignored;
    const bool is_input = fs::equivalent(path, input, ignored);
    if (is_input || fs::is_directory(path, ignored)) {
      fail("the result would overwrite the {} {}; choose another folder with --out",
           is_input ? "target" : "folder", path.string());
    }
  }
}

void write_artifact(const Artifact& artifact, const OutputFiles& files) {
  write_together({{files.assembly, artifact.assembly},
                  {files.object, std::string(artifact.object.begin(), artifact.object.end())},
                  {files.record, record::to_text(artifact.record)}});
}

}  // namespace supo::driver
