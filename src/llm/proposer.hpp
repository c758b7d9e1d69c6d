#pragma once

#include <memory>

#include "llm/bandit.hpp"
#include "llm/chat.hpp"
#include "llm/task.hpp"
#include "search/search.hpp"

namespace supo::llm {

/// Holds up to `conversations` at once about one region, and offers the programs in the replies to
/// its search. The chat and the bandit must outlive it.
std::unique_ptr<search::AsyncProposer> make_proposer(Chat& chat, Bandit& bandit,
                                                     Background background,
                                                     unsigned conversations = 1);

/// The request with which a search of the region would begin.
Request first_request(search::Verifier& verifier, const Background& background,
                      uint64_t prompt_tokens);

}  // namespace supo::llm
