#include "glue/download.h"

#include <algorithm>
#include <cstring>

#include "graph/on_demand.h"
#include "graph/recording.h"
#include "runtime/profile.h"

namespace clm::glue {
namespace {

Index length_of(const std::vector<Array>& pieces) {
  Index length = 0;
  for (const Array& piece : pieces) length += piece.length();
  return length;
}

bool is_on_device(const Array& array) {
  return array.length() > 0 && array.host_bytes() == nullptr;
}

void start_all(const std::vector<Array>& pieces) {
  for (const Array& piece : pieces) {
    if (is_on_device(piece) && piece.node()->as<OnDemand>() == nullptr) piece.start();
  }
}

// Each column of a piece goes to its own place among the rows of the whole.
void download_rows(const std::vector<Array>& pieces, char* whole) {
  const auto bytes = [&](Index count) { return bytes_of(pieces.front().type(), count, Layout::r); };
  const Index columns = pieces.front().columns();
  const std::size_t column_bytes = bytes(length_of(pieces) / std::max<Index>(columns, 1));
  for (const Array& piece : pieces) {
    const std::size_t own_bytes = bytes(piece.rows());
    if (pieces.size() == 1 || columns == 1) {
      piece.download(whole);
    } else {
      std::vector<char> block(bytes(piece.length()));
      piece.download(block.data());
      for (Index column = 0; column < columns; ++column) {
        std::memcpy(whole + column * column_bytes, block.data() + column * own_bytes, own_bytes);
      }
    }
    whole += own_bytes;
  }
}

// Gives all the time of a download to one named part of the profile.
SEXP named_download(const Resident& resident, const std::string& name, std::size_t bytes) {
  if (resident.imaginary) resident.parts().compute();
  start_all(resident.arrays());
  const Timed timed(Stage::downloading, name.c_str(), bytes);
  const auto resume = [](Profile* paused) { Profile::active = paused; };
  const std::unique_ptr<Profile, decltype(resume)> pause(std::exchange(Profile::active, nullptr),
                                                         resume);
  return download_whole(resident);
}

}  // namespace

SEXP download(const std::vector<Array>& pieces) {
  refuse_traced("download", pieces);
  start_all(pieces);  // R allocates meanwhile.
  const Rcpp::Shield<SEXP> values(new_vector(r_type_of(pieces.front().type()), length_of(pieces)));
  download_rows(pieces, static_cast<char*>(data_of(values)));
  return values;
}

SEXP download_whole(const Resident& resident) {
  if (!resident.imaginary) return download(resident.pieces);
  const fourier::Complex z = resident.parts();
  refuse_traced("download", resident.arrays());
  z.compute();
  const Rcpp::Shield<SEXP> values(new_vector(CPLXSXP, z.real.length()));
  Rcomplex* numbers = COMPLEX(values);
  std::vector<double> part(z.real.length());
  z.real.download(part.data());
  for (std::size_t i = 0; i < part.size(); ++i) numbers[i].r = part[i];
  z.imaginary.download(part.data());
  for (std::size_t i = 0; i < part.size(); ++i) numbers[i].i = part[i];
  return values;
}

double first_number(SEXP value) {
  if (any_resident_in(value) != nullptr) read_only_data_of(value);
  return Rf_asReal(value);
}

Purpose purpose_of_download() {
  SEXP is_saving = guarded([]() -> SEXP { return r_function("is_saving")(); }, Warnings::deferred);
  return Rf_asLogical(is_saving) != 0 ? Purpose::saving : Purpose::fallback;
}

void download_for(Purpose purpose, const Resident& resident,
                  const std::function<void(SEXP)>& keep) {
  if (purpose == Purpose::saving) {
    const Uninterrupted whole_file;
    keep(download_whole(resident));
    return;
  }
  const auto name = Rcpp::as<std::string>(r_function("fallback_cause")());
  const std::vector<Array> pieces = resident.arrays();
  refuse_traced(name, pieces);
  // A recorded number stands for an ordinary one, so to read it is no fallback.
  const bool is_number =
      pieces.front().shape() == Shape() && std::any_of(pieces.begin(), pieces.end(), is_recorded);
  if (is_number || !is_on_device(pieces.front())) {
    keep(download_whole(resident));
    return;
  }
  const std::size_t bytes = bytes_of(pieces.front().type(), length_of(pieces));
  r_function("permit_fallback")(name, static_cast<double>(bytes));
  keep(named_download(resident, name, bytes));
  r_function("report_fallback")(name, static_cast<double>(bytes));
}

}  // namespace clm::glue
