#include "sampler/stage.h"

#include <algorithm>

#include "graph/evaluate.h"

namespace clm::sampler {
namespace {

// Chains that are on different paths of the function early in the warm-up may come together later.
constexpr Index recording_spacing = 4;
// A recording is given up once it has missed this many times more than it has held.
constexpr Index most_credit = 16;

}  // namespace

Arrays Stage::operator()(const Arrays& inputs) {
  ++calls_;
  if (!player_ && calls_ >= next_recording_) {
    next_recording_ = calls_ * recording_spacing;
    Recording recording = record(inputs, body_);
    if (recording.obstacle.empty()) player_.emplace(std::move(recording));
    credit_ = most_credit;
  }
  if (player_) {
    replay::Outcome outcome = player_->run(inputs);
    if (auto* results = std::get_if<Arrays>(&outcome)) {
      credit_ = std::min(credit_ + 1, most_credit);
      return std::move(*results);
    }
    if (--credit_ == 0) player_.reset();
  }
  Arrays results = body_(inputs);
  std::vector<NodePtr> nodes;
  for (const Array& result : results) nodes.push_back(result.node());
  evaluate(nodes);
  return results;
}

}  // namespace clm::sampler
