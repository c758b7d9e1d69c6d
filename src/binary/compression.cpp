#include "binary/compression.hpp"

#include <zstd.h>

#include <memory>

#include "binary/elf_tables.hpp"
#include "support/error.hpp"

namespace supo::binary {

Bytes decompress_zstd(std::span<const uint8_t> compressed) {
  constexpr size_t kMostBytes = size_t{4} << 30;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  ZSTD_inBuffer input{compressed.data(), compressed.size(), 0};
  Bytes plain;
  for (bool is_full = true; is_full || input.pos < input.size;) {
    const size_t done = plain.size();
    if (done > kMostBytes) fail<Unsupported>("it expands to more than {} GiB", kMostBytes >> 30);
    plain.resize(done + ZSTD_DStreamOutSize());
    ZSTD_outBuffer output{plain.data(), plain.size(), done};
    if (const size_t result = ZSTD_decompressStream(context.get(), &output, &input);
        ZSTD_isError(result) != 0)
      fail<Unsupported>("it cannot be decompressed: {}", ZSTD_getErrorName(result));
    is_full = output.pos == output.size;
    plain.resize(output.pos);
  }
  return plain;
}

bool is_zstd_section(std::span<const uint8_t> section) {
  constexpr uint32_t kZstd = 2;
  return section.size() >= sizeof(Elf64_Chdr) &&
         load_unaligned<Elf64_Chdr>(section.data()).ch_type == kZstd;
}

Bytes without_zstd_sections(Bytes image) {
  std::vector<std::pair<size_t, Bytes>> expanded;
  {
    ElfTables tables("the debug information", image);
    const std::vector<Section> sections = tables.sections();
    for (size_t i = 1; i < sections.size(); ++i) {
      if ((sections[i].flags & SHF_COMPRESSED) != 0 && is_zstd_section(sections[i].bytes))
        expanded.emplace_back(i, tables.decompress(i));
    }
  }
  for (const auto& [index, bytes] : expanded) {
    const uint64_t at =
        load_unaligned<Elf64_Ehdr>(image.data()).e_shoff + index * sizeof(Elf64_Shdr);
    auto header = load_unaligned<Elf64_Shdr>(&image[at]);
    header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
    header.sh_offset = image.size();
    header.sh_size = bytes.size();
    header.sh_addralign = 1;
    store_unaligned(&image[at], header);
    image.insert(image.end(), bytes.begin(), bytes.end());
  }
  return image;
}

}  // namespace supo::binary
