// The steps of a pass that have kernels of their own for a CPU: see search_cpu.cl.
#include <algorithm>

#include "search/pass.h"

namespace clm::search {
namespace {

constexpr Index most_queries_together = 16;
constexpr Index stretch_elements = Index{1} << 17;  // They stay in cache for the next queries.
constexpr double products_per_operation = 4;

cl_kernel cpu_kernel(const VectorIndex& index, const char* name) {
  return search_source(1)
      .define("IS_EUCLIDEAN", static_cast<Index>(index.metric() == Metric::euclidean))
      .define("MOST_STRANDS", most_strands)
      .define("MOST_QUERIES", most_queries_together)
      .use_type(index.type())
      .include("search_cpu.cl")
      .kernel(index.device(), name);
}

// The rows for one work-item.
Index stretch_for(const VectorIndex& index) {
  return ceil_div(stretch_elements, std::max<Index>(index.width(), 1) * block_vectors) *
         block_vectors;
}

}  // namespace

void Pass::bound_on_cpu(const Segment& segment, Arguments arguments) {
  const Index stretch = stretch_for(index_);
  arguments.add(static_cast<cl_int>(stretch));
  device_.launch(
      cpu_kernel(index_, "bound_stretch"),
      {1, ceil_div(segment.rows, stretch), count_, 1, work(stretch) / products_per_operation},
      arguments);
}

void Pass::score_on_cpu(Finalists finalists) {
  const auto narrow = [](Index value) { return static_cast<cl_int>(value); };
  const Index stretch = stretch_for(index_);
  const Index together = bounds_ ? 1 : most_queries_together;
  Index first_row = 0;
  for (const Segment& segment : index_.segments()) {
    device_.launch(
        cpu_kernel(index_, "score_stretch"),
        {1, ceil_div(count_, together), ceil_div(segment.rows, stretch), 1,
         work(stretch * std::min(together, count_)) / products_per_operation},
        Arguments(segment.values, segment.factors, narrow(segment.rows), narrow(first_row),
                  narrow(index_.width()), request_.allowed, queries_, narrow(count_),
                  narrow(together), tallies_, bounds_, room_.slots, narrow(stretch),
                  narrow(strand_count(index_.width())), keys_, buckets_, narrow(room_.buckets),
                  finalists == Finalists::scored ? finalists_ : nullptr, narrow(room_.finalists)));
    first_row += segment.rows;
  }
}

}  // namespace clm::search
