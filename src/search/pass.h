#pragma once

#include "search/vector_index.h"

namespace clm::search {

// The sizes of the kernels' structures, in words or keys.
constexpr Index tally_words = 4;
constexpr Index query_terms = 8;
constexpr Index finalist_keys = 2;
constexpr Index stages = 2;

constexpr Type key_type(Type type) { return type == Type::float32 ? Type::integer : Type::index; }

struct Request {
  const VectorIndex& index;
  Tuning tuning;
  Buffer queries;  // A matrix of the index's type, with a query in each row.
  Index query_count;
  Index k;
  Buffer allowed;  // Null, or a logical for each stored row.
};

// The sizes of a pass's working arrays, for each query.
struct Room {
  Index slots;  // Every row, or the capacity of a list of rows.
  Index buckets;
  Index finalists;

  [[nodiscard]] Index bytes(const Request& request) const;
};

// The steps that answer some of the queries together. They queue kernels and do not wait.
class Pass {
 public:
  // Takes `count` queries from `first` on: of the request, or of the positions in `chosen`.
  Pass(const Request& request, const Room& room, const Buffer& chosen, Index first, Index count);

  // Either of these lets score() pass over rows. The first gives each row a slot. The second lists
  // the rows that beat a sample, in which one row of every `step` is, and gives up a query that
  // would leave more than `most` to score.
  void bound_every_row();
  void list_candidates(Index step, Index most);

  // In place of the steps below, and with a wait: for each stored row, whether any query's bounds
  // let it through. Queries whose lists overflowed are left out, and listed from 0 in `overflowed`.
  Array candidates(std::vector<Index>& overflowed);

  // Finalists are either all the rows that are scored, or those that shortlist() then picks.
  enum class Finalists { scored, shortlisted };
  void score(Finalists finalists);
  void shortlist();

  // The answer, as laid out in search_select.cl. The second takes one query and never overflows.
  Buffer rank();
  Buffer sort();

 private:
  enum class Stage : cl_int { bounds, scores };
  struct CodedQueries {
    Buffer codes;
    Buffer terms;
  };

  CodedQueries encode_queries(const Segment& segment, Index count);
  template <typename... Rest>
  Arguments scan_arguments(const Segment& segment, Index first_row, const CodedQueries& queries,
                           const Rest&... rest) const;
  // In pass_cpu.cpp.
  void bound_on_cpu(const Segment& segment, Arguments arguments);
  void score_on_cpu(Finalists finalists);

  // In pass_rows.cpp, with candidates().
  void renumber_finalists();
  void reorder_keys();
  [[nodiscard]] Array is_below_tally(Index word, Index slots) const;

  void score_tiles();
  void score_by_teams(Finalists finalists);
  [[nodiscard]] kernels::Source scoring_source() const;
  // The multiplications for so many pairs of a row and a query.
  [[nodiscard]] double work(Index pairs) const;
  void find_cutoff(Stage stage);
  Buffer new_answer();
  [[nodiscard]] Index groups_per_query(Index useful, Index queries) const;

  const Request& request_;
  const VectorIndex& index_;
  const Tuning& tuning_;
  Device& device_;
  Room room_;
  Index count_;
  kernels::Source encoding_;
  kernels::Source selecting_;
  Buffer queries_;
  Buffer tallies_;
  Buffer buckets_;
  Buffer list_;
  Buffer bounds_;
  Buffer keys_;
  Buffer finalists_;
};

}  // namespace clm::search
