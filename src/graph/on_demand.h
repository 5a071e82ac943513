#pragma once

#include <functional>

#include "graph/leaves.h"

namespace clm {

// Elements that their owner keeps in another form. A download makes a copy that does not last.
class OnDemand final : public Leaf<Deferred> {
 public:
  OnDemand(ArraySpec spec, std::function<Array()> make) : Leaf(spec), make_(std::move(make)) {}

  [[nodiscard]] Array make() const { return make_(); }
  [[nodiscard]] std::string_view name() const override { return "["; }
  std::vector<Buffer> launch(Launch& /*launch*/) const override { return {make().buffer()}; }

 private:
  std::function<Array()> make_;
};

}  // namespace clm
