#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "driver/artifact.hpp"

namespace supo::driver {

struct OutputFiles {
  std::filesystem::path assembly;
  std::filesystem::path object;
  std::filesystem::path record;
};

/// A symbol may hold any byte and have any length. One that is not a plain file name is made into
/// one, and gets a hash so that it stays distinct.
std::string safe_file_name(std::string_view symbol);

OutputFiles output_files(const std::filesystem::path& folder, std::string_view symbol);

std::filesystem::path header_file(const std::filesystem::path& folder, std::string_view symbol);

/// Such as "f@0x1c.proof.json".
std::filesystem::path window_record(const std::filesystem::path& folder, std::string_view symbol,
                                    uint64_t offset);

/// Throws Error unless files could be written in `folder`, which need not exist yet.
void check_writable(const std::filesystem::path& folder);

/// Throws Error if one of the files is `input`, under any name, or is a folder.
void check_replaceable(const OutputFiles& files, const std::filesystem::path& input);

void write_artifact(const Artifact& artifact, const OutputFiles& files);

}  // namespace supo::driver
