#include "runtime/host_memory.h"

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstdint>
#include <cstdlib>
#include <future>
#include <memory>
#include <new>
#include <tuple>

namespace clm {

bool host_can_give(std::size_t bytes) {
  void* volatile memory = std::malloc(bytes);  // Volatile, or the compiler would assume success.
  const bool is_given = memory != nullptr;
  std::free(memory);
  return is_given;
}

#if defined(MADV_HUGEPAGE) && defined(MADV_POPULATE_WRITE)

namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t two_huge_pages = std::size_t{4} << 20;

void advise_whole_pages(char* memory, std::size_t bytes, int advice) {
  const std::size_t skipped = page - reinterpret_cast<std::uintptr_t>(memory) % page;
  madvise(memory + skipped, (bytes - skipped) / page * page, advice);
}

// Part of the heap that has asked for huge pages.
class Stretch {
 public:
  static constexpr std::size_t bytes = std::size_t{24} << 20;

  Stretch() : memory_(new (std::nothrow) char[bytes]) {
    if (memory_) ask_for_huge_pages(memory_.get(), bytes);
  }

  // On another core, and in steps, since each locks the address space.
  void start_faulting_in() {
    if (!memory_) return;
    faulting_ = std::async(std::launch::async | std::launch::deferred, [memory = memory_.get()] {
      constexpr std::size_t step = two_huge_pages / 2;
      for (std::size_t done = 0; done < bytes; done += step) fault_in(memory + done, step);
    });
  }

 private:
  std::unique_ptr<char[]> memory_;
  std::future<void> faulting_;  // Destroyed first, which waits for the thread.
};

// Keeps the next stretch, so that only memory that is ours is ever touched.
class Reserve {
 public:
  Reserve() {
    // glibc takes a block from the heap only after it has freed one of that size.
    std::make_unique<Stretch>().reset();
    next_ = std::make_unique<Stretch>();
  }
  Reserve(const Reserve&) = delete;
  Reserve& operator=(const Reserve&) = delete;
  ~Reserve() {
    if (is_inherited()) std::ignore = next_.release();
  }

  // Frees the stretch that is ready, and starts on another.
  void turn_over() {
    if (is_inherited()) return;
    next_ = std::make_unique<Stretch>();
    next_->start_faulting_in();
  }

 private:
  // A forked child has no thread to wait for.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

  pid_t process_ = getpid();
  std::unique_ptr<Stretch> next_;
};

}  // namespace

// A vector smaller than a huge page gets one only if the heap around it has asked. So a larger
// stretch is allocated, advised, faulted in and then freed, and malloc() cuts the next vectors from
// that.
void prepare_host_memory(std::size_t bytes) {
  static std::size_t left = 0;
  if (bytes < 8 * page || bytes >= two_huge_pages) return;
  if (left < bytes) {
    static Reserve reserve;
    reserve.turn_over();
    left = Stretch::bytes;
  }
  left -= bytes;
}

void ask_for_huge_pages(char* memory, std::size_t bytes) {
  if (bytes >= two_huge_pages) advise_whole_pages(memory, bytes, MADV_HUGEPAGE);
}

void fault_in(char* memory, std::size_t bytes) {
  if (bytes >= 32 * page) advise_whole_pages(memory, bytes, MADV_POPULATE_WRITE);
}

#else

void prepare_host_memory(std::size_t /*bytes*/) {}
void ask_for_huge_pages(char* /*memory*/, std::size_t /*bytes*/) {}
void fault_in(char* /*memory*/, std::size_t /*bytes*/) {}

#endif

}  // namespace clm
