#pragma once

#include <vector>

#include "fourier/complex.h"
#include "glue/convert.h"

// R vectors whose elements are on a device: an ALTREP class for each of R's types of number.
// R code that asks for the elements gets a download, which is kept with the vector.
namespace clm::glue {

// What a device vector and its copies share. The vector's attributes say its shape.
struct Resident {
  std::vector<Array> pieces;  // Blocks of rows: one, unless it is split.
  bool is_split = false;
  bool saves_stored_form = false;  // In place of R's doubles, which are twice a float's size.
  std::optional<Array> imaginary = std::nullopt;  // If it is complex, and its one piece real.

  static Resident of(const fourier::Complex& z) { return {{z.real}, false, false, z.imaginary}; }
  [[nodiscard]] fourier::Complex parts() const { return {pieces.front(), imaginary.value()}; }
  // With the same change to the one piece, or to both parts.
  template <typename Change>
  [[nodiscard]] Resident each(const Change& change) const {
    return imaginary ? of(parts().each(change)) : Resident{{change(pieces.front())}};
  }
  [[nodiscard]] std::vector<Array> arrays() const {
    return imaginary ? std::vector{pieces.front(), *imaginary} : pieces;
  }

  [[nodiscard]] Shape shape() const {
    Shape whole = pieces.front().shape();
    for (std::size_t i = 1; i < pieces.size(); ++i) whole.rows += pieces[i].rows();
    return whole;
  }
};

void register_device_vectors(DllInfo* library);

// These two have no attributes, and download nothing.
SEXP new_device_vector(Resident resident);
SEXP sharing_elements(SEXP device_vector);

// Null if the elements are in R's memory: `value` is ordinary, or C code has written to it.
const Resident* any_resident_in(SEXP value);
// Null for a complex vector too, so that code which knows only real ones cannot misread it.
const Resident* resident_in(SEXP value);

// A new ordinary vector with the elements of a device vector, and no attributes.
SEXP downloaded(SEXP device_vector);

// For reading one element: the elements in R's memory, if they are there or have been read one at a
// time so often that a download is cheaper. Otherwise null.
const void* elements_if_read_often(SEXP value);

// A new ordinary vector with no attributes. Of a device vector, this is a fallback.
SEXP copy_of_elements(SEXP vector);

// Whether the one function of R's is running that writes to a variable between calls back to R.
bool is_within_writer();

// Changes when the elements of an ordinary vector do. Every `stride`th element is read.
std::size_t fingerprint(SEXP vector, R_xlen_t stride = 1);

}  // namespace clm::glue
