#pragma once

#include "search/search.h"

namespace clm::search {

// As find_best(), for an index whose values are on the host.
void find_best_from_host(const Job& job);

}  // namespace clm::search
