#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/descriptor.hpp"

namespace supo::driver {

struct FileContents {
  std::filesystem::path path;
  std::string bytes;
};

/// Replaces files of one folder that belong together, so that they outlast a reboot. If one cannot
/// be written, none changes. The last vouches for the others: it is absent while they do not match.
/// Throws Error.
void write_together(const std::vector<FileContents>& files);

/// The sole right to a checkpoint, which ends with this object or with the process. It clears up
/// after a holder that was killed, and leaves nothing behind, not even an empty folder of its own.
class CheckpointLock {
 public:
  /// Throws Error if another run has it.
  explicit CheckpointLock(const std::filesystem::path& checkpoint);
  ~CheckpointLock();
  CheckpointLock(const CheckpointLock&) = delete;
  CheckpointLock& operator=(const CheckpointLock&) = delete;

 private:
  bool try_lock();

  std::filesystem::path path_;
  std::vector<std::filesystem::path> new_folders_;  ///< The innermost first.
  Descriptor file_;
};

}  // namespace supo::driver
