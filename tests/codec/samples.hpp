// Schemes and shapes for the routines' tests.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>
#include <xquant/xquant.hpp>

#include "support/values.hpp"

namespace samples {

inline xq::descriptor scheme(std::string_view text) { return xq::parse_scheme(text).value(); }

inline std::string text_of(const xq::shape& shape) {
    std::string text = "shape";
    for (const std::size_t extent : shape) text.append(" ").append(std::to_string(extent));
    return text;
}

inline xq::descriptor any_integers(test::random_generator& rng) {
    constexpr int widths[]{4, 4, 4, 8, 8, 16, 2, 3, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15};
    const int bits = widths[rng.below(std::size(widths))];
    const bool is_signed = rng.below(2) == 0;
    const int lowest = is_signed ? -(1 << (bits - 1)) : 0;
    return {.mapping = static_cast<xq::mapping_kind>(rng.below(2)),
            .bits = bits,
            .q_min = is_signed ? lowest + rng.between(0, 1) : 0,
            .q_max = lowest + (1 << bits) - 1};
}

// Extents on both sides of a register, a step, a tile and a patch.
inline xq::shape any_shape(test::random_generator& rng) {
    constexpr int extents[]{1, 2, 3, 5, 8, 9, 16, 31, 32, 33, 64, 70, 130, 257, 1100, 2100, 4200};
    for (;;) {
        xq::shape shape;
        for (int rank = rng.between(1, 4); rank > 0; --rank) shape.push_back(extents[rng.below(std::size(extents))]);
        if (shape.valid() && shape.size() <= 20000) return shape;
    }
}

inline xq::tiling any_tiling(test::random_generator& rng, const xq::shape& shape) {
    constexpr int sizes[]{1, 2, 3, 8, 16, 32, 32, 33, 64, 128, 3000};
    const int rank = static_cast<int>(shape.rank());
    xq::tiling tiling{static_cast<xq::tiling_kind>(rng.below(4)), rng.between(-rank, rank - 1)};
    const int axes = tiling.kind == xq::tiling_kind::block ? rng.between(1, rank) : 1;
    do {  // Where size_t has 32 bits, a block may be too large to count.
        tiling.extents = {};
        for (int i = 0; i < axes; ++i) tiling.extents.push_back(sizes[rng.below(std::size(sizes))]);
    } while (!tiling.extents.valid());
    return tiling;
}

inline std::vector<std::byte> compressed(const xq::descriptor& with, const std::vector<float>& x,
                                         const xq::shape& shape) {
    std::vector<std::byte> bytes(xq::layout_of(with, shape).value().bytes(), std::byte{0xFF});
    REQUIRE(xq::compress_into(with, xq::view{x, shape}, bytes).ok());
    return bytes;
}

inline std::vector<float> round_trip(const xq::descriptor& with, const std::vector<float>& x, const xq::shape& shape) {
    const std::vector<std::byte> bytes = compressed(with, x, shape);
    std::vector<float> back(x.size());
    REQUIRE(xq::decompress(xq::quantized_view{with, bytes, shape}, back).ok());
    return back;
}

template <class Code = std::int8_t, class Given = xq::params>
std::vector<int> codes(std::string_view text, const std::vector<float>& x, const Given& given, xq::shape shape = {}) {
    std::vector<Code> made(x.size());
    REQUIRE(xq::quantize(scheme(text), xq::view{x, shape.rank() == 0 ? xq::shape{x.size()} : shape}, given, made).ok());
    return {made.begin(), made.end()};
}

}  // namespace samples
