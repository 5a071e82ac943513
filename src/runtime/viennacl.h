#pragma once

#include <cstddef>
#include <memory>

#include "runtime/description.h"

// ViennaCL's headers are slow to compile, so only two .cpp files include them.
namespace viennacl::ocl {
class context;
}
namespace viennacl::backend {
class mem_handle;
}

namespace clm {

struct Context {
  viennacl::ocl::context* viennacl;
  cl_context handle;
  cl_command_queue queue;
};

// A context with one in-order queue. It is never destroyed: ViennaCL's static flags remember it.
Context open_context(const Description& description);

// Device memory owned by a ViennaCL handle, so that ViennaCL can view any array without a copy.
struct Allocation {
  std::shared_ptr<viennacl::backend::mem_handle> owner;
  cl_mem memory = nullptr;
  std::size_t bytes = 0;
  mutable bool is_lost = false;  // A command that was to write it has failed.
};

// `memory` is null if the driver has none left.
Allocation allocate(const Context& context, std::size_t bytes, cl_mem_flags flags);

// The driver keeps `whole` for as long as any part of it lives.
Allocation part_of(const Context& context, const Allocation& whole, cl_buffer_region region);

}  // namespace clm
