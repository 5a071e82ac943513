// Device objects as ViennaCL matrices and vectors, without a copy. ?"gpu-linking" has an example.
#ifndef CLMATRIX_VIENNACL_H
#define CLMATRIX_VIENNACL_H

#ifndef VIENNACL_WITH_OPENCL
#define VIENNACL_WITH_OPENCL
#endif
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif

#include <Rcpp.h>

#include <map>
#include <type_traits>
#include <viennacl/matrix.hpp>
#include <viennacl/vector.hpp>

#include "loan.h"

namespace clmatrix {
inline namespace v1 {

// Keeps an array's buffer as it is, and where it is, for as long as it lives.
class Loan {
 public:
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { loan_.release(loan_.token); }

  // The R object, to return as a result.
  SEXP object() const { return object_; }
  const clmatrix_loan_v1& handles() const { return loan_; }

  // For ViennaCL objects of your own, on the same device and queue.
  viennacl::context context() const {
    // Never destroyed, since ViennaCL remembers each context for which it has built kernels.
    static std::map<cl_context, viennacl::ocl::context*> known;
    viennacl::ocl::context*& context = known[loan_.context];
    if (context == nullptr) {
      context = new viennacl::ocl::context();
      context->init(loan_.context);
      context->add_queue(loan_.device, loan_.queue);
    }
    return viennacl::context(*context);
  }

 protected:
  Loan(SEXP object, clmatrix_type type) : object_(object) {
    Rcpp::unwindProtect([&] {
      callable<clmatrix_borrow_function>(CLMATRIX_BORROW_NAME)(object, type, &loan_);
      return R_NilValue;
    });
  }

  Loan(const Loan& beside, clmatrix_type type, int rank, int64_t rows, int64_t columns) {
    object_ = Rcpp::unwindProtect([&] {
      return callable<clmatrix_create_function>(CLMATRIX_CREATE_NAME)(&beside.loan_, type, rank,
                                                                      rows, columns, &loan_);
    });
  }

  template <typename Element>
  static constexpr clmatrix_type type_of() {
    static_assert(std::is_same<Element, double>::value || std::is_same<Element, float>::value ||
                      std::is_same<Element, int>::value,
                  "device objects are lent as double, float or int");
    return std::is_same<Element, double>::value  ? CLMATRIX_DOUBLE
           : std::is_same<Element, float>::value ? CLMATRIX_FLOAT
                                                 : CLMATRIX_INTEGER;
  }

 private:
  template <typename Function>
  static Function* callable(const char* name) {
    return reinterpret_cast<Function*>(
        reinterpret_cast<void (*)()>(R_GetCCallable("clmatrix", name)));
  }

  Rcpp::RObject object_;
  clmatrix_loan_v1 loan_{};
};

// Other R objects may share the buffer of a borrowed array, so declare that one const. Give
// ViennaCL its base(): its templates know their own classes only.
template <typename Element>
class Matrix : public Loan, public viennacl::matrix_base<Element> {
 public:
  explicit Matrix(SEXP object)
      : Loan(object, type_of<Element>()),
        Base(handles().buffer, context(), handles().rows, 0, 1, handles().rows, handles().columns,
             0, 1, handles().columns, false) {}

  // A new matrix of zeros, to be written to.
  Matrix(const Loan& beside, int64_t rows, int64_t columns)
      : Loan(beside, type_of<Element>(), 2, rows, columns),
        Base(handles().buffer, context(), rows, 0, 1, rows, columns, 0, 1, columns, false) {}

  viennacl::matrix_base<Element>& base() { return *this; }
  const viennacl::matrix_base<Element>& base() const { return *this; }

 private:
  using Base = viennacl::matrix_base<Element>;
};

// The same for a vector, or for all the elements of a matrix.
template <typename Element>
class Vector : public Loan, public viennacl::vector_base<Element> {
 public:
  explicit Vector(SEXP object)
      : Loan(object, type_of<Element>()),
        Base(handles().buffer, handles().rows * handles().columns, 0, 1, context()) {}

  Vector(const Loan& beside, int64_t length)
      : Loan(beside, type_of<Element>(), 1, length, 1),
        Base(handles().buffer, length, 0, 1, context()) {}

  viennacl::vector_base<Element>& base() { return *this; }
  const viennacl::vector_base<Element>& base() const { return *this; }

 private:
  using Base = viennacl::vector_base<Element>;
};

}  // namespace v1
}  // namespace clmatrix

#endif
