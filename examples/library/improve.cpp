// Usage: improve FILE FUNCTION
// Searches for shorter code for a function, then proves the assembly that was written once more.
#include <supo/supo.hpp>

#include <iostream>

namespace {

int improve(const supo::Target& target) {
  supo::SearchOptions search;
  search.target = target;
  search.cpu = "x86-64-v3";
  search.objective = "size";
  search.iterations = 20'000;
  search.threads = 1;
  const supo::SearchResult found = supo::search_file(search).at(0);
  if (found.status != supo::SearchResult::Status::improved) {
    std::cout << found.function << " is not improved: " << found.reason << '\n';
    return 1;
  }

  supo::VerifyOptions verify;
  verify.target = target;
  verify.rewrite = found.assembly;
  const supo::VerifyResult proof = supo::verify_file(verify);
  if (proof.verdict != supo::VerifyResult::Verdict::proved) {
    std::cout << found.assembly.string() << " is not proved: " << proof.reason << '\n';
    return 1;
  }
  std::cout << found.assembly.string() << " is proved\n";
  for (const std::string& assumption : proof.assumptions) std::cout << "  " << assumption << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw supo::Error("usage: improve FILE FUNCTION");
    supo::Target target;
    target.file = argv[1];
    target.function = argv[2];
    return improve(target);
  } catch (const supo::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
