// A user's file that calls the routines, with no heap or I/O, so that it also builds as firmware.
#include "routines.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <xquant/freestanding.hpp>

namespace {

using weights = xq::scheme<xq::symmetric, xq::ints<4>, xq::per_group<32>, xq::scale_as<xq::f16>>;
using filters = xq::scheme<xq::symmetric, xq::narrow_ints<8>, xq::per_channel<0>>;
using activations = xq::scheme<xq::asymmetric, xq::uints<8>, xq::per_tensor>;

}  // namespace

bool through_int4_groups(const float* values, std::size_t rows, std::size_t columns, float* back) {
    const xq::shape shape{rows, columns};
    std::array<std::byte, max_values> bytes{};
    return xq::compress_into<weights>(xq::view{values, shape}, bytes).ok() &&
           xq::decompress(xq::quantized_view<weights>{bytes, shape}, xq::view{back, shape}).ok();
}

bool through_uint8_codes(const float* values, std::size_t rows, std::size_t columns, float* back) {
    const xq::view input{values, {rows, columns}};
    const auto range = xq::min_max(input);
    if (!range.ok() || input.size() > max_values) return false;
    const auto params = xq::choose_params<activations>(range.value());
    std::array<std::uint8_t, max_values> storage{};
    const xq::view codes{storage.data(), input.shape()};
    return params.ok() && xq::quantize<activations>(input, params.value(), codes).ok() &&
           xq::dequantize<activations>(codes, params.value(), xq::view{back, input.shape()}).ok();
}

bool through_fake_int8(const float* values, std::size_t rows, std::size_t columns, float* back) {
    const xq::shape shape{rows, columns};
    return xq::fake_quantize<filters>(xq::view{values, shape}, xq::view{back, shape}).ok();
}
