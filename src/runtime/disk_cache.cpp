#include "runtime/disk_cache.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <tuple>
#include <vector>

#include "runtime/error.h"

namespace clm::disk_cache {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t size_limit = std::uintmax_t{128} << 20;
constexpr int stores_between_prunes = 64;
constexpr const char* extension = ".clmatrix";

std::string digest(const std::string& bytes) {
  return text(std::hex, std::hash<std::string>{}(bytes));
}

fs::path path_of(const std::string& folder, const std::string& key) {
  return fs::u8path(folder) / (digest(key) + extension);
}

// Removes the files used longest ago until the rest are within the limit.
void prune(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() != extension) continue;
    files.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  }
  std::sort(files.rbegin(), files.rend());
  std::uintmax_t total = 0;
  for (const auto& [time, size, path] : files) {
    total += size;
    if (total > size_limit) fs::remove(path);
  }
}

}  // namespace

// A file is one line with the digest of the rest, then the whole key, then the binary.
std::optional<std::string> load(const std::string& folder, const std::string& key) {
  const fs::path path = path_of(folder, key);
  std::ifstream file(path, std::ios::binary);
  std::string checksum;
  if (!std::getline(file, checksum)) return std::nullopt;
  const std::string contents = text(file.rdbuf());
  if (checksum != digest(contents) || contents.compare(0, key.size(), key) != 0) {
    return std::nullopt;
  }
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return contents.substr(key.size());
}

void store(const std::string& folder, const std::string& key, const std::string& binary) {
  static int stores = 0;
  const fs::path path = path_of(folder, key);
  const fs::path draft = path_of(folder, text(key, std::random_device{}()));
  const std::string contents = key + binary;
  try {
    fs::create_directories(path.parent_path());
    std::ofstream(draft, std::ios::binary) << digest(contents) << '\n' << contents;
    fs::rename(draft, path);
    if (stores++ % stores_between_prunes == 0) prune(path.parent_path());
  } catch (const fs::filesystem_error&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
  }
}

}  // namespace clm::disk_cache
