// Formats whose codes index a table of values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "xquant/core/code_table.hpp"
#include "xquant/core/format.hpp"
#include "xquant/formats/integers.hpp"

namespace xq {

// Values is a constexpr array of floats.
template <const auto& Values>
struct code_book {
    static constexpr format_kind kind = format_kind::code_book;
    static constexpr detail::basic_code_table<(std::span{Values}.size() <= 16 ? 16 : 256)> table{Values};
    static_assert(table.valid(),
                  "xq::code_book: give 2 to 256 ascending floats, the largest between 2^-16 and 2^16 in size");

    static constexpr int bits = table.bits();
    static constexpr std::int32_t q_min = 0;
    static constexpr std::int32_t q_max = table.valid() ? static_cast<std::int32_t>(table.values().size()) - 1 : 1;
};

namespace detail {

// Quantiles of the normal distribution, from the QLoRA paper.
inline constexpr float nf4_values[]{-1.0F,         -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F,
                                    -0.091050036F, 0.0F,        0.0795803F,   0.1609302F,  0.2461123F,   0.33791524F,
                                    0.44070983F,   0.562617F,   0.72295684F,  1.0F};
inline constexpr float binary_values[]{-1.0F, 1.0F};

}  // namespace detail

struct nf4 : code_book<detail::nf4_values> {};
struct binary : code_book<detail::binary_values> {};

// -1, 0 and 1 need no table.
using ternary = narrow_ints<2>;

}  // namespace xq
