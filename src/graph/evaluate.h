#pragma once

#include "graph/plan.h"
#include "kernels/expression.h"

// These queue kernels and do not wait. If one throws, every node still has its value.
namespace clm {

void run(Plan plan);

// Makes the nodes stored, by one plan.
void evaluate(const std::vector<NodePtr>& nodes);
Buffer evaluate(const NodePtr& node);

// Stores all that the kernel of a deferred node will read, and leaves the node pending.
void evaluate_operands(const NodePtr& node);

// The expression for a hand-written kernel that will read `node`. What cannot be part of it is
// stored first. `rows` is the kernel's, or 0 if it has none.
kernels::Expression fuse(const NodePtr& node, Index rows = 0);
// The same as a further value, at the kernel's position, of an expression.
kernels::Expression::Value fuse_into(kernels::Expression& expression, const NodePtr& node);

// Writes `values` into `out` at `positions`, except where those are NA. Both may read `out`.
void scatter(const NodePtr& values, const NodePtr& positions, const Buffer& out);

}  // namespace clm
