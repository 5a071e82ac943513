#include "runtime/transfer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>
#include <vector>

#include "runtime/error.h"
#include "runtime/host_memory.h"
#include "runtime/mapped_buffer.h"
#include "runtime/profile.h"
#include "runtime/queue_observer.h"
#include "runtime/session.h"

namespace clm {
namespace {

// A region cut into pieces that fit a slot, dealt out in turn to several threads.
class Pieces {
 public:
  Pieces(const Device& device, const Region& region, std::size_t parts, Layout layout)
      : region_(region),
        part_length_(region.count / static_cast<Index>(parts)),
        layout_(layout),
        step_(static_cast<Index>(Slot::bytes / size_of(region.type, layout))) {
    const Index most = device.description().tuned("transfer.threads", session().most_threads);
    // Asking reads a file.
    static const Index cores = std::max(1U, std::thread::hardware_concurrency());
    threads_ = std::min({ceil_div(region.count, step_), most, cores});
  }

  struct Piece {
    Index start;
    Index count;
    std::size_t bytes;
    std::size_t device_offset;
  };

  // Calls `visit(memory on the host, offset in the piece, count)` for each part that it meets.
  template <typename Byte, typename Part, typename Visit>
  void each_run(const Piece& piece, const std::vector<Part>& parts, const Visit& visit) const {
    for (Index done = 0; done < piece.count;) {
      const auto [part, place] = std::lldiv(piece.start + done, part_length_);
      const Index count = std::min<Index>(piece.count - done, part_length_ - place);
      visit(static_cast<Byte*>(parts[part]) + bytes_of(region_.type, place, layout_),
            bytes_of(region_.type, done), count);
      done += count;
    }
  }

  [[nodiscard]] Index threads() const { return threads_; }

  [[nodiscard]] std::vector<Piece> of_thread(Index thread) const {
    std::vector<Piece> pieces;
    for (Index start = thread * step_; start < region_.count; start += threads_ * step_) {
      const Index count = std::min(step_, region_.count - start);
      pieces.push_back({start, count, bytes_of(region_.type, count),
                        bytes_of(region_.type, region_.first + start)});
    }
    return pieces;
  }

  template <typename Work>
  void in_parallel(const Work& work) const {
    std::vector<std::future<void>> others;
    for (Index thread = 1; thread < threads_; ++thread) {
      // Deferred work is done by get(), if the host has no thread to spare.
      others.push_back(std::async(std::launch::async | std::launch::deferred,
                                  [&work, thread] { work(thread); }));
    }
    work(0);
    for (std::future<void>& other : others) other.get();
  }

 private:
  const Region& region_;
  Index part_length_;
  Layout layout_;
  Index step_;
  Index threads_;
};

// Where host and device share memory, the buffer itself is mapped and nothing is staged.
template <typename Copy>
void through_mapping(Device& device, const Region& region, const Pieces& pieces, cl_map_flags flags,
                     const Copy& copy) {
  const std::size_t start = bytes_of(region.type, region.first);
  const MappedBuffer mapped(device, region.buffer, flags,
                            {start, bytes_of(region.type, region.count)});
  pieces.in_parallel([&](Index thread) {
    for (const Pieces::Piece& piece : pieces.of_thread(thread)) {
      copy(mapped.data() + (piece.device_offset - start), piece);
    }
  });
}

// Elsewhere each thread calls `copy(its channel, its pieces)`.
template <typename Copy>
void through_staging(Device& device, const Region& region, const Pieces& pieces, const Copy& copy) {
  device.pool().retry_allocation(region.buffer->bytes, "transfer", [&] {
    try {
      std::deque<Channel>& channels = device.channels(pieces.threads());
      pieces.in_parallel([&](Index thread) { copy(channels[thread], pieces.of_thread(thread)); });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory) throw;
      return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    return CL_SUCCESS;
  });
}

}  // namespace

void upload(Device& device, const Region& to, const std::vector<const void*>& parts,
            Layout layout) {
  if (to.count == 0) return;
  QueueObserver::tell_of_other_work();
  const Timed timed(Stage::uploading, "", bytes_of(to.type, to.count));
  const Pieces pieces(device, to, parts.size(), layout);
  const auto fill = [&](void* target, const Pieces::Piece& piece) {
    pieces.each_run<const char>(piece, parts, [&](const char* host, std::size_t at, Index count) {
      encode(to.type, layout, host, static_cast<char*>(target) + at, count);
    });
  };
  if (device.description().unified_memory) {
    through_mapping(device, to, pieces, CL_MAP_WRITE_INVALIDATE_REGION, fill);
  } else {
    const bool must_confirm = device.log().is_needed();
    through_staging(device, to, pieces, [&](Channel& channel, const auto& mine) {
      for (const Pieces::Piece& piece : mine) {
        Slot& slot = channel.next();
        fill(slot.await(), piece);
        slot.write_to(to.buffer->memory, piece.device_offset, piece.bytes);
      }
      if (must_confirm) channel.await();
    });
  }
  if (Profile::active != nullptr) device.wait();
  ++session().counters.uploads;
  session().counters.upload_bytes += bytes_of(to.type, to.count);
}

void download(Device& device, const Region& from, const std::vector<void*>& parts, Layout layout) {
  if (from.count == 0) return;
  QueueObserver::tell_of_other_work();
  const Timed timed(Stage::downloading, "", bytes_of(from.type, from.count));
  const Pieces pieces(device, from, parts.size(), layout);
  const auto drain = [&](const void* source, const Pieces::Piece& piece) {
    pieces.each_run<char>(piece, parts, [&](char* host, std::size_t at, Index count) {
      decode(from.type, layout, static_cast<const char*>(source) + at, host, count);
    });
  };
  const auto prepare = [&](const Pieces::Piece& piece) {
    pieces.each_run<char>(piece, parts, [&](char* host, std::size_t /*at*/, Index count) {
      fault_in(host, bytes_of(from.type, count, layout));
      // A lone piece has to wait for the device, which is time to bring its target into cache.
      if (piece.count == from.count) std::memset(host, 0, bytes_of(from.type, count, layout));
    });
  };
  for (void* part : parts) {
    ask_for_huge_pages(static_cast<char*>(part),
                       bytes_of(from.type, from.count, layout) / parts.size());
  }
  device.request_status();
  if (device.description().unified_memory) {
    through_mapping(device, from, pieces, CL_MAP_READ, drain);
  } else {
    through_staging(device, from, pieces, [&](Channel& channel, const auto& mine) {
      const auto request = [&](const Pieces::Piece& piece) {
        Slot& slot = channel.next();
        slot.read_from(from.buffer->memory, piece.device_offset, piece.bytes);
        return &slot;
      };
      Slot* arriving = request(mine.front());
      for (std::size_t i = 0; i < mine.size(); ++i) {
        Slot* current = arriving;
        if (i + 1 < mine.size()) arriving = request(mine[i + 1]);
        prepare(mine[i]);
        drain(current->await(), mine[i]);
      }
    });
    device.log().check_all();
    device.log().require_intact(from.buffer);
  }
  device.report_status();
  ++session().counters.downloads;
  session().counters.download_bytes += bytes_of(from.type, from.count);
}

}  // namespace clm
