#include "kernel/files.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "binary/assembler.hpp"
#include "binary/file.hpp"
#include "binary/writer.hpp"
#include "kernel/bindings.hpp"
#include "kernel/roofline.hpp"
#include "kernel/spec_text.hpp"
#include "output/purposes.hpp"
#include "output/result_files.hpp"
#include "supo/supo.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace supo::kernel {
namespace {

namespace fs = std::filesystem;

enum Which : uint8_t {
  assembly_file,
  object_file,
  header_file,
  library_file,
  module_file,
  plot_file,
  record_file
};

constexpr std::string_view kLibraryMark = "supo_kernel_library";

Purpose starting_with(std::string_view noun, std::string_view mark) {
  return {noun, [mark](std::string_view text) { return text.starts_with(mark); }};
}

std::string link_library(const Bytes& object) {
  const TemporaryFolder folder;
  write_file(folder.path() / "kernel.o", std::string(object.begin(), object.end()));
  const ProcessResult linker =
      run_program({"ld", "-shared", "-z", "noexecstack", fmt::format("--defsym={}=0", kLibraryMark),
                   "kernel.o", "-o", "kernel.so"},
                  {}, folder.path());
  if (!linker.succeeded()) fail("cannot link the shared library: {}", linker.output);
  return read_file(folder.path() / "kernel.so");
}

}  // namespace

Assembled assemble(const tensor::Spec& spec, const x86::Program& program) {
  const std::array comments{
      fmt::format("{}, rewritten by supo {} from {}", spec.name, version(), spec.c ? "C" : "numpy"),
      prototype(spec)};
  Assembled kernel{binary::to_assembly(program, spec.name, comments)};
  kernel.object = binary::assemble(kernel.assembly, "the kernel");
  const binary::File file = binary::File::from_bytes("the kernel", kernel.object);
  kernel.code = file.code(file.find(spec.name));
  return kernel;
}

// Python would take NAME.so for the module, so the library has another name.
Files::Files(const fs::path& folder, const std::string& name, const Paths& in_use)
    : folder_(folder),
      stem_(output::safe_file_name(name)),
      checkpoint_(folder / (stem_ + ".checkpoint.json"), output::for_document(kCheckpointFormat),
                  in_use) {
  const auto add = [&](const std::string& file, Purpose purpose) {
    files_.emplace_back(folder / file, std::move(purpose), in_use).check("--out");
  };
  add(stem_ + ".s", output::for_assembly());
  add(stem_ + ".o", output::for_object(folder / (stem_ + ".s")));
  add(stem_ + ".h", output::for_header());
  add("lib" + stem_ + ".so", {"a kernel's library", [](std::string_view image) {
                                return image.find(kLibraryMark) != std::string_view::npos;
                              }});
  add(stem_ + ".py", starting_with("a kernel's module", kModuleMark));
  add(stem_ + ".roofline.svg", starting_with("a plot", kPlotMark));
  add(stem_ + output::record_ending({}), output::for_document(record::kKernelFormat));
  checkpoint_.check("--out");
}

std::optional<Record> Files::earlier() const try {
  return read_record(files_[record_file].path());
} catch (const Error&) {
  return std::nullopt;
}

Paths Files::paths() const {
  Paths all;
  for (const OutputFile& file : files_) {
    if (fs::exists(file.path())) all.push_back(file.path());
  }
  return all;
}

fs::path Files::write(const Record& record, const Assembled& kernel,
                      const std::string& plot) const {
  const std::array contents{
      kernel.assembly,
      std::string(kernel.object.begin(), kernel.object.end()),
      c_header(record),
      record.spec.c ? "" : link_library(kernel.object),
      record.spec.c ? "" : python_module(record, files_[library_file].path().filename()),
      plot,
      to_text(record)};
  const FolderLock lock(folder_);
  const std::optional<Record> old = earlier();
  fs::path aside;
  if (fs::exists(files_[record_file].path()) &&
      !(old && old->spec == record.spec && old->features == record.features && old->schedule &&
        record.schedule)) {
    aside = unused_name(folder_ / (stem_ + ".earlier"));
    for (const fs::path& path : paths()) write_file(aside / path.filename(), read_file(path));
  }
  // The record goes first and comes last, so that it never speaks for other files.
  for (const Which stale : {record_file, plot_file, library_file, module_file}) {
    if (!files_[stale].obstacle()) fs::remove(files_[stale].path());
  }
  for (const Which which : {object_file, assembly_file, header_file, library_file, module_file,
                            plot_file, record_file}) {
    if (!contents.at(which).empty()) files_[which].write(contents.at(which));
  }
  return aside;
}

}  // namespace supo::kernel
