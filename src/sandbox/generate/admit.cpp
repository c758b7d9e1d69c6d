#include "sandbox/generate/admit.hpp"

#include "sandbox/generate/values.hpp"
#include "sandbox/preconditions.hpp"

namespace supo::sandbox::generate {

void meet_preconditions(const Subject& subject, Draft& draft, Random& random) {
  if (subject.contract.preconditions.empty()) return;
  if (!subject.witnesses.empty() && !admits(subject.contract, draft.testcase)) {
    copy_variables(subject.contract, random.pick(subject.witnesses), draft.testcase);
  }
  draft.is_admitted = satisfy(subject.contract, draft.testcase, random);
  for (Draft::Buffer& buffer : draft.buffers) {
    for (const Field& field : draft.fields) {
      if (field.source != buffer.source || field.source >= subject.argument_count) continue;
      buffer.address = read_lane(field.get(draft.testcase));
    }
  }
}

}  // namespace supo::sandbox::generate
