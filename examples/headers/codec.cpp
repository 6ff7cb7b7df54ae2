// With codec.hpp alone: compresses a row to 4 bits and restores it, with no heap.
#include <array>
#include <cstdio>
#include <xquant/codec.hpp>

using weights = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<4>>;

int main() {
    std::array row{7.0F, -3.2F, 0.9F, 2.0F};
    xq::static_quantized<weights, 4> compressed;
    if (!xq::compress(row, compressed).ok() || !xq::decompress(compressed, row).ok()) return 1;
    for (const float value : row) std::printf("%g ", value);
}
