#include "graph/pinning.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "graph/evaluate.h"
#include "graph/recording.h"
#include "graph/tracing.h"
#include "runtime/queue_observer.h"
#include "runtime/session.h"

namespace clm {
namespace {

constexpr std::size_t least_watched_bytes = 1 << 16;
constexpr double least_shrinkage = 8;
// Results are evaluated each time that use grows by this part of the limit, from a quarter of it.
constexpr std::size_t growth_share = 16;

std::vector<std::weak_ptr<Node>> watched;
std::size_t largest_watched = 0;
std::size_t in_use_when_unpinned = 0;

bool is_small(const Node& node) {
  return node.backlog().largest_pinned >= least_shrinkage * static_cast<double>(node.bytes());
}

// A large result that another node is built on is left to fuse with that one.
void forget_settled() {
  largest_watched = 0;
  const auto is_settled = [](const std::weak_ptr<Node>& watcher) {
    const NodePtr node = watcher.lock();
    if (!node || node->backlog().depth == 0 || (node->readers() > 0 && !is_small(*node))) {
      return true;
    }
    largest_watched = std::max(largest_watched, node->bytes());
    return false;
  };
  watched.erase(std::remove_if(watched.begin(), watched.end(), is_settled), watched.end());
}

// The memory that nothing keeps alive but this node.
std::size_t exclusive_bytes(const Node& top) {
  std::size_t bytes = 0;
  std::unordered_map<const Node*, long> references;
  for (std::vector<const Node*> owned{&top}; !owned.empty();) {
    const Node& node = *owned.back();
    owned.pop_back();
    if (node.buffer().use_count() == 1) bytes += node.bytes();
    for (const NodePtr& input : node.inputs()) {
      if (++references[input.get()] == input.use_count()) owned.push_back(input.get());
    }
  }
  return bytes;
}

void unpin(Collection depth) {
  forget_settled();
  if (watched.empty()) return;
  const Untraced untraced;
  const Unrecorded unrecorded;
  session().collect_garbage(depth);  // Most are temporaries that nothing needs.
  // The list is taken away meanwhile, since evaluating comes back to make_room().
  std::vector<std::weak_ptr<Node>> others;
  for (const std::weak_ptr<Node>& watcher : std::exchange(watched, {})) {
    const NodePtr node = watcher.lock();
    if (!node || node->is_stored()) continue;
    const Pool& pool = node->device().pool();
    if (is_small(*node) || (exclusive_bytes(*node) > node->bytes() &&
                            pool.bytes_in_use() + node->bytes() <= pool.limit())) {
      QueueObserver::tell_of_other_work();
      evaluate(node);
    } else if (depth == Collection::light) {
      others.push_back(watcher);  // Its inputs may be garbage that only a full collection finds.
    }
  }
  watched.insert(watched.end(), others.begin(), others.end());
  forget_settled();
}

}  // namespace

void watch_pinning(const NodePtr& node) {
  const Node::Backlog& backlog = node->backlog();
  if (backlog.depth == 0 || backlog.largest_pinned < least_watched_bytes ||
      backlog.pinned_bytes <= static_cast<double>(node->bytes())) {
    return;
  }
  if (watched.size() == watched.capacity()) {
    forget_settled();
    watched.reserve(2 * watched.size());
  }
  watched.push_back(node);
  largest_watched = std::max(largest_watched, node->bytes());
}

void make_room(Device& device, std::size_t bytes) {
  if (watched.empty() || bytes < least_watched_bytes) return;
  const Pool& pool = device.pool();
  const std::size_t limit = pool.limit();
  // The pool rounds sizes up, by a sixteenth at most.
  const auto is_tight = [&] {
    return pool.bytes_in_use() + (bytes + largest_watched) / 16 * 17 > limit;
  };
  if (is_tight()) forget_settled();
  in_use_when_unpinned = std::min(in_use_when_unpinned, pool.bytes_in_use());
  if (is_tight() ||
      pool.bytes_in_use() > std::max(limit / 4, in_use_when_unpinned + limit / growth_share)) {
    unpin(Collection::light);
    if (is_tight()) unpin(Collection::full);
    in_use_when_unpinned = pool.bytes_in_use();
  }
}

void unpin_all() { unpin(Collection::light); }

}  // namespace clm
