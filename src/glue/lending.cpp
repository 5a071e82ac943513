#include "glue/lending.h"

#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/tracing.h"

// After OpenCL's header.
#include <clmatrix/loan.h>

namespace clm::glue {
namespace {

// While the buffer is held here, nothing is assigned into it in place.
struct Token {
  Device* device;
  Buffer buffer;
};

Type type_of(clmatrix_type type) {
  if (type == CLMATRIX_INTEGER) return Type::integer;
  return type == CLMATRIX_FLOAT ? Type::float32 : Type::float64;
}

void require_lendable(const Shape& shape) {
  if (shape.length() == 0 || shape.length() > std::numeric_limits<cl_uint>::max()) {
    fail(ErrorKind::shape, "borrow", "ViennaCL takes 1 to 2^32 - 1 elements, not ", shape);
  }
}

clmatrix_loan_v1 loan_of(const Array& array) {
  Device& device = array.device();
  const Buffer buffer = array.buffer();
  return {device.context().handle,
          device.description().handle,
          device.queue(),
          buffer->memory,
          array.rows(),
          array.columns(),
          new Token{&device, buffer},
          [](void* token) { delete static_cast<Token*>(token); }};
}

void borrow(SEXP object, clmatrix_type type, clmatrix_loan_v1* loan) {
  guarded(
      [&] {
        if (!is_device_object(object)) {
          fail(ErrorKind::type, "borrow", "this needs a gpuMatrix or a gpuVector");
        }
        const auto array = from_r<Array>(object);
        refuse_traced("borrow", {array});
        require_lendable(array.shape());
        *loan = loan_of(cast(array, type_of(type)));
        return R_NilValue;
      },
      Warnings::deferred);
}

SEXP create(const clmatrix_loan_v1* beside, clmatrix_type type, int rank, int64_t rows,
            int64_t columns, clmatrix_loan_v1* loan) {
  return guarded(
      [&] {
        Device& device = *static_cast<Token*>(beside->token)->device;
        const Shape shape = rank == 2 ? Shape::matrix(rows, columns) : Shape::vector(rows);
        require_lendable(shape);
        device.require_type(type_of(type), "create");
        // ViennaCL's products keep a NaN that was in their result's place.
        const Buffer zeros = Array::constant(0, type_of(type), shape, &device).buffer();
        const Array array = Array::stored(device, zeros, type_of(type), shape);
        SEXP object = to_r(array);
        *loan = loan_of(array);
        return object;
      },
      Warnings::deferred);
}

}  // namespace

void register_lending() {
  register_callable<clmatrix_borrow_function>(CLMATRIX_BORROW_NAME, borrow);
  register_callable<clmatrix_create_function>(CLMATRIX_CREATE_NAME, create);
}

}  // namespace clm::glue
