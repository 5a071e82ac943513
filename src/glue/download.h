#pragma once

#include <functional>
#include <vector>

#include "glue/device_vector.h"

// Elements of arrays as R vectors, and the account of downloads that the user did not ask for.
namespace clm::glue {

// The blocks of rows as one ordinary vector, with no attributes.
SEXP download(const std::vector<Array>& pieces);
// The same of one that may be complex.
SEXP download_whole(const Resident& resident);

// Rf_asReal(), for a value that R code has returned. That may be a device vector with no class,
// whose download can raise a condition, which must unwind C++ frames as an exception.
double first_number(SEXP value);

enum class Purpose { fallback, saving };

// Why the R code that is running asks for elements. It may jump, so call it outside guarded().
Purpose purpose_of_download();

// Downloads and gives the vector to `keep`. A fallback is counted, and may be refused or reported.
void download_for(Purpose purpose, const Resident& resident, const std::function<void(SEXP)>& keep);

}  // namespace clm::glue
