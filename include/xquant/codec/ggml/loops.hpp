// The leaf loops of the block formats whose codecs work on lanes.
#pragma once

#include <cstddef>

#include "xquant/codec/ggml/formats.hpp"
#include "xquant/codec/loops/blocks.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/status.hpp"
#include "xquant/simd/cache.hpp"
#include "xquant/simd/lanes.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Has the format's `layout`, encodes many blocks and decodes one.
template <class Format>
using ggml_codec = decltype(codec_of(Format{}));

template <class Format>
concept has_lane_codec = requires { typename ggml_codec<Format>; };

// The builtin, unlike its standard name, spares an unoptimised build the code for one lane.
template <has_lane_codec Format>
struct encode_blocks_loop<Format> {
    XQUANT_LOOP static constexpr errc run(const float* values, std::size_t blocks, std::byte* bytes) noexcept {
        using codec = ggml_codec<Format>;
        if (__builtin_is_constant_evaluated()) return codec::template encode<float>(values, blocks, bytes, false);
        const bool stream = should_stream(blocks * Format::block_size);
        const errc fault = codec::template encode<floats>(values, blocks, bytes, stream);
        finish_streaming(stream);
        return fault;
    }
};

template <has_lane_codec Format>
struct decode_blocks_loop<Format> {
    XQUANT_LOOP static constexpr errc run(const std::byte* bytes, std::size_t blocks, float* values,
                                          bool stream) noexcept {
        if (__builtin_is_constant_evaluated()) return one_by_one<float>(bytes, blocks, values, stream);
        return one_by_one<floats>(bytes, blocks, values, stream);
    }

private:
    template <class V>
    XQUANT_INLINE static constexpr errc one_by_one(const std::byte* bytes, std::size_t blocks, float* values,
                                                   bool stream) noexcept {
        for (; blocks != 0; --blocks, bytes += Format::block_bytes, values += Format::block_size) {
            if (!ggml_codec<Format>::template decode<V>(bytes, values, stream)) return errc::invalid_scale;
        }
        return errc::ok;
    }
};

}  // namespace xq::detail::inline XQUANT_ISA
