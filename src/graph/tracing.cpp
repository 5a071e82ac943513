#include "graph/tracing.h"

#include "runtime/error.h"

namespace clm {

void refuse_traced(std::string_view operation, const std::vector<Array>& arrays) {
  for (const Array& array : arrays) {
    if (!is_traced(array)) continue;
    fail(ErrorKind::unsupported, operation, "this would lose the derivative of ", array.shape(),
         " that depends on the parameters; ?gpuGrad lists what can be differentiated, and what to ",
         "write in place of a download");
  }
}

}  // namespace clm
