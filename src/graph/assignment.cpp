#include "graph/assignment.h"

#include <algorithm>

#include "graph/elementwise.h"
#include "graph/evaluate.h"
#include "graph/fusion.h"
#include "graph/views.h"
#include "kernels/store.h"

namespace clm {
namespace {

// R cannot tell us whether anything else holds an array. So an assignment writes in place, hands
// the buffer to its result, and redefines the old array as that result patched with what it
// overwrote. Once such patches have cost as much as a copy, a copy is made, which ends their chain.
// A launch takes as long as copying the first size; the second is the memory of a kept patch.
constexpr std::size_t least_patch_cost(History history) {
  return std::size_t{history == History::unknown ? 64U : 2U} << 10;
}

Array assigned_array(const Array& like, Buffer buffer, std::size_t undo_cost) {
  Array result = Array::stored(like.device(), buffer, like.type(), like.shape());
  result.node()->redefine(definition::Stored{std::move(buffer), undo_cost});
  return result;
}

Array assemble(const std::vector<Array>& pieces, const std::vector<Mapping>& targets, Shape shape) {
  const Type type = promoted_type(pieces);
  definition::Assemble assembly;
  std::vector<Array> inputs;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (pieces[i].length() == shape.length()) return cast(pieces[i], type).reshaped(shape);
    if (pieces[i].length() == 0) continue;
    inputs.push_back(cast(pieces[i], type));
    assembly.targets.push_back(targets[i]);
  }
  return Array::lazy("bind", std::move(assembly), type, shape, inputs);
}

}  // namespace

Array assign(const Array& x, const Selection& selection, const Array& values, History history) {
  const Type type = promoted_type({x, values});
  Array old = cast(x, type);
  const Index count = selection.shape().length();
  if (count == 0) return old;
  const Array positions = selection.positions(old.device());
  shared_device("[<-", {old, positions, values});
  const Array filled = cast(recycle(values, selection.shape()), type);
  filled.node()->place(old.device());

  if (!old.node()->is_fusable()) old.buffer();
  const auto* stored = old.node()->as<definition::Stored>();
  const std::size_t cost =
      (stored != nullptr ? stored->undo_cost : 0) +
      std::max(least_patch_cost(history), bytes_of(type, count) + bytes_of(Type::index, count));
  if (stored == nullptr || stored->buffer.use_count() > 1 || cost > bytes_of(type, old.length())) {
    Buffer copy = kernels::store(old.device(), fuse(old.node()), old.length());
    scatter(filled.node(), positions.node(), copy);
    return assigned_array(old, std::move(copy), 1);
  }

  const Buffer buffer = stored->buffer;
  // The patch must not depend on the array that it defines.
  if (!positions.node()->is_generated()) positions.buffer();
  const Array overwritten = selection.read(old);
  overwritten.buffer();
  Array result = assigned_array(old, buffer, cost);
  std::vector<NodePtr> patch{result.node(), positions.node(), overwritten.node()};
  scatter(filled.node(), positions.node(), buffer);
  old.node()->redefine(definition::Patch{}, std::move(patch));
  return result;
}

Array bound(const std::vector<Array>& pieces, Binding binding) {
  Index total = 0;
  for (const Array& piece : pieces)
    total += binding == Binding::rows ? piece.rows() : piece.columns();
  if (binding == Binding::columns) {
    return concatenate(pieces).reshaped(Shape::matrix(pieces.front().rows(), total));
  }
  std::vector<Mapping> targets;
  Index first_row = 0;
  for (const Array& piece : pieces) {
    targets.push_back(Mapping::block(first_row, piece.rows(), total));
    first_row += piece.rows();
  }
  return assemble(pieces, targets, Shape::matrix(total, pieces.front().columns()));
}

Array concatenate(const std::vector<Array>& pieces) {
  std::vector<Mapping> targets;
  Index length = 0;
  for (const Array& piece : pieces) {
    targets.push_back({length});
    length += piece.length();
  }
  return assemble(pieces, targets, Shape::vector(length));
}

}  // namespace clm
