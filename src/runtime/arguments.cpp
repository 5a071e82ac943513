#include "runtime/arguments.h"

#include <algorithm>
#include <cstring>

namespace clm {

void Arguments::add_real(Type type, double value) {
  std::uint64_t encoded = 0;
  encode(type, Layout::r, &value, &encoded, 1);
  add_bytes(&encoded, size_of(type));
}

void Arguments::add_bytes(const void* value, std::size_t size) {
  bytes_.append(static_cast<const char*>(value), size);
  sizes_.push_back({size, false});
}

void Arguments::bind_to(cl_kernel kernel) const {
  const char* value = bytes_.data();
  for (cl_uint position = 0; position < sizes_.size(); ++position) {
    const auto [size, is_local] = sizes_[position];
    check(clSetKernelArg(kernel, position, size, is_local ? nullptr : value), "clSetKernelArg");
    if (!is_local) value += size;
  }
}

void Arguments::replace_buffer(std::size_t which, Buffer buffer) {
  BufferArgument& argument = buffers_[which];
  if (buffer) std::memcpy(&bytes_[argument.offset], &buffer->memory, sizeof(cl_mem));
  argument.buffer = std::move(buffer);
}

std::size_t Arguments::buffer_bytes() const {
  std::size_t largest = 0;
  for (const BufferArgument& each : buffers_) largest = std::max(largest, each.buffer->bytes);
  return largest;
}

}  // namespace clm
