// Exports for R/device-kernel.R.
#include "kernels/user_kernel.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "glue/objects.h"
#include "graph/elementwise.h"
#include "graph/evaluate.h"
#include "graph/tracing.h"
#include "kernels/store.h"
#include "runtime/session.h"

namespace clm::glue {
namespace {

using kernels::Parameter;
using kernels::UserKernel;
using Role = Parameter::Role;

const char* name_of(Role role) {
  if (role == Role::input) return "input";
  if (role == Role::output) return "output";
  return role == Role::scratch ? "local" : "value";
}

Rcpp::List kernel_signature(const std::string& source, const std::string& name, Device* device) {
  const UserKernel kernel(*device, source, name);
  std::vector<std::string> names;
  std::vector<std::string> types;
  std::vector<std::string> roles;
  for (const Parameter& parameter : kernel.parameters()) {
    names.push_back(parameter.name);
    types.push_back(parameter.type_name);
    roles.emplace_back(name_of(parameter.role));
  }
  using Rcpp::Named;
  return Rcpp::List::create(Named("name", kernel.name()), Named("parameter", names),
                            Named("type", types), Named("role", roles));
}
EXPORT_TO_R(kernel_signature);

bool is_whole(SEXP value) {
  if (TYPEOF(value) != REALSXP) return true;
  const auto* numbers = static_cast<const double*>(read_only_data_of(value));
  return std::all_of(numbers, numbers + Rf_xlength(value), [](double number) {
    return is_na(number) || (std::abs(number) <= INT_MAX && number == std::floor(number));
  });
}

// Ordinary data is converted if that loses nothing but the digits that a float lacks.
Array array_for(const UserKernel& kernel, const Parameter& parameter, SEXP value) {
  const Type type = *parameter.number.element;
  const auto refuse = [&](ErrorKind kind, const auto&... problem) {
    fail(kind, kernel.name(), "`", parameter.name, "` is declared ", parameter.type_name, "*, ",
         problem...);
  };
  const Shape shape = shape_of(value);
  if (shape.length() % parameter.padded_width() != 0) {
    refuse(ErrorKind::shape, "so its length must be a multiple of ", parameter.padded_width(),
           ", but it is ", shape);
  }
  if (is_device_object(value)) {
    auto array = from_r<Array>(value);
    if (array.type() != type) {
      refuse(ErrorKind::type, "but holds ", clm::name_of(array.type()), " data; convert it with ",
             shape.is_matrix() ? "gpuMatrix" : "gpuVector", "(x, type = \"", clm::name_of(type),
             "\")");
    }
    array.node()->place(kernel.device());
    return array;
  }
  if (type == Type::logical && TYPEOF(value) != LGLSXP) {
    refuse(ErrorKind::type, "so it must be logical");
  }
  if (type == Type::integer && !is_whole(value)) {
    refuse(ErrorKind::type, "so it must hold whole numbers that fit R's integers");
  }
  return from_host(value, type, shape, kernel.device());
}

void check_count(const UserKernel& kernel, const Parameter& parameter, SEXP value) {
  const bool is_value = parameter.role == Role::value;
  const Index count = is_value ? parameter.width : 1;
  if (shape_of(value).length() != count) {
    fail(ErrorKind::shape, kernel.name(), "`", parameter.name, "` is ",
         is_value ? "declared " + parameter.type_name : "the length of a local array",
         ", so it takes ", count, count == 1 ? " number" : " numbers", ", not ", shape_of(value));
  }
}

std::vector<double> numbers_in(const Array& array) {
  const Index count = array.length();
  std::vector<double> numbers(count);
  if (is_real(array.type())) {
    array.download(numbers.data());
    return numbers;
  }
  std::vector<int> whole(count);
  array.download(whole.data());
  std::transform(whole.begin(), whole.end(), numbers.begin(),
                 [](int number) { return number == integer_na ? double_na() : number; });
  return numbers;
}

// The kernel writes to a copy, so no R object changes. Pending work is computed straight into it.
Array fresh_copy(const Array& x) {
  Device& device = x.device();
  return Array::stored(device, kernels::store(device, fuse(x.node()), x.length()), x.type(),
                       x.shape());
}

bool takes_numbers(const Parameter& parameter) {
  return parameter.role == Role::value || parameter.role == Role::scratch;
}

// There is an input for each parameter that is not given ordinary numbers.
class KernelCall final : public Immediate {
 public:
  using Numbers = std::vector<std::optional<std::vector<double>>>;

  KernelCall(std::shared_ptr<UserKernel> kernel, Range range, Numbers numbers)
      : kernel_(std::move(kernel)), range_(range), numbers_(std::move(numbers)) {}

  [[nodiscard]] std::string_view name() const override { return kernel_->name(); }

  [[nodiscard]] std::vector<ArraySpec> output_shapes(
      const std::vector<Array>& inputs) const override {
    std::vector<ArraySpec> specs;
    auto input = inputs.begin();
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      if (numbers_[i]) continue;
      const Array& array = *input++;
      if (kernel_->parameters()[i].role != Role::output) continue;
      specs.push_back({array.type(), array.shape()});
    }
    return specs;
  }

  [[nodiscard]] std::vector<Array> run(const std::vector<Array>& inputs) const override {
    Arguments arguments = kernel_->new_arguments();
    std::vector<Array> outputs;
    auto input = inputs.begin();
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      const Parameter& parameter = kernel_->parameters()[i];
      if (const auto& given = numbers_[i]; takes_numbers(parameter)) {
        kernel_->add_numbers(arguments, parameter, given ? *given : numbers_in(*input++));
      } else if (parameter.role == Role::output) {
        arguments.add(outputs.emplace_back(fresh_copy(*input++)).buffer());
      } else {
        arguments.add((input++)->buffer());
      }
    }
    kernel_->launch(range_, arguments);
    return outputs;
  }

 private:
  std::shared_ptr<UserKernel> kernel_;
  Range range_;
  Numbers numbers_;
};

Device& device_for(const std::string& name, const std::vector<SEXP>& values) {
  std::vector<Array> resident;
  for (SEXP value : values) {
    if (is_device_object(value)) resident.push_back(from_r<Array>(value));
  }
  refuse_traced(name, resident);
  Device* device = shared_device(name, resident);
  return device != nullptr ? *device : session().current_device();
}

// Gives the outputs, in order and without their names. `roles` are those that R expects.
Rcpp::List run_kernel(const std::string& source, const std::string& name,
                      const std::vector<std::string>& roles, SEXP value_list,
                      const std::vector<double>& global, const std::vector<double>& local) {
  const std::vector<SEXP> values = elements_of(value_list);
  const auto shared = std::make_shared<UserKernel>(device_for(name, values), source, name);
  const UserKernel& kernel = *shared;
  const std::vector<Parameter>& parameters = kernel.parameters();
  const auto agrees = [](const Parameter& parameter, const std::string& role) {
    return role == name_of(parameter.role);
  };
  if (!std::equal(parameters.begin(), parameters.end(), roles.begin(), roles.end(), agrees)) {
    fail(ErrorKind::argument, name, "the kernel has other parameters on ", kernel.device().label(),
         "; call gpuKernel() again with that device current");
  }
  const Range range = kernel.range(global, local);

  std::vector<Array> inputs;
  KernelCall::Numbers numbers(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    SEXP value = values.at(i);
    if (!takes_numbers(parameters[i])) {
      inputs.push_back(array_for(kernel, parameters[i], value));
      continue;
    }
    check_count(kernel, parameters[i], value);
    if (is_device_object(value)) {
      inputs.push_back(from_r<Array>(value));
    } else {
      numbers[i] = Rcpp::as<std::vector<double>>(value);
    }
  }
  const std::vector<Array> outputs =
      run_now(std::make_shared<KernelCall>(shared, range, std::move(numbers)), inputs);

  Rcpp::List results(outputs.size());
  for (R_xlen_t i = 0; i < results.size(); ++i) {
    const Array& output = outputs[i];
    // Other kernels count on TRUE being 1.
    results[i] = to_r(output.type() == Type::logical ? apply("as.logical", {output}) : output);
  }
  return results;
}
EXPORT_TO_R(run_kernel);

}  // namespace
}  // namespace clm::glue
