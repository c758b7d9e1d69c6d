#include "driver/long_run/disk.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <atomic>
#include <charconv>
#include <deque>
#include <thread>

#include "support/error.hpp"

namespace supo::driver {
namespace {

namespace fs = std::filesystem;

/// As write_file() names them too: the writer's process id follows.
constexpr std::string_view kPartialPrefix = ".supo-";

[[noreturn]] void fail_to_write(const fs::path& path) {
  const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  fail("cannot write {}: {}{}", path.string(), std::generic_category().message(errno),
       is_full ? "; earlier results are intact, so make room and run again" : "");
}

/// A file on the disk under a temporary name.
class Partial {
 public:
  explicit Partial(const fs::path& folder) {
    static std::atomic<unsigned> serial = 0;
    path_ = folder / fmt::format("{}{}-set{}.tmp", kPartialPrefix, getpid(), serial++);
  }
  ~Partial() { unlink(path_.c_str()); }
  Partial(const Partial&) = delete;
  Partial& operator=(const Partial&) = delete;

  void fill(const FileContents& contents) const {
    const Descriptor file(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file.is_open() || !file.write_all(contents.bytes) || fsync(file.get()) != 0) {
      fail_to_write(contents.path);
    }
  }

  void become(const fs::path& path) const {
    if (rename(path_.c_str(), path.c_str()) != 0) fail_to_write(path);
  }

 private:
  fs::path path_;
};

/// Not every file system can, and then there is nothing better to do.
void sync_folder(const fs::path& folder) {
  const Descriptor entries(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (entries.is_open()) fsync(entries.get());
}

bool is_orphan(const std::string& name) {
  if (!name.starts_with(kPartialPrefix) || !name.ends_with(".tmp")) return false;
  pid_t writer = 0;
  std::from_chars(name.data() + kPartialPrefix.size(), name.data() + name.size(), writer);
  if (writer == getpid()) return true;  // In a container, each run may get the same id.
  // Unlike a signal, this finds no zombie.
  return access(fmt::format("/proc/{}/exe", writer).c_str(), F_OK) != 0 && errno == ENOENT;
}

void clear_orphans(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (is_orphan(entry.path().filename())) fs::remove(entry.path(), ignored);
  }
}

}  // namespace

void write_together(const std::vector<FileContents>& files) {
  const fs::path folder = fs::absolute(files.back().path).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("cannot create {}: {}", folder.string(), error.message());

  std::deque<Partial> partials;
  for (const FileContents& file : files) partials.emplace_back(folder).fill(file);
  if (files.size() > 1) unlink(files.back().path.c_str());
  for (size_t i = 0; i < files.size(); ++i) partials[i].become(files[i].path);
  sync_folder(folder);
}

CheckpointLock::CheckpointLock(const fs::path& checkpoint) {
  const fs::path folder = fs::absolute(checkpoint).parent_path();
  path_ = folder / ("." + checkpoint.filename().string() + ".lock");
  std::error_code ignored;
  for (fs::path each = folder; !fs::exists(each, ignored); each = each.parent_path()) {
    new_folders_.push_back(each);
  }
  const bool was_abandoned = fs::exists(path_, ignored);
  // A run that has just been killed takes a moment to let go.
  constexpr unsigned kMostTries = 50;
  for (unsigned tries = 1; !try_lock(); ++tries) {
    if (tries == kMostTries) {
      fail("another search is using {}; wait for it, or choose another folder with --out",
           checkpoint.string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  if (was_abandoned) clear_orphans(folder);
}

/// A run that ends removes the file and perhaps the folder, at any point of this.
bool CheckpointLock::try_lock() {
  std::error_code error;
  fs::create_directories(path_.parent_path(), error);
  if (error) fail("cannot create {}: {}", path_.parent_path().string(), error.message());
  file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file_.is_open() && errno != ENOENT) fail_to_write(path_);
  // Any other error means that the file system has no locks.
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  struct stat held{};
  struct stat named{};
  return fstat(file_.get(), &held) == 0 && stat(path_.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

CheckpointLock::~CheckpointLock() {
  unlink(path_.c_str());
  for (const fs::path& folder : new_folders_) rmdir(folder.c_str());
}

}  // namespace supo::driver
