#pragma once

#include "kernels/product.h"

// The launchers of batched.cl, which says what a stack is.
namespace clm::kernels {

// A CPU's work-items run one after another, so there each matrix is kept whole.
bool interleaves_stacks(const Device& device);

// Whether work-items that each do `work` multiplications are quicker, for `count` matrices, than
// the kernels for one matrix are when launched for each.
bool suits_batched_kernel(const Device& device, Index count, double work);
bool suits_batched_product(const Device& device, Index count, const ProductShape& shape);

// Runs a kernel of batched.cl on `items` work-items, which each do about `work` multiplications.
void launch_batched(Device& device, Type type, const char* name, Index items, double work,
                    const Arguments& arguments);

// Whether matrices of this order go to batched_teams.cl, where a team of work-items has each.
bool suits_teams(const Device& device, Type type, Index order);

// The columns that a team takes together.
constexpr Index team_panel = 8;

// Runs a kernel of batched_teams.cl on `teams` teams, whose members each do about `work`.
void launch_teams(Device& device, Type type, const char* name, Index order, Index teams,
                  double work, const Arguments& arguments);

// The matrices of all three lie one after another.
Buffer multiply_each(Device& device, Type type, const ProductShape& shape, Index count,
                     const Buffer& left, const Buffer& right);

}  // namespace clm::kernels
