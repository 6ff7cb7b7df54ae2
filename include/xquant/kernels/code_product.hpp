// numpy.matmul of two tensors of codes, as in attention. It reads both where they lie, in little code.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/fixed_point.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/conv_int/convolution_layer.hpp"
#include "xquant/kernels/elementwise.hpp"
#include "xquant/kernels/integer/binary_plan.hpp"
#include "xquant/kernels/integer/code_runs.hpp"
#include "xquant/kernels/integer/operand.hpp"

namespace xq {
namespace detail::integer {

struct code_product_args {
    binary_args pairs;  // Its elements are the matrices.
    std::size_t rows = 0;
    std::size_t depth = 0;
    std::size_t columns = 0;
};

inline namespace XQUANT_ISA {

// The axes before the matrices'.
constexpr shape leading_axes(const shape& extents) noexcept {
    shape leading;
    for (std::size_t axis = 0; axis + 2 < extents.rank(); ++axis) leading.push_back(extents[axis]);
    return leading;
}

template <class Rounding>
struct code_product_loop {
    XQUANT_LOOP static void run(const code_product_args& job, const std::byte* a, const std::byte* b, std::byte* y,
                                part share) noexcept {
        const auto& [pairs, rows, depth, columns] = job;
        const code_reader<std::int32_t> read_a{pairs.inputs[0]};
        const code_reader<std::int32_t> read_b{pairs.inputs[1]};
        const code_writer<std::int32_t> write{pairs.output};
        const interval mine = share_of(pairs.count * rows, 1, share);
        for (std::size_t row = mine.first; row < mine.last; ++row) {
            const std::size_t outer = row / rows / pairs.extents[0];
            const std::size_t inner = row / rows % pairs.extents[0];
            const std::size_t left = (start_of(pairs, 0, outer, inner) * rows + row % rows) * depth;
            const std::size_t right = start_of(pairs, 1, outer, inner) * depth * columns;
            for (std::size_t column = 0; column < columns; ++column) {
                std::int32_t sum = 0;
                for (std::size_t k = 0; k < depth; ++k)
                    sum += read_a(a, left + k, 1) * read_b(b, right + k * columns + column, 1);
                if (pairs.output.type == integer_type::int32)
                    reinterpret_cast<std::int32_t*>(y)[row * columns + column] = sum;
                else
                    write(y, row * columns + column, Rounding::apply(sum, pairs.output_factor), 1);
            }
        }
    }
};

}  // namespace XQUANT_ISA
}  // namespace detail::integer

inline namespace XQUANT_ISA {

template <requantization Rounding = single_rounding>
using code_product_plan =
    detail::integer::binary_plan<detail::integer::code_product_args, detail::integer::code_product_loop<Rounding>,
                                 detail::integer::in_place::refused>;

// From {..., rows, depth} and {..., depth, columns}. The leading axes broadcast. An int32 output gives the sums.
template <requantization Rounding = single_rounding>
constexpr result<code_product_plan<Rounding>> plan_code_product(const shape& a_shape, const activation& a,
                                                                const shape& b_shape, const activation& b,
                                                                const activation& output) noexcept {
    namespace integer = detail::integer;
    const bool sums = output.type == integer_type::int32;
    const status given =
        integer::first_of(integer::check_extents(a_shape), integer::check_extents(b_shape),
                          integer::check_activation(a), integer::check_activation(b),
                          sums ? integer::check_requantization({}, output) : integer::check_activation(output));
    if (!given.ok()) return given;
    if (a_shape.rank() < 2 || b_shape.rank() < 2 || a_shape[-1] != b_shape[-2]) return errc::shape_mismatch;

    integer::code_product_args job{{}, a_shape[-2], a_shape[-1], b_shape[-1]};
    result<shape> extents =
        integer::broadcast(integer::leading_axes(a_shape), integer::leading_axes(b_shape), job.pairs);
    const result<fixed_multiplier> factor = sums ? fixed_multiplier{} : integer::product_factor(a, b, output);
    if (!extents.ok() || !factor.ok()) return integer::first_of(extents.status(), factor.status());
    extents.value().push_back(job.rows);
    extents.value().push_back(job.columns);
    if (!integer::check_extents(extents.value()).ok()) return errc::invalid_shape;

    job.pairs.inputs[0] = integer::input_codes(a);
    job.pairs.inputs[1] = integer::input_codes(b);
    job.pairs.output = sums ? integer::codes{output.type} : integer::output_codes(output);
    job.pairs.output_factor = factor.value();
    const std::int64_t largest = integer::reach_of(job.pairs.inputs[0]) * integer::reach_of(job.pairs.inputs[1]);
    if (job.depth > static_cast<std::size_t>(INT32_MAX / largest)) return errc::accumulator_overflow;
    return code_product_plan<Rounding>{job, integer::operand_of(a.type, a_shape), integer::operand_of(b.type, b_shape),
                                       integer::operand_of(output.type, extents.value())};
}

}  // namespace XQUANT_ISA
}  // namespace xq
