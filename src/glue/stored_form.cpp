#include "glue/stored_form.h"

#include "glue/convert.h"

namespace clm::glue {
namespace {

constexpr int format_version = 1;

// Floats are kept as their bits, in integers: half the size of doubles, in any byte order.
Layout layout_of(Type type) { return type == Type::float32 ? Layout::device : Layout::r; }
SEXPTYPE vector_type(Type type) { return type == Type::float32 ? INTSXP : r_type_of(type); }

}  // namespace

SEXP to_stored_form(const Array& array) {
  const Rcpp::Shield<SEXP> values(new_vector(vector_type(array.type()), array.length()));
  const Uninterrupted whole_file;
  array.download(data_of(values), layout_of(array.type()));
  return Rcpp::List::create(Rcpp::Named("version") = format_version,
                            Rcpp::Named("type") = std::string(name_of(array.type())),
                            Rcpp::Named("shape") = Rcpp::RObject(shape_to_r(array.shape())),
                            Rcpp::Named("values") = static_cast<SEXP>(values));
}

Array from_stored_form(SEXP form) {
  std::string problem = "its values do not match its type and shape";
  try {
    const Rcpp::List fields(form);
    const int version = fields["version"];
    if (version > format_version) {
      fail(ErrorKind::format, "load", "this object was saved in format ", version,
           " by a newer clmatrix, and this one reads up to ", format_version, "; update clmatrix");
    }
    const auto type = from_r<Type>(fields["type"]);
    const auto shape = from_r<Shape>(fields["shape"]);
    SEXP values = fields["values"];
    if (static_cast<SEXPTYPE>(TYPEOF(values)) == vector_type(type) &&
        Rf_xlength(values) == shape.length()) {
      return Array::on_host(read_only_data_of(values), layout_of(type), type, shape);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::format) throw;
    problem = error.what();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    problem = error.what();
  }
  fail(ErrorKind::format, "load", "this saved device object is damaged: ", problem);
}

}  // namespace clm::glue
