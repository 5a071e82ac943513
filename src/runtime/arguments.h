#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "runtime/pool.h"

namespace clm {

// A kernel's arguments, in order: buffers (null for a null pointer) and plain values.
class Arguments {
 public:
  template <typename... Values>
  explicit Arguments(const Values&... values) {
    (add(values), ...);
  }

  void add(const Buffer& buffer) {
    if (buffer) buffers_.push_back({static_cast<cl_uint>(sizes_.size()), bytes_.size(), buffer});
    add(buffer ? buffer->memory : nullptr);
  }

  template <typename Value>
  void add(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value> && !std::is_same_v<Value, bool>);
    add_bytes(&value, sizeof(Value));  // NOLINT(bugprone-sizeof-expression): cl_mem is a pointer.
  }

  // A value of the kernel's `real` type.
  void add_real(Type type, double value);
  void add_bytes(const void* value, std::size_t size);
  void add_local_memory(std::size_t size) { sizes_.push_back({size, true}); }
  void bind_to(cl_kernel kernel) const;

  struct BufferArgument {
    cl_uint position;
    std::size_t offset;  // Of its handle, among the bytes of all arguments.
    Buffer buffer;
  };
  [[nodiscard]] const std::vector<BufferArgument>& buffers() const { return buffers_; }
  // Replaces one of those. If by null, it must be replaced again before a launch.
  void replace_buffer(std::size_t which, Buffer buffer);
  // Of the largest buffer.
  [[nodiscard]] std::size_t buffer_bytes() const;

 private:
  struct Size {
    std::size_t bytes;
    bool is_local;
  };

  std::string bytes_;
  std::vector<Size> sizes_;
  std::vector<BufferArgument> buffers_;  // Kept from the pool until the launch is queued.
};

}  // namespace clm
