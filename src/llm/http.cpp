#include "llm/http.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <cmath>
#include <memory>

#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

// NOLINTNEXTLINE(google-runtime-int): the type of curl's numeric options.
using Number = long;

template <typename T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* handle) { release(handle); })>;

void start_curl() {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted != CURLE_OK) fail("cannot start libcurl: {}", curl_easy_strerror(kStarted));
}

std::string part(CURLU* url, CURLUPart which, std::string_view prefix = "") {
  char* text = nullptr;
  if (curl_url_get(url, which, &text, 0) != CURLUE_OK) return "";
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return std::string(prefix) + text;
}

size_t receive(char* bytes, size_t /*size*/, size_t count, void* destination) {
  std::string& body = *static_cast<std::string*>(destination);
  if (body.size() + count > kMaxResponseBytes) return 0;
  body.append(bytes, count);
  return count;
}

Response::Ending ending_of(CURLcode code) {
  using enum Response::Ending;
  if (code == CURLE_OK) return complete;
  if (code == CURLE_OPERATION_TIMEDOUT) return timed_out;
  return code == CURLE_WRITE_ERROR ? too_large : broken;
}

class Transfer {
 public:
  explicit Transfer(const Post& post) {
    for (const std::string& header : post.headers) add_header(header);
    add_header("Expect:");
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_URL, (post.url.origin + post.url.path + post.url.query).c_str());
    set(CURLOPT_POSTFIELDS, post.body.c_str());
    set(CURLOPT_USERAGENT, "supo");
    set(CURLOPT_TIMEOUT_MS, static_cast<Number>(std::ceil(post.timeout_seconds * 1000)));
    set(CURLOPT_NOSIGNAL, Number{1});
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, &response_.body);
    if (post.url.is_loopback()) set(CURLOPT_PROXY, "");
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Otherwise a cancelled transfer waits for the name server.
    set(CURLOPT_QUICK_EXIT, Number{1});
#endif
    curl_multi_add_handle(multi_.get(), easy_.get());
  }
  ~Transfer() { curl_multi_remove_handle(multi_.get(), easy_.get()); }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  Response run(const std::atomic<bool>& cancel) {
    constexpr int kPollMilliseconds = 20;
    while (!cancel) {
      int count = 0;
      const CURLMcode code = curl_multi_perform(multi_.get(), &count);
      if (code != CURLM_OK) return {.cause = curl_multi_strerror(code)};
      if (count == 0) return finish();
      curl_multi_poll(multi_.get(), nullptr, 0, kPollMilliseconds, nullptr);
    }
    return {.ending = Response::Ending::cancelled};
  }

 private:
  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void add_header(const std::string& header) {
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  }

  Response finish() {
    int queued = 0;
    const CURLMsg* const message = curl_multi_info_read(multi_.get(), &queued);
    const CURLcode code = message != nullptr ? message->data.result : CURLE_FAILED_INIT;
    Number status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &retry_after);
    response_.ending = ending_of(code);
    response_.cause = curl_easy_strerror(code);
    response_.status = static_cast<int>(status);
    curl_header* header = nullptr;
    if (curl_easy_header(easy_.get(), "Retry-After", 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
      response_.retry_after_seconds = static_cast<double>(retry_after);
    return std::move(response_);
  }

  Response response_;
  Owned<curl_slist, curl_slist_free_all> headers_;
  Owned<CURLM, curl_multi_cleanup> multi_{curl_multi_init()};
  Owned<CURL, curl_easy_cleanup> easy_{curl_easy_init()};
};

}  // namespace

bool Url::is_loopback() const {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]";
}

Url parse_url(const std::string& text) {
  start_curl();
  const Owned<CURLU, curl_url_cleanup> handle(curl_url());
  CURLU* const url = handle.get();
  const bool is_valid = curl_url_set(url, CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  const std::string scheme = part(url, CURLUPART_SCHEME);
  if (!is_valid || (scheme != "http" && scheme != "https")) {
    fail("the model server needs an http or https URL, such as http://localhost:8080");
  }
  if (!part(url, CURLUPART_USER, "@").empty() || !part(url, CURLUPART_PASSWORD, "@").empty()) {
    fail("the model server's URL cannot hold a user or password; put a key in SUPO_LLM_API_KEY");
  }
  const std::string host = lower_case(part(url, CURLUPART_HOST));
  std::string path = part(url, CURLUPART_PATH);
  while (path.ends_with('/')) path.pop_back();
  return {scheme + "://" + host + part(url, CURLUPART_PORT, ":"), host, path,
          part(url, CURLUPART_QUERY, "?")};
}

Response send(const Post& post, const std::atomic<bool>& cancel) {
  return Transfer(post).run(cancel);
}

}  // namespace supo::llm
