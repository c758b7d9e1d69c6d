#include "driver/long_run/courier.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/files.hpp"

namespace supo::driver {

Courier::Courier(const SearchJob& job, const Piece& piece) : job_(job), piece_(piece) {
  if (piece.window) {
    paths_ = {window_record(job.out, piece.function, piece.window->offset)};
  } else {
    const OutputFiles files = output_files(job.out, piece.function);
    paths_ = {files.assembly, files.object, files.record};
  }
}

Courier::~Courier() { is_stopped_ = true; }

bool Courier::send(const x86::Program& rewrite) {
  if (errand_.valid()) {
    if (errand_.wait_for(Seconds(0)) != std::future_status::ready) return false;
    errand_.get();
  }
  if (Clock::now() < rested_at_) return false;
  errand_ = std::async(std::launch::async, [this, rewrite] {
    const Clock::time_point start = Clock::now();
    deliver(rewrite);
    // Results come thick and fast at first, and the chains need the processor more.
    const Clock::duration rest = 4 * (Clock::now() - start);
    rested_at_ = Clock::now() + std::min<Clock::duration>(rest, std::chrono::seconds(5));
  });
  return true;
}

void Courier::deliver(const x86::Program& rewrite) {
  const search::Options& settings = job_.settings;
  Artifact artifact;
  try {
    artifact = make_artifact(piece_.function, piece_.body, rewrite, piece_.contract, settings.cpu,
                             {.bound = settings.bound, .cancel = &is_stopped_},
                             piece_.window ? proof::Acceptance{} : settings.accept);
  } catch (const Unsupported&) {
    return;  // If it is still the best at the end, the report says why.
  }
  if (is_stopped_) return;
  if (!replaced_) {
    replaced_.emplace();
    for (const std::filesystem::path& path : paths_) {
      if (std::filesystem::exists(path)) replaced_->push_back({path, read_file(path)});
    }
  }
  artifact.record.window = piece_.window;
  if (piece_.window) {
    write_together({{paths_.back(), record::to_text(artifact.record)}});
  } else {
    write_artifact(artifact, output_files(job_.out, piece_.function));
  }
}

void Courier::stop() {
  is_stopped_ = true;
  if (errand_.valid()) errand_.get();
}

void Courier::withdraw() {
  stop();
  if (!replaced_) return;
  std::error_code ignored;
  std::for_each(paths_.rbegin(), paths_.rend(), [&](const std::filesystem::path& path) {
    if (std::ranges::count(*replaced_, path, &FileContents::path) == 0) {
      std::filesystem::remove(path, ignored);
    }
  });
  if (!replaced_->empty()) write_together(*replaced_);
}

}  // namespace supo::driver
