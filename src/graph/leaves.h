#pragma once

#include "graph/primitive.h"

// The primitives that have no inputs.
namespace clm {

template <typename Kind>
class Leaf : public Kind {
 public:
  explicit Leaf(ArraySpec spec) : spec_(spec) {}

  [[nodiscard]] std::vector<ArraySpec> output_shapes(const std::vector<Array>&) const final {
    return {spec_};
  }
  [[nodiscard]] Access access(const Node&, std::size_t) const final { return Access::unplanned; }

 private:
  ArraySpec spec_;
};

class Constant final : public Leaf<Fusable> {
 public:
  Constant(ArraySpec spec, double value) : Leaf(spec), value_(value) {}

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] std::string_view name() const override { return "rep"; }
  Value lower(Lowering& lowering, const Node& node, Value position) const override;

 private:
  double value_;
};

// 0, 1, 2, ...
class Positions final : public Leaf<Fusable> {
 public:
  using Leaf::Leaf;

  [[nodiscard]] std::string_view name() const override { return "seq"; }
  Value lower(Lowering&, const Node&, Value position) const override { return position; }
};

// Data on the host, in the device's layout.
class Upload final : public Leaf<Deferred> {
 public:
  Upload(ArraySpec spec, std::vector<char> bytes) : Leaf(spec), bytes_(std::move(bytes)) {}

  [[nodiscard]] const std::vector<char>& bytes() const { return bytes_; }
  [[nodiscard]] std::string_view name() const override { return "upload"; }
  std::vector<Buffer> launch(Launch& launch) const override;

 private:
  std::vector<char> bytes_;
};

}  // namespace clm
