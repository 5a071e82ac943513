#pragma once

#include <cstddef>

namespace clm {

// Whether an allocation of this size would succeed now.
bool host_can_give(std::size_t bytes);

// Faulting in a new R vector takes longer than the bus takes to fill it. The hints below shorten
// that on Linux, and do nothing elsewhere.

// Before allocating `bytes`.
void prepare_host_memory(std::size_t bytes);

void ask_for_huge_pages(char* memory, std::size_t bytes);

// All pages in one call, best made while the device is still busy.
void fault_in(char* memory, std::size_t bytes);

}  // namespace clm
