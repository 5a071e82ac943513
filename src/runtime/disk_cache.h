#pragma once

#include <optional>
#include <string>

// Compiled programs kept between R sessions. A cache that is damaged, read-only or shared with
// other processes costs a compile at worst.
namespace clm::disk_cache {

std::optional<std::string> load(const std::string& folder, const std::string& key);
void store(const std::string& folder, const std::string& key, const std::string& binary);

}  // namespace clm::disk_cache
