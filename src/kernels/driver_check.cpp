#include "kernels/driver_check.h"

#include <algorithm>
#include <array>
#include <map>

#include "kernels/reduce.h"
#include "runtime/disk_cache.h"
#include "runtime/profile.h"
#include "runtime/version.h"

namespace clm::kernels {
namespace {

constexpr Index largest_group = 16;
constexpr cl_uint float_na = 0x7fc007a2;

// Keeps the check out of the user's counters, and in one piece in a profile.
class Uncounted {
 public:
  Uncounted() = default;
  Uncounted(const Uncounted&) = delete;
  Uncounted& operator=(const Uncounted&) = delete;
  ~Uncounted() {
    session().counters = counters_;
    Profile::active = profile_;
  }

 private:
  Timed timed_{Stage::starting};
  Counters counters_ = session().counters;
  Profile* profile_ = std::exchange(Profile::active, nullptr);
};

struct Question {
  const char* subject;
  cl_long answer;
};

std::string wrong_answer(Device& device, cl_kernel kernel, Index group_size) {
  const auto peak = static_cast<cl_int>(4 * group_size - 2);
  const Index dividend = (Index{1} << 53) + 12345;
  const Index divisor = 1'000'003;
  const cl_float near_one = 1 + 0x1p-12F;
  const std::array<Question, 7> questions{{
      {"the place of a maximum", peak},
      {"a count of missing values", 3},
      {"an atomic sum", group_size * (group_size + 1) / 2},
      {"a division of long integers", dividend / divisor},
      {"the rounding of a sum", 1},
      {"a fused multiply-add", 0x2001},
      {"a test of a null pointer", 1},
  }};

  // Not from the pool, whose limit and counts are the user's.
  std::array<cl_long, questions.size()> answers{};
  const Allocation out = allocate(device.context(), sizeof answers, CL_MEM_READ_WRITE);
  if (out.memory == nullptr) check(CL_MEM_OBJECT_ALLOCATION_FAILURE, "clCreateBuffer");
  const Divisor by(divisor);
  device.launch(kernel, {group_size, 1},
                Arguments(out.memory, static_cast<cl_uint>(group_size), peak, float_na, dividend,
                          by.multiplier, by.shift, near_one, Buffer()));
  device.wait();
  check(clEnqueueReadBuffer(device.queue(), out.memory, CL_TRUE, 0, sizeof answers, answers.data(),
                            0, nullptr, nullptr),
        "clEnqueueReadBuffer");

  for (std::size_t i = 0; i < questions.size(); ++i) {
    if (answers[i] == questions[i].answer) continue;
    return text("its driver gets ", questions[i].subject, " wrong (", answers[i], " for ",
                questions[i].answer, ")");
  }
  return "";
}

std::string find_problem(Device& device, const std::string& model) {
  const Description& description = device.description();
  if (std::string reason = why_outdated(description); !reason.empty()) return reason;
  const Index group_size =
      std::min(largest_group, power_of_two_at_least(description.max_group_size + 1) / 2);
  const Source source = accumulator_source(Reducer::which_max, Type::float32)
                            .define("GROUP", group_size)
                            .define("EACH_ROW", 0)
                            .include("teams.cl")
                            .include("known_answers.cl");
  // Only a pass is kept on disk, so that a mended installation is seen at once.
  const std::string folder = session().cache_folder();
  const std::string key = "passed\n" + model + source.expanded(description);
  if (!folder.empty() && disk_cache::load(folder, key)) return "";

  const Uncounted uncounted;
  device.context();
  cl_kernel kernel = nullptr;
  try {
    kernel = source.kernel(device, "known_answers");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::driver) throw;
    return error.what();
  }
  std::string problem = wrong_answer(device, kernel, group_size);
  if (problem.empty() && !folder.empty()) disk_cache::store(folder, key, "");
  return problem;
}

}  // namespace

std::string driver_problem(Device& device) {
  static std::map<std::string, std::string> problems;
  const Description& description = device.description();
  const std::string model =
      text(description.platform_name, '\n', description.name, '\n', description.driver, '\n');
  auto known = problems.find(model);
  if (known == problems.end()) known = problems.emplace(model, find_problem(device, model)).first;
  return known->second;
}

}  // namespace clm::kernels
