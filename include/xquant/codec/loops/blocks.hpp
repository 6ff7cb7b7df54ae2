// The leaf loops of a block format. A format that has `encode` and `decode` codes one block at a time; those that work
// on lanes have their loops in ggml/loops.hpp.
#pragma once

#include <cstddef>

#include "xquant/codec/loops/peaks.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/lane.hpp"
#include "xquant/core/status.hpp"
#include "xquant/simd/target.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Fails with non_finite or scale_overflow if some block would.
template <class Format>
struct encode_blocks_loop {
    XQUANT_LOOP static constexpr errc run(const float* values, std::size_t blocks, std::byte* bytes) noexcept {
        std::int32_t peak = 0;
        peak_loop<magnitude_keys>::run(values, blocks * Format::block_size, SIZE_MAX, {&peak, nullptr}, {}, 0);
        if (peak >= infinity_bits) return errc::non_finite;
        for (std::size_t b = 0; b < blocks; ++b) {
            const errc fault = Format::encode(values + b * Format::block_size, bytes + b * Format::block_bytes);
            if (fault != errc::ok) return fault;
        }
        return errc::ok;
    }
};

// Fails with invalid_scale if some block's is not finite. `stream` is for store_output.
template <class Format>
struct decode_blocks_loop {
    XQUANT_LOOP static constexpr errc run(const std::byte* bytes, std::size_t blocks, float* values,
                                          bool /*stream*/) noexcept {
        for (std::size_t b = 0; b < blocks; ++b) {
            const errc fault = Format::decode(bytes + b * Format::block_bytes, values + b * Format::block_size);
            if (fault != errc::ok) return fault;
        }
        return errc::ok;
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
