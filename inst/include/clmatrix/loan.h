/* What clmatrix and another package pass each other when an array is lent. C++ code wants
 * <clmatrix/viennacl.h>, which is built on this. The names carry a version, which changes if the
 * structure does. Include OpenCL's header first, and call from R's thread only. */
#ifndef CLMATRIX_LOAN_H
#define CLMATRIX_LOAN_H

#include <Rinternals.h>
#include <stdint.h>

typedef enum { CLMATRIX_INTEGER = 1, CLMATRIX_FLOAT = 2, CLMATRIX_DOUBLE = 3 } clmatrix_type;

/* The elements lie in `buffer` by columns, with no padding. Work on them goes on `queue`, which is
 * in order, so neither side waits for the other. A vector has one column. */
typedef struct {
  cl_context context;
  cl_device_id device;
  cl_command_queue queue;
  cl_mem buffer;
  int64_t rows;
  int64_t columns;
  void* token;
  void (*release)(void* token); /* Call it once, after queuing the last use of the buffer. */
} clmatrix_loan_v1;

/* Lends a device object for reading. It is converted if it has another type. Raises an R error for
 * one that is empty, split or being differentiated, and for any other object. */
#define CLMATRIX_BORROW_NAME "borrow_v1"
typedef void clmatrix_borrow_function(SEXP object, clmatrix_type type, clmatrix_loan_v1* loan);

/* Gives a new device object of zeros on the device of `beside`, and lends it for writing until R
 * code first sees it. `rank` is 1 for a vector and 2 for a matrix. */
#define CLMATRIX_CREATE_NAME "create_v1"
typedef SEXP clmatrix_create_function(const clmatrix_loan_v1* beside, clmatrix_type type, int rank,
                                      int64_t rows, int64_t columns, clmatrix_loan_v1* loan);

#endif
