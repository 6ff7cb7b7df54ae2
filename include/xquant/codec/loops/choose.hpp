// The leaf loop from peaks to parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/codec/loops/peaks.hpp"
#include "xquant/core/choose.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/formats/bf16.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/simd/memory.hpp"
#include "xquant/simd/steps.hpp"

namespace xq::detail {

// stored_as, for a type that is picked at run time.
struct any_stored {
    scale_kind kind;

    template <class V>
    [[nodiscard]] XQUANT_INLINE constexpr V round(const V& ideal, float steps) const noexcept {
        switch (kind) {
            case scale_kind::f16:
                return stored_as<f16>::round(ideal, steps);
            case scale_kind::bf16:
                return stored_as<bf16>::round(ideal, steps);
            case scale_kind::power_of_two:
                return stored_as<power_of_two>::round(ideal, steps);
            default:
                return ideal;
        }
    }
};

inline namespace XQUANT_ISA {

// Zero points are written only by a rule that chooses them. On failure, some block is at fault.
template <class Rule, class Storage = any_stored>
struct choose_loop {
    XQUANT_LOOP static constexpr errc run(peak_arrays peaks, std::size_t count, const coding& given,
                                          [[maybe_unused]] any_stored storage, float* scales,
                                          std::int32_t* zero_points) noexcept {
        const coding format = given;
        Storage stored{};
        if constexpr (std::is_same_v<Storage, any_stored>) stored = storage;
        errc fault = errc::ok;
        using lanes = std::conditional_t<takes_lanes<Rule> && optimises, narrow_floats, float>;
        for_each_lane<lanes>(count, [&]<class V>(std::size_t i) XQUANT_INLINE_LAMBDA {
            const auto up = load<ints_of<V>>(peaks.up + i);
            const auto down = keys_for<Rule>::two_sided ? load<ints_of<V>>(peaks.down + i) : up;
            if (any(max(up, down) >= infinity_bits)) {
                fault = errc::non_finite;
                return;
            }
            const choice<V> chosen = choose<Rule>(basic_range<V>{-float_of(down), float_of(up)}, format, stored);
            if (fault == errc::ok) fault = chosen.fault;
            store(scales + i, chosen.scale);
            if constexpr (chooses_zero_point<Rule>) store(zero_points + i, chosen.zero_point);
        });
        return fault;
    }
};

}  // namespace XQUANT_ISA
}  // namespace xq::detail
