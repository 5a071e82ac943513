#include "search/pass.h"

#include <algorithm>
#include <utility>

#include "kernels/sort.h"

namespace clm::search {
namespace {

constexpr Index squad_size = 32;
constexpr Index shortest_tile = 8;

// For Grid::group_work. Reading a row costs as much as scoring it for a block of queries.
constexpr Index rows_read_work = 4;
constexpr double tensor_speedup = 16;

cl_int narrow(Index value) { return static_cast<cl_int>(value); }

}  // namespace

Index Room::bytes(const Request& request) const {
  const auto element = static_cast<Index>(size_of(request.index.type()));
  return slots * (element + 8) + stages * buckets * 4 + finalists * finalist_keys * element +
         request.k * (element + 4) + request.index.width() * (element + 1);
}

Pass::Pass(const Request& request, const Room& room, const Buffer& chosen, Index first, Index count)
    : request_(request),
      index_(request.index),
      tuning_(request.tuning),
      device_(index_.device()),
      room_(room),
      count_(count),
      encoding_(search_source(tuning_.group_size).use_type(index_.type())),
      selecting_(encoding_),
      queries_(device_.allocate(index_.type(), count * index_.width())),
      tallies_(device_.allocate(Type::integer, count * tally_words)),
      buckets_(device_.allocate(Type::integer, count * stages * room.buckets)),
      finalists_(
          device_.allocate(key_type(index_.type()), count * room.finalists * finalist_keys)) {
  encoding_.include("search_encode.cl");
  selecting_.include("search_select.cl");
  device_.launch(
      encoding_.kernel(device_, "take_queries"), {tuning_.group_size, count},
      Arguments(request.queries, request.query_count, chosen, first, narrow(index_.width()),
                narrow(strand_count(index_.width())), index_.metric(), queries_, tallies_, buckets_,
                narrow(stages * room.buckets)));
}

Pass::CodedQueries Pass::encode_queries(const Segment& segment, Index count) {
  CodedQueries coded{device_.allocate(Type::integer, code_words(count, index_.width())),
                     device_.allocate(Type::float32, count * query_terms)};
  const float rounding =
      std::max(segment.rounding, rounding_error(tuning_, index_.type(), index_.width()));
  device_.launch(encoding_.kernel(device_, "encode_queries"), {tuning_.group_size, count},
                 Arguments(queries_, narrow(count_), narrow(index_.width()), index_.metric(),
                           segment.centre, rounding, coded.codes, coded.terms));
  return coded;
}

template <typename... Rest>
Arguments Pass::scan_arguments(const Segment& segment, Index first_row, const CodedQueries& queries,
                               const Rest&... rest) const {
  return Arguments(segment.codes, segment.terms, narrow(segment.rows), narrow(first_row),
                   narrow(ceil_div(index_.width(), chunk_columns)), request_.allowed, queries.codes,
                   queries.terms, buckets_, narrow(room_.buckets), bounds_, room_.slots, rest...);
}

void Pass::bound_every_row() {
  bounds_ = device_.allocate(Type::float32, count_ * room_.slots);
  kernels::Source source = search_source(tuning_.group_size);
  source.define("LANES", tuning_.scan_lanes).include("search_bound.cl");
  Index first_row = 0;
  for (const Segment& segment : index_.segments()) {
    Arguments arguments = scan_arguments(segment, first_row, encode_queries(segment, count_));
    if (tuning_.serial_items) {
      bound_on_cpu(segment, std::move(arguments));
    } else {
      device_.launch(source.kernel(device_, "bound_rows"),
                     {tuning_.group_size, ceil_div(segment.rows, tuning_.group_size), count_, 1,
                      work(tuning_.group_size)},
                     arguments);
    }
    first_row += segment.rows;
  }
  find_cutoff(Stage::bounds);
}

void Pass::list_candidates(Index step, Index most) {
  bounds_ = device_.allocate(Type::float32, count_ * room_.slots);
  list_ = device_.allocate(Type::integer, count_ * room_.slots);
  kernels::Source source = search_source(tuning_.tile_group_size);
  source.define("TENSOR_CORES", static_cast<Index>(tuning_.tensor_cores))
      .define("ROW_BLOCKS", tuning_.tile.rows)
      .define("QUERY_BLOCKS", tuning_.tile.queries)
      .include("search_bound.cl");
  const Index blocks = ceil_div(count_, block_vectors);
  std::vector<CodedQueries> coded;
  for (const Segment& segment : index_.segments()) {
    coded.push_back(encode_queries(segment, blocks * block_vectors));
  }
  const double group_work =
      work(tuning_.tile_group_size * tuning_.tile.rows * tuning_.tile.queries * block_vectors) /
      (tuning_.tensor_cores ? tensor_speedup : 1);
  const auto scan = [&](Index every, const Buffer& list) {
    Index first_row = 0;
    auto queries = coded.begin();
    for (const Segment& segment : index_.segments()) {
      const Index pairs = ceil_div(segment.rows, 2 * every * tuning_.tile.rows * block_vectors);
      const Index items = 2 * pairs * ceil_div(blocks, tuning_.tile.queries) * squad_size;
      device_.launch(
          source.kernel(device_, "bound_tiles"),
          {tuning_.tile_group_size, ceil_div(items, tuning_.tile_group_size), 1, 1, group_work},
          scan_arguments(segment, first_row, *queries++, narrow(count_), narrow(every), tallies_,
                         list));
      first_row += segment.rows;
    }
    find_cutoff(Stage::bounds);
  };
  scan(step, nullptr);
  scan(1, list_);
  if (most >= room_.slots) return;
  device_.launch(selecting_.kernel(device_, "drop_long_lists"), {tuning_.group_size, count_},
                 Arguments(bounds_, room_.slots, narrow(most), tallies_));
}

void Pass::score(Finalists finalists) {
  keys_ = device_.allocate(key_type(index_.type()), count_ * room_.slots);
  if (tuning_.serial_items) {
    score_on_cpu(finalists);
  } else if (!bounds_ && count_ >= tuning_.least_tiled && finalists == Finalists::shortlisted) {
    score_tiles();
  } else {
    score_by_teams(finalists);
  }
}

void Pass::score_tiles() {
  const Index item = index_.type() == Type::float32 ? tuning_.tiled_item : 4;
  const Index tile = tiled_side * item;
  kernels::Source source = scoring_source();
  source.define("ITEM", item).include("search_tiles.cl");
  Index first_row = 0;
  for (const Segment& segment : index_.segments()) {
    const Index tiles = ceil_div(segment.rows, tile) * ceil_div(count_, tile);
    device_.launch(
        source.kernel(device_, "score_tiles"), {tuning_.group_size, tiles, 1, 1, work(tile * tile)},
        Arguments(segment.values, segment.factors, narrow(segment.rows), narrow(first_row),
                  narrow(index_.width()), request_.allowed, queries_, narrow(count_), room_.slots,
                  narrow(strand_count(index_.width())), keys_, buckets_, narrow(room_.buckets)));
    first_row += segment.rows;
  }
}

void Pass::score_by_teams(Finalists finalists) {
  const bool shares_rows = !bounds_ && count_ > 1;
  const Blocking blocking = shares_rows ? tuning_.plain : Blocking{1, 1};
  kernels::Source source = scoring_source();
  source.define("SHUFFLES", static_cast<Index>(tuning_.shuffles))
      .define("ROWS", blocking.rows)
      .define("QUERIES", blocking.queries)
      .define("LANES", shares_rows ? 1 : tuning_.score_lanes)
      .include("search_score.cl");
  const Index blocks = ceil_div(count_, blocking.queries);
  Index first_row = 0;
  for (const Segment& segment : index_.segments()) {
    const Index slots = list_ ? room_.slots : segment.rows;
    const Index share = power_of_two_at_least(ceil_div(slots * blocks, tuning_.busy_groups));
    const Index tile = std::min(std::max(share, shortest_tile), tuning_.group_size);
    const Index turns = groups_per_query(ceil_div(slots, tile), blocks);
    device_.launch(
        source.kernel(device_, "score"),
        {tuning_.group_size, blocks, turns, 1, work(ceil_div(slots, turns) * rows_read_work)},
        Arguments(segment.values, segment.factors, narrow(segment.rows), narrow(first_row),
                  narrow(index_.width()), request_.allowed, queries_, narrow(count_), tallies_,
                  list_, bounds_, room_.slots, narrow(tile),
                  narrow(tuning_.team_size(index_.width())), narrow(strand_count(index_.width())),
                  narrow(turns), keys_, buckets_, narrow(room_.buckets),
                  finalists == Finalists::scored ? finalists_ : nullptr, narrow(room_.finalists)));
    first_row += segment.rows;
  }
}

void Pass::shortlist() {
  find_cutoff(Stage::scores);
  const Index groups = groups_per_query(ceil_div(room_.slots, tuning_.group_size), count_);
  device_.launch(
      selecting_.kernel(device_, "collect"), {tuning_.group_size, count_, groups},
      Arguments(keys_, list_, room_.slots, tallies_, finalists_, narrow(room_.finalists)));
}

Buffer Pass::rank() {
  if (index_.is_edited()) renumber_finalists();
  Buffer answer = new_answer();
  if (count_ * request_.k * request_.k > tuning_.most_ranked_pairs) {
    const Grid grid{tuning_.group_size, count_, ceil_div(room_.finalists, tuning_.group_size), 1,
                    static_cast<double>(tuning_.group_size * room_.finalists)};
    device_.launch(selecting_.kernel(device_, "sort_runs"), grid,
                   Arguments(finalists_, narrow(room_.finalists), tallies_, narrow(request_.k)));
    device_.launch(selecting_.kernel(device_, "merge_runs"), grid,
                   Arguments(finalists_, narrow(room_.finalists), tallies_, narrow(request_.k),
                             count_, index_.metric(), answer));
    return answer;
  }
  const Index groups = groups_per_query(ceil_div(room_.finalists, squad_size), count_);
  device_.launch(selecting_.kernel(device_, "rank"), {tuning_.group_size, count_, groups},
                 Arguments(finalists_, narrow(room_.finalists), tallies_, narrow(request_.k),
                           index_.metric(), answer));
  return answer;
}

Buffer Pass::sort() {
  if (index_.is_edited()) reorder_keys();
  const Buffer order =
      kernels::order(device_, keys_, key_type(index_.type()), index_.rows(), {true, true});
  Buffer answer = new_answer();
  device_.launch(selecting_.kernel(device_, "take_first"),
                 {tuning_.group_size, ceil_div(request_.k, tuning_.group_size)},
                 Arguments(keys_, order, narrow(request_.k), index_.metric(), answer));
  return answer;
}

void Pass::find_cutoff(Stage stage) {
  device_.launch(selecting_.kernel(device_, "find_cutoff"), {tuning_.group_size, count_},
                 Arguments(buckets_, narrow(room_.buckets), stage, narrow(request_.k), tallies_));
}

kernels::Source Pass::scoring_source() const {
  return search_source(tuning_.group_size)
      .define("IS_EUCLIDEAN", static_cast<Index>(index_.metric() == Metric::euclidean))
      .use_type(index_.type());
}

double Pass::work(Index pairs) const {
  return static_cast<double>(pairs) * static_cast<double>(index_.width());
}

Buffer Pass::new_answer() {
  const Index size = count_ * request_.k;
  return device_.pool().take(bytes_of(index_.type(), size) + bytes_of(Type::integer, size));
}

// A few rounds of work-groups even out tiles of unequal cost.
Index Pass::groups_per_query(Index useful, Index queries) const {
  constexpr Index rounds = 4;
  return std::min(useful, ceil_div(rounds * tuning_.busy_groups, queries));
}

}  // namespace clm::search
