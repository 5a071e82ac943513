#include "graph/pinning.h"

#include <algorithm>
#include <utility>

#include "graph/evaluate.h"
#include "runtime/session.h"

namespace clm {
namespace {

constexpr double least_watched_bytes = 1 << 16;
constexpr double least_shrinkage = 8;
// Results are evaluated each time that use grows by this part of the limit, from a quarter of it.
constexpr std::size_t growth_share = 16;

std::vector<std::weak_ptr<Node>> watched;
std::size_t in_use_when_unpinned = 0;

bool is_pending(const std::weak_ptr<Node>& watcher) {
  const NodePtr node = watcher.lock();
  return node && node->backlog().depth > 0;
}

}  // namespace

void watch_pinning(const NodePtr& node) {
  const auto own_bytes = static_cast<double>(bytes_of(node->type(), node->length()));
  if (node->backlog().largest_pinned < std::max(least_watched_bytes, least_shrinkage * own_bytes)) {
    return;
  }
  if (watched.size() == watched.capacity()) {
    watched.erase(std::partition(watched.begin(), watched.end(), is_pending), watched.end());
    watched.reserve(2 * watched.size());
  }
  const Pool& pool = node->device().pool();
  in_use_when_unpinned = std::min(in_use_when_unpinned, pool.bytes_in_use());
  if (pool.bytes_in_use() >
      std::max(pool.limit() / 4, in_use_when_unpinned + pool.limit() / growth_share)) {
    unpin_all();
    in_use_when_unpinned = pool.bytes_in_use();
  }
  watched.push_back(node);
}

void unpin_all() {
  if (std::none_of(watched.begin(), watched.end(), is_pending)) return;
  session().collect_garbage(Collection::light);  // Most are temporaries that nothing needs.
  for (const std::weak_ptr<Node>& watcher : std::exchange(watched, {})) {
    const NodePtr node = watcher.lock();
    // One that feeds another pending node is left to fuse with it.
    if (node && node->consumers() == 0) evaluate(node);
  }
}

}  // namespace clm
