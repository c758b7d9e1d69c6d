// Zstandard, in which perf and the linkers compress. elfutils before 0.189 knows only zlib.
#pragma once

#include <span>

#include "support/bits.hpp"

namespace supo::binary {

/// The last frame need not be closed. Throws Unsupported.
Bytes decompress_zstd(std::span<const uint8_t> compressed);

/// Whether a section that has SHF_COMPRESSED is compressed in that way.
bool is_zstd_section(std::span<const uint8_t> section);

/// The ELF image with the plain contents of each such section at its end. Throws Unsupported.
Bytes without_zstd_sections(Bytes image);

}  // namespace supo::binary
