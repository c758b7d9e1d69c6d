#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

namespace supo::llm {

inline constexpr size_t kMaxResponseBytes = size_t{4} << 20;

struct Url {
  std::string origin;  ///< Such as "http://localhost:8080".
  std::string host;
  std::string path;   ///< Without a slash at the end.
  std::string query;  ///< With its question mark.

  [[nodiscard]] bool is_loopback() const;
};

/// Accepts only http and https, with no password. Throws Error, which does not quote the text.
Url parse_url(const std::string& text);

struct Post {
  Url url;
  std::vector<std::string> headers;
  std::string body;
  double timeout_seconds = 0;
};

struct Response {
  enum class Ending : uint8_t { complete, cancelled, timed_out, too_large, broken };

  Ending ending = Ending::broken;
  std::string cause;  ///< If it is broken.
  int status = 0;
  std::optional<double> retry_after_seconds;
  std::string body;
};

/// Follows no redirect, and returns within a few hundredths of a second once `cancel` is true.
Response send(const Post& post, const std::atomic<bool>& cancel);

}  // namespace supo::llm
