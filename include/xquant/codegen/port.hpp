// An input or output of generated firmware: its codes, and what they stand for.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "xquant/core/shape.hpp"
#include "xquant/kernels/activation.hpp"
#include "xquant/kernels/emitted.hpp"
#include "xquant/ops/integer/fields.hpp"

namespace xq {

// Element i is (code - zero_point) * scales[i / scale_run % scales.size()]. In an emit_report, a port has one scale.
struct firmware_port {
    std::string name;
    integer_type type{};
    xq::shape shape;
    std::int32_t zero_point = 0;
    std::vector<float> scales;
    std::size_t scale_run = 1;
    std::size_t offset = 0;  // of a place in the arena that may hold its codes
};

constexpr std::string_view name_of(integer_type type) { return name_of(detail::element_for(type)); }

namespace detail::firmware {

// From the scale of each element, in the longest runs and the shortest period.
inline void set_scales(firmware_port& port, std::span<const float> all) {
    const auto differs = [&](std::size_t a, std::size_t b) { return bits_of(all[a]) != bits_of(all[b]); };
    std::size_t run = all.size();
    for (std::size_t i = 1; i < all.size(); ++i) {
        if (differs(i, i - 1)) run = std::gcd(run, i);
    }
    const auto repeats_after = [&](std::size_t period) {
        for (std::size_t i = period; i < all.size(); i += run) {
            if (differs(i, i - period)) return false;
        }
        return true;
    };
    std::size_t period = run;
    while (all.size() % period != 0 || !repeats_after(period)) period += run;
    port.scales.clear();
    for (std::size_t i = 0; i < period; i += run) port.scales.push_back(all[i]);
    port.scale_run = period == run ? 1 : run;
}

// The scale of the port's codes in the C interface, where all elements must be comparable.
inline float get_common_scale(const firmware_port& port) {
    if (port.scales.size() == 1) return port.scales[0];
    return std::abs(std::ranges::max(port.scales, {}, [](float scale) { return std::abs(scale); }));
}

// For emitted::unify_scales.
inline std::vector<std::int32_t> get_multipliers(const firmware_port& port) {
    const double common_scale = get_common_scale(port);
    std::vector<std::int32_t> multipliers;
    for (const float scale : port.scales) {
        const double ratio = scale == 0 ? 0 : scale / common_scale;
        multipliers.push_back(static_cast<std::int32_t>(std::lround(std::ldexp(ratio, emitted::multiplier_shift))));
    }
    return multipliers;
}

}  // namespace detail::firmware
}  // namespace xq
