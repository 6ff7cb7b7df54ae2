// Any function of one value, such as a sigmoid or GELU, as a table of its codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/core/shape.hpp"
#include "xquant/core/status.hpp"
#include "xquant/core/view.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/integer/unary_plan.hpp"

namespace xq {
namespace detail::integer::inline XQUANT_ISA {

// A table has an entry for each code, or 2^k + 1 entries that are evenly spread, the last one past the highest code.
template <class Entry>
constexpr result<int> gap_bits_of(std::size_t entries, const activation& input, const activation& output) noexcept {
    if (const status given = first_of(check_activation(input), check_activation(output)); !given.ok()) return given;
    if (!holds<Entry>(output.type)) return errc::type_mismatch;
    const std::uint32_t all = bytes_of(input.type) == 1 ? 0x100 : 0x10000;
    if (entries == all) return 0;
    for (int bits = 1; all >> bits > 1; ++bits) {
        if (entries == (all >> bits) + 1) return bits;
    }
    return errc::parameter_count;
}

constexpr codes from_lowest(integer_type type) noexcept { return input_codes({type, 1, lowest_of(type)}); }

}  // namespace detail::integer::inline XQUANT_ISA

inline namespace XQUANT_ISA {

using table_plan =
    detail::integer::unary_plan<detail::integer::table_args, detail::integer::table_loop<detail::element_lanes>,
                                detail::integer::in_place::allowed>;

// Each entry becomes the code of function(x), from the lowest x up. NaN becomes the code of zero.
template <class Function, detail::flat_range Table>
constexpr status fill_table(Function function, const activation& input, const activation& output,
                            Table&& table) noexcept {
    namespace integer = detail::integer;
    using entry = detail::element_of<Table>;
    const std::span<entry> entries{table};
    const result<int> gap_bits = integer::gap_bits_of<entry>(entries.size(), input, output);
    if (!gap_bits.ok()) return gap_bits.status();
    const integer::codes to = integer::output_codes(output);
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const std::int32_t steps = integer::input_codes(input).low + (static_cast<std::int32_t>(i) << gap_bits.value());
        const auto y = static_cast<float>(function(detail::unfused(detail::to_float(steps) * input.scale)));
        const std::int32_t code = output.code_near(detail::is_nan(y) ? 0 : y);
        entries[i] = static_cast<entry>(detail::clamp(code - to.zero_point, to.low, to.high) + to.zero_point);
    }
    return {};
}

// The table holds the scales, zero points and clamp, so only the activations' types matter here. It must outlive the
// plan.
template <detail::flat_range Table>
    requires detail::outlives_call<Table>
constexpr result<table_plan> plan_table(const shape& extents, const activation& input, Table&& table,
                                        const activation& output) noexcept {
    namespace integer = detail::integer;
    const std::span entries{table};
    const result<int> gap_bits = integer::gap_bits_of<detail::element_of<Table>>(entries.size(), input, output);
    if (const status given = integer::first_of(integer::check_extents(extents), gap_bits.status()); !given.ok())
        return given;
    return table_plan{{extents.size(), integer::from_lowest(input.type), integer::from_lowest(output.type),
                       entries.data(), gap_bits.value()},
                      extents,
                      extents};
}

}  // namespace XQUANT_ISA
}  // namespace xq
