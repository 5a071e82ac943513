#pragma once

#include "graph/primitive.h"

namespace clm {

// Such values change only by jumps.
inline bool is_discrete(Type type) {
  return type == Type::logical || type == Type::integer || type == Type::index;
}

// Whether each element of the output is a copy of one of an input. If that is not discrete, the
// discrete inputs are positions, and labels in place of the others show where each element goes.
inline bool only_moves(const Primitive& primitive) {
  const std::string_view name = primitive.name();
  return name == "[" || name == "[<-" || name == "aperm" || name == "bind";
}

}  // namespace clm
