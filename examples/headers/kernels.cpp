// With kernels.hpp alone: multiplies by int8 weights where they are stored, as in flash or a mapped file.
#include <array>
#include <cstdint>
#include <cstdio>
#include <span>
#include <xquant/kernels.hpp>

using weights = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor>;

// The layout of a compressed tensor: its codes, then its scales.
struct stored_matrix {
    std::array<std::int8_t, 4> codes;
    float scale;
};
constexpr stored_matrix stored{{1, 2, 3, 4}, 0.5F};

int main() {
    const xq::quantized_view<weights> matrix{std::as_bytes(std::span{&stored, 1}), {2, 2}};
    const std::array x{10.0F, 100.0F};
    std::array<float, 2> y{};
    if (!xq::matvec(matrix, x, y).ok()) return 1;
    std::printf("%g %g\n", y[0], y[1]);
}
