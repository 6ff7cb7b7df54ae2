// Timed as it compiles: a user's file that compresses and decompresses with one scheme.
#include <xquant/freestanding.hpp>

using weights = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<32>>;

bool round_trip(std::span<float> values, const xq::shape& shape, std::span<std::byte> bytes) {
    return xq::compress_into<weights>(xq::view{values.data(), shape}, bytes).ok() &&
           xq::decompress(xq::quantized_view<weights>{bytes, shape}, values).ok();
}
