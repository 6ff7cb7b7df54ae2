// The default convention, written as plainly as it is stated and with none of the library's arithmetic.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>
#include <xquant/freestanding.hpp>

namespace reference {

inline std::int32_t code(float x, xq::params given, const xq::descriptor& scheme) {
    if (std::isnan(x)) return given.zero_point;
    const double moved = static_cast<double>(std::nearbyint(x / given.scale)) + given.zero_point;
    return static_cast<std::int32_t>(std::clamp<double>(moved, scheme.q_min, scheme.q_max));
}

inline float value(std::int32_t code, xq::params given) {
    return static_cast<float>(code - given.zero_point) * given.scale;
}

// Each element's block, found by counting through the tensor.
inline std::vector<std::size_t> blocks_of(const xq::shape& tensor, const xq::shape& block) {
    std::vector<std::size_t> found{0};
    for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
        std::vector<std::size_t> longer;
        for (const std::size_t outer : found) {
            for (std::size_t i = 0; i < tensor[axis]; ++i) {
                longer.push_back(outer * ((tensor[axis] + block[axis] - 1) / block[axis]) + i / block[axis]);
            }
        }
        found = longer;
    }
    return found;
}

// For ordinary values and float scales.
inline xq::params params_for(float low, float high, const xq::descriptor& scheme) {
    low = std::min(low, 0.0F);
    high = std::max(high, 0.0F);
    if (scheme.mapping == xq::mapping_kind::symmetric) {
        const std::int32_t zero = scheme.q_min < 0 ? 0 : (scheme.q_max + 1) / 2;
        return {std::max(high, -low) / static_cast<float>(scheme.q_max - zero), zero};
    }
    const float scale = (high - low) / static_cast<float>(scheme.q_max - scheme.q_min);
    return {scale, static_cast<std::int32_t>(std::nearbyint(static_cast<float>(scheme.q_min) - low / scale))};
}

inline void append_packed(std::vector<std::byte>& bytes, const std::vector<std::int32_t>& codes, int bits) {
    std::size_t bit = 0;
    for (const std::int32_t each : codes) {
        for (int i = 0; i < bits; ++i, ++bit) {
            if (bit % 8 == 0) bytes.emplace_back();
            bytes.back() |= static_cast<std::byte>(((each >> i) & 1) << (bit % 8));
        }
    }
}

struct compressed {
    std::vector<std::byte> bytes;
    std::vector<float> values;
};

inline compressed compress(const std::vector<float>& x, const xq::shape& tensor, const xq::descriptor& scheme) {
    const std::vector<std::size_t> block = blocks_of(tensor, scheme.granularity.block(tensor));
    std::vector<xq::range> ranges(block.back() + 1);
    for (std::size_t i = 0; i < x.size(); ++i) {
        ranges[block[i]] = {std::min(ranges[block[i]].min, x[i]), std::max(ranges[block[i]].max, x[i])};
    }

    std::vector<xq::params> params;
    std::vector<std::int32_t> scales;
    std::vector<std::int32_t> zero_points;
    for (const xq::range each : ranges) {
        params.push_back(params_for(each.min, each.max, scheme));
        scales.push_back(std::bit_cast<std::int32_t>(params.back().scale));
        if (scheme.mapping == xq::mapping_kind::asymmetric) zero_points.push_back(params.back().zero_point);
    }

    compressed made;
    std::vector<std::int32_t> codes;
    for (std::size_t i = 0; i < x.size(); ++i) {
        codes.push_back(code(x[i], params[block[i]], scheme));
        made.values.push_back(value(codes.back(), params[block[i]]));
    }
    append_packed(made.bytes, codes, scheme.bits);
    append_packed(made.bytes, scales, 32);
    append_packed(made.bytes, zero_points, scheme.bits);
    return made;
}

}  // namespace reference
