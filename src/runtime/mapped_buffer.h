#pragma once

#include "runtime/device.h"

namespace clm {

// Part of a buffer, for the host to use while this object lives. Making one waits for the device.
class MappedBuffer {
 public:
  MappedBuffer(Device& device, Buffer buffer, cl_map_flags flags, cl_buffer_region region);

  [[nodiscard]] char* data() const { return data_.get(); }

 private:
  struct Unmap {
    Device& device;
    Buffer buffer;
    bool is_written;
    void operator()(char* data) const;
  };

  std::unique_ptr<char, Unmap> data_;
};

}  // namespace clm
