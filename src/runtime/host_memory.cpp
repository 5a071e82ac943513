#include "runtime/host_memory.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstdint>
#include <memory>
#include <thread>

namespace clm {

#if defined(MADV_HUGEPAGE) && defined(MADV_POPULATE_WRITE)

namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t two_huge_pages = std::size_t{4} << 20;

void advise_whole_pages(char* memory, std::size_t bytes, int advice) {
  const std::size_t skipped = page - reinterpret_cast<std::uintptr_t>(memory) % page;
  madvise(memory + skipped, (bytes - skipped) / page * page, advice);
}

// Changes no contents, so the memory may be in other use meanwhile. A step locks the address space.
void fault_in_by_steps(char* memory, std::size_t bytes) {
  constexpr std::size_t step = two_huge_pages / 2;
  for (std::size_t done = 0; done + step <= bytes; done += step) fault_in(memory + done, step);
}

}  // namespace

// A vector smaller than a huge page gets one only if the heap around it has asked. So a larger
// stretch is allocated, advised, faulted in on another core and freed, and malloc() cuts the next
// vectors from that.
void prepare_host_memory(std::size_t bytes) {
  constexpr std::size_t stretch = std::size_t{24} << 20;
  static std::size_t left = 0;
  if (bytes < 8 * page || bytes >= two_huge_pages) return;
  // Twice, since glibc takes a block from the heap only after it has freed one of that size.
  for (int time = 0; time < 2 && left < bytes; ++time) {
    const std::unique_ptr<char[]> memory(new char[stretch]);
    ask_for_huge_pages(memory.get(), stretch);
    if (time == 1) std::thread(fault_in_by_steps, memory.get(), stretch).detach();
  }
  left = (left < bytes ? stretch : left) - bytes;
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
