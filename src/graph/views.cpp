#include "graph/views.h"

#include "runtime/error.h"

namespace clm {
namespace {

// One form for each rearrangement, so that more of them need no division.
Mapping simplified(Mapping mapping, Index length) {
  if (mapping.period == 1) return {mapping.offset, mapping.outer};
  if (mapping.period >= length || mapping.outer == mapping.period * mapping.inner) {
    return {mapping.offset, mapping.inner};
  }
  return mapping;
}

// A pending part of an array that is being assigned to would force a copy of the old whole.
Array read_now_if_assigned(Array part, const Array& source) {
  const auto* stored = source.node()->as<definition::Stored>();
  if (stored != nullptr && stored->undo_cost != 0 && part.length() * 2 <= source.length()) {
    part.compute();
  }
  return part;
}

}  // namespace

Array view(const Array& source, const Mapping& mapping, Shape shape) {
  if (const auto* constant = source.node()->as<definition::Constant>()) {
    return Array::constant(constant->value, source.type(), shape,
                           source.node()->device_if_placed());
  }
  const Mapping simple = simplified(mapping, shape.length());
  if (simple.period == 0 && shape.length() == source.length() &&
      (shape.length() == 1 || (simple.offset == 0 && simple.inner == 1))) {
    return source.reshaped(shape);
  }
  return read_now_if_assigned(
      Array::lazy("[", definition::View{simple}, source.type(), shape, {source}), source);
}

Array transpose(const Array& x) {
  if (std::optional<Array> original = untransposed(x)) return *std::move(original);
  return view(x, Mapping::transposing(x.rows(), x.columns()), Shape::matrix(x.columns(), x.rows()));
}

Array recycle(const Array& x, Shape shape) {
  if (x.length() == shape.length()) return x.reshaped(shape);
  if (x.length() == 0) fail(ErrorKind::shape, "rep", "cannot fill ", shape, " from no elements");
  return view(x, Mapping::cycling(x.length()), shape);
}

Array spread_across_columns(const Array& x, Index rows) {
  return view(x, Mapping::repeating_each(rows), Shape::matrix(rows, x.length()));
}

std::optional<Array> untransposed(const Array& x) {
  const auto* view = x.node()->as<definition::View>();
  if (view == nullptr || !view->mapping.transposes()) return std::nullopt;
  const NodePtr& source = x.node()->inputs()[0];
  if (source->length() != x.length() || view->mapping.period != x.rows() ||
      view->mapping.inner != x.columns()) {
    return std::nullopt;
  }
  return Array(source, Shape::matrix(x.columns(), x.rows()));
}

Array gather(const Array& source, const Array& positions) {
  return read_now_if_assigned(
      Array::lazy("[", definition::Gather{}, source.type(), positions.shape(), {source, positions}),
      source);
}

}  // namespace clm
