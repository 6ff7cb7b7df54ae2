// What ggml's blocks of 256 share. Their sub-blocks have small integer scales that count an f16 unit.
#pragma once

#include <cstddef>
#include <cstdint>

#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/status.hpp"
#include "xquant/formats/f16.hpp"
#include "xquant/simd/target.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The f16 of which `most` make the largest of the non-negative `wanted`. A coarse subnormal is rounded up, as nothing
// can count beyond `most`.
constexpr f16 unit_for(const float* wanted, std::size_t count, float most) noexcept {
    std::int32_t largest = 0;
    for (std::size_t i = 0; i < count; ++i) largest = max(largest, bits_of(wanted[i]));
    const float exact = min(float_of(largest) / most, f16::largest);
    f16 unit{exact};
    if (static_cast<float>(unit) < exact * 0.998F) ++unit.bits;
    return unit;
}

// Gives a codec that encodes one batch of blocks the loop over many.
template <class Format, class Codec>
struct in_batches : Codec {
    template <class V>
    XQUANT_INLINE static constexpr errc encode(const float* values, std::size_t count, std::byte* bytes,
                                               bool /*stream*/) noexcept {
        constexpr std::size_t batch = Codec::template batch_size<V>;
        errc fault = errc::ok;
        for (std::size_t b = 0; b < count && fault == errc::ok; b += batch) {
            fault = Codec::template encode_batch<V>(values + b * Format::block_size, min(batch, count - b),
                                                    bytes + b * Format::block_bytes);
        }
        return fault;
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
