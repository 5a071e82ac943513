// A length is a product of a few factors, each of which fits local memory, and is one pass over the
// data in Stockham's order, so that none is spent on sorting. A length with a prime factor above 13
// is a convolution at a longer one, by Bluestein's identity. No table outlasts a launch.
#include "fourier/passes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/expression.h"
#include "kernels/source.h"
#include "kernels/tuning.h"

namespace clm::fourier {
namespace {

using kernels::Divisor;

constexpr std::array<Index, 6> primes{13, 11, 7, 5, 3, 2};
// More local memory than this would leave a GPU's unit too few groups to hide their waits.
constexpr std::size_t most_local_bytes = 46 << 10;
// Lines that lie side by side are taken together, at least this many bytes of them.
constexpr Index least_run_bytes = 32;
constexpr double operations_per_element = 200;

// The factors that the kernel has butterflies for, largest first. Empty if there is another.
std::vector<Index> prime_factors(Index length) {
  std::vector<Index> factors;
  for (const Index prime : primes) {
    for (; length % prime == 0; length /= prime) factors.push_back(prime);
  }
  return length == 1 ? factors : std::vector<Index>();
}

// As few as there can be of at most `longest`, and about equal.
std::vector<Index> pass_lengths(Index length, Index longest) {
  for (std::size_t count = 1;; ++count) {
    std::vector<Index> lengths(count, 1);
    for (const Index prime : prime_factors(length)) {
      *std::min_element(lengths.begin(), lengths.end()) *= prime;
    }
    if (*std::max_element(lengths.begin(), lengths.end()) <= longest) return lengths;
  }
}

// Four bits for each stage of a pass.
cl_ulong radices_of(Index length) {
  cl_ulong radices = 0;
  for (const Index radix : {8, 4, 2, 3, 5, 7, 11, 13}) {
    for (; length % radix == 0; length /= radix) radices = radices << 4 | radix;
  }
  return radices;
}

// The least that is no less than `length`, and has only the cheapest factors.
Index smooth_length(Index length) {
  Index best = 2 * length;
  for (Index fives = 1; fives < best; fives *= 5) {
    for (Index odd = fives; odd < best; odd *= 3) {
      Index candidate = odd;
      while (candidate < length) candidate *= 2;
      best = std::min(best, candidate);
    }
  }
  return best;
}

// The `step` of root() in fourier.cl.
double quarter_step(Index length) {
  return static_cast<double>(std::acos(0.0L) / static_cast<long double>(length));
}

void add_divisor(Arguments& arguments, Index divisor) {
  const Divisor by(divisor);
  arguments.add(by.multiplier);
  arguments.add(by.shift);
}

class Transformer {
 public:
  Transformer(Device& device, Type type)
      : device_(device),
        type_(type),
        group_size_(kernels::team_tuning(device.description()).group_size),
        least_lines_(least_run_bytes / static_cast<Index>(size_of(type))) {
    const std::size_t room = std::min(device.description().local_memory, most_local_bytes);
    while (local_bytes(2 * capacity_) <= room) capacity_ *= 2;
  }

  [[nodiscard]] Planes transformed(Planes planes, const Lines& lines) const {
    if (prime_factors(lines.length).empty()) return by_convolution(planes, lines);
    const Index capacity =
        std::min(capacity_, device_.description().tuned("fourier.capacity", capacity_));
    const bool is_one_pass = lines.inner == 1 && lines.length <= capacity;
    const Index longest =
        is_one_pass ? capacity : std::max(capacity / least_lines_, primes.front());
    Index done = 1;
    for (const Index length : pass_lengths(lines.length, longest)) {
      planes = pass(planes, lines, done, length);
      done *= length;
    }
    return planes;
  }

 private:
  // The arrays of fourier_pass().
  [[nodiscard]] std::size_t local_bytes(Index capacity) const {
    constexpr Index most_roots = 320;
    return 2 * bytes_of(type_, capacity + capacity / 16 + most_roots) +
           capacity * sizeof(cl_ushort);
  }

  [[nodiscard]] cl_kernel kernel(const char* name, Index group_size) const {
    kernels::Source source;
    source.define("GROUP", group_size).define("CAPACITY", capacity_).use_type(type_);
    return source.include("fourier.cl").kernel(device_, name);
  }

  [[nodiscard]] Planes allocated(Index count) const {
    return {device_.allocate(type_, count), device_.allocate(type_, count)};
  }

  // Makes transforms of length `done` into ones that are `length` times as long.
  [[nodiscard]] Planes pass(const Planes& from, const Lines& lines, Index done,
                            Index length) const {
    const Index count = lines.elements() / length;
    // A group takes as many lines as fit, unless that would leave the device idle.
    const Index share = std::max(count / (2 * device_.description().compute_units), least_lines_);
    cl_uint shift = 0;
    while (length << (shift + 1) <= capacity_ && Index{2} << shift <= share) ++shift;

    Planes to = allocated(lines.elements());
    Arguments arguments(from.real, from.imaginary, to.real, to.imaginary, count,
                        static_cast<cl_uint>(length), shift, radices_of(length));
    for (const Index stride : {lines.inner * lines.length / length, lines.inner * done}) {
      arguments.add(stride);
      add_divisor(arguments, stride);
    }
    add_divisor(arguments, lines.inner);
    arguments.add(done);
    arguments.add_real(type_, quarter_step(done * length));
    arguments.add_real(type_, quarter_step(length));
    Grid grid{group_size_, ceil_div(count, Index{1} << shift)};
    grid.group_work = operations_per_element * static_cast<double>(length << shift);
    device_.launch(kernel("fourier_pass", group_size_), grid, arguments);
    return to;
  }

  // For the kernels that have a work-item for each element, and end with a chirp's arguments.
  void launch_with_chirp(const char* name, Index count, Arguments arguments, Index period) const {
    arguments.add(period);
    arguments.add_real(type_, quarter_step(2 * period));
    add_divisor(arguments, 2 * period);
    const Index group_size = kernels::stream_tuning(device_.description()).group_size;
    Grid grid{group_size, ceil_div(count, group_size)};
    grid.group_work = operations_per_element * static_cast<double>(group_size);
    device_.launch(kernel(name, group_size), grid, arguments);
  }

  [[nodiscard]] Planes modulated(const Planes& from, const Lines& lines, Index out_length,
                                 const Planes& factors = {}) const {
    const Index count = lines.inner * out_length * lines.outer;
    Planes to = allocated(count);
    Arguments arguments(from.real, from.imaginary, factors.real, factors.imaginary, to.real,
                        to.imaginary, count, lines.inner);
    add_divisor(arguments, lines.inner);
    arguments.add(lines.length);
    arguments.add(out_length);
    add_divisor(arguments, out_length);
    launch_with_chirp("fourier_modulate", count, arguments, std::min(lines.length, out_length));
    return to;
  }

  [[nodiscard]] Planes by_convolution(const Planes& planes, const Lines& lines) const {
    const Lines padded{lines.inner, smooth_length(2 * lines.length - 1), lines.outer};
    Planes filter = allocated(padded.length);
    launch_with_chirp("fourier_chirp", padded.length,
                      Arguments(filter.real, filter.imaginary, padded.length), lines.length);
    filter = transformed(std::move(filter), {1, padded.length, 1});
    Planes work = transformed(modulated(planes, lines, padded.length), padded);
    work = modulated(work, padded, padded.length, filter).swapped();
    work = transformed(std::move(work), padded).swapped();
    return modulated(work, padded, lines.length);
  }

  Device& device_;
  Type type_;
  Index group_size_;
  Index least_lines_;
  Index capacity_ = 16;  // The elements that a group holds.
};

}  // namespace

Planes transform_lines(Device& device, Type type, const Planes& planes, const Lines& lines) {
  return Transformer(device, type).transformed(planes, lines);
}

}  // namespace clm::fourier
