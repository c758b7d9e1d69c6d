// A kernel's files in --out.
#pragma once

#include "kernel/record.hpp"
#include "support/output_file.hpp"

namespace supo::kernel {

/// A kernel as it is written out. Its `code` is read back from its object.
struct Assembled {
  std::string assembly;
  Bytes object;
  x86::MachineCode code;
};

Assembled assemble(const tensor::Spec& spec, const x86::Program& program);

class Files {
 public:
  /// Throws Error if a name is taken by something else, or the folder cannot be written.
  Files(const std::filesystem::path& folder, const std::string& name, const Paths& in_use);

  /// The earlier result, if there is one and it can be read. It is not trusted.
  [[nodiscard]] std::optional<Record> earlier() const;
  [[nodiscard]] const OutputFile& checkpoint() const { return checkpoint_; }
  [[nodiscard]] Paths paths() const;

  /// An earlier result for another specification or processor is first copied to a new folder,
  /// whose name this gives. `plot` may be empty.
  std::filesystem::path write(const Record& record, const Assembled& kernel,
                              const std::string& plot) const;

 private:
  std::filesystem::path folder_;
  std::string stem_;
  std::vector<OutputFile> files_;
  OutputFile checkpoint_;
};

}  // namespace supo::kernel
