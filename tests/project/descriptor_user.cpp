// A user's file that picks its scheme at run time. Without dispatch it holds every loop, and is slow to compile.
#include <cstddef>
#include <span>
#include <xquant/freestanding.hpp>

bool through_descriptor(const xq::descriptor& scheme, xq::view<float> values, std::span<std::byte> bytes) {
    return xq::fake_quantize(scheme, values, values).ok() && xq::compress_into(scheme, values, bytes).ok() &&
           xq::decompress(xq::quantized_view<xq::descriptor>{scheme, bytes, values.shape()}, values).ok();
}
