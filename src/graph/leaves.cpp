#include "graph/leaves.h"

#include "graph/launch.h"
#include "runtime/transfer.h"

namespace clm {

Fusable::Value Constant::lower(Lowering& lowering, const Node& node, Value /*position*/) const {
  return lowering.expression().scalar(node.type(), value_);
}

std::vector<Buffer> Upload::launch(Launch& launch) const {
  const Node& node = launch.node();
  launch.device().require_type(node.type(), name());
  const Buffer out = launch.allocate();
  upload(launch.device(), {out, node.type(), node.length()}, bytes_.data(), Layout::device);
  return {out};
}

}  // namespace clm
