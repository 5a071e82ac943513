#pragma once

#include "search/pass.h"
#include "search/search.h"

// How a request is answered, and in passes of what size.
namespace clm::search {

enum class Method {
  listing,  // A batch scans the codes together, and keeps only a list of rows for each query.
  ranking,  // Each query has a slot for every row.
  sorting   // The same, for one query with any k and any number of ties.
};

Request request_for(const Job& job);

bool can_scan_codes(const Request& request);
bool is_worth_bounding(const Request& request, Index queries);
Method first_method(const Request& request);

Room room_for(const Request& request, Method method);
Index queries_per_pass(const Request& request, Method method, const Room& room);

// For Pass::list_candidates().
Index sample_step(const Request& request, const Room& room);
Index longest_useful_list(const Request& request);

}  // namespace clm::search
