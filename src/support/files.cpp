#include "support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace supo {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto check_size = [&](size_t size) {
    if (size > kMaxFileBytes) fail("{}: larger than the limit of 2 GiB", path.string());
  };
  std::string contents;
  if (struct stat status{}; file.is_open() && fstat(file.get(), &status) == 0) {
    check_size(status.st_size);
    contents.reserve(status.st_size);
  }
  std::array<char, 65536> buffer{};
  while (file.is_open()) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return contents;
    if (count < 0 && errno != EINTR) break;
    if (count < 0) continue;
    check_size(contents.size() + count);
    contents.append(buffer.data(), static_cast<size_t>(count));
  }
  fail("cannot read {}: {}", path.string(), last_error());
}

void write_file(const std::filesystem::path& path, std::string_view contents,
                std::optional<std::filesystem::perms> permissions) {
  std::error_code error;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  if (error) fail("cannot create {}: {}", path.parent_path().string(), error.message());

  static std::atomic<unsigned> serial = 0;
  const auto partial = path.parent_path() / fmt::format(".supo-{}-{}.tmp", getpid(), serial++);
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.is_open() &&
      (!permissions || fchmod(file.get(), static_cast<mode_t>(*permissions)) == 0) &&
      file.write_all(contents) && fsync(file.get()) == 0 &&
      rename(partial.c_str(), path.c_str()) == 0) {
    return;
  }
  const std::string cause = last_error();
  unlink(partial.c_str());
  fail("cannot write {}: {}", path.string(), cause);
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  if (error) fail("cannot use the temporary folder: {}; check TMPDIR", error.message());
  std::string pattern = parent / "supo-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    fail("cannot create a folder in {}: {}", parent.string(), last_error());
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace supo
