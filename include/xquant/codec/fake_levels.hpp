// OpenVINO's FakeQuantize: any number of levels, and four limits that broadcast against the input.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/codec/quantize.hpp"
#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/broadcast.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/view.hpp"

namespace xq {

struct level_limits {
    std::uint64_t levels;
    view<const float> input_low;
    view<const float> input_high;
    view<const float> output_low;
    view<const float> output_high;
};

namespace detail::inline XQUANT_ISA {

template <class T>
status check_limits(const level_limits& given, const view<const T>& input) noexcept {
    if (!input.status().ok()) return input.status();
    if (given.levels < 2) return errc::invalid_setting;
    for (const auto* limit : {&given.input_low, &given.input_high, &given.output_low, &given.output_high}) {
        if (!limit->status().ok()) return limit->status();
        // One number passes for a scalar, though a range of it has one axis.
        const bool is_scalar = limit->shape() == shape{1};
        if (!is_scalar && !broadcasts_to(limit->shape(), input.shape())) return errc::shape_mismatch;
        const std::size_t size = limit->size();
        if (size != 0 && pick<outside_loop<>>()(limit->data(), size, magnitude_bits, 0, infinity_bits - 1))
            return {errc::invalid_range, value_reader{limit->data()}.check_finite({0, size}).index()};
    }
    return {};
}

// Calls use(first, count, values, limits) for each tile of the elements.
template <class Use>
void for_each_limited(const level_limits& given, const value_reader& values, const shape& whole, Use use) noexcept {
    const std::size_t size = whole.size();
    if (size == 0) return;
    broadcast_reader<> limits[]{
        {given.input_low, whole}, {given.input_high, whole}, {given.output_low, whole}, {given.output_high, whole}};
    // Where every tile starts a period, a limit is spread only once. Each period divides the longer ones.
    std::size_t period = 1;
    for (const auto& limit : limits) period = limit.period() <= broadcast_tile ? max(period, limit.period()) : period;
    const std::size_t periods = broadcast_tile / period;
    const std::size_t most = period * (periods >= 32 ? periods / 32 * 32 : periods);

    alignas(64) float tile[broadcast_tile];
    const auto steps = static_cast<float>(given.levels - 1);
    for (std::size_t first = 0; first < size; first += most) {
        const std::size_t count = min(most, size - first);
        use(first, count, values.read(first, count, tile),
            level_arrays{limits[0].read(first, count), limits[1].read(first, count), limits[2].read(first, count),
                         limits[3].read(first, count), steps});
    }
}

}  // namespace detail::inline XQUANT_ISA

inline namespace XQUANT_ISA {

// y may be x itself, but may not overlap it otherwise. A NaN stays.
template <detail::dense Values, detail::dense Faked>
status fake_quantize(const level_limits& given, Values&& x, Faked&& y) noexcept {
    const auto input = detail::reading(x);
    const view output{y};
    if (const status fits = detail::check_limits(given, input); !fits.ok()) return fits;
    if (const status fits = detail::check_output(output, input.shape()); !fits.ok()) return fits;

    const auto loop = detail::pick<detail::fake_levels_loop<>>();
    const detail::value_writer faked = detail::writer_beside(input, output);
    detail::for_each_limited(
        given, detail::reader_beside(input, output), input.shape(),
        [&](std::size_t first, std::size_t count, const float* values, const detail::level_arrays& limits) {
            faked.write(first, count, [&](float* to, bool stream) { loop(values, count, limits, to, stream); });
        });
    return {};
}

}  // namespace XQUANT_ISA
}  // namespace xq
