// Instantiates the routines that compute with double constants, beside those of integer_user.cpp.
#include <cstdint>
#include <span>
#include <xquant/freestanding.hpp>

using int8_scheme = xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor>;

bool compress_log_table(xq::view<const float> table, xq::view<std::int8_t> codes, std::span<float, 128> dictionary) {
    return xq::compress_log(table, codes, dictionary).ok();
}

float sum_range_limits(const xq::histogram<64>& histogram) {
    return xq::kl_range<int8_scheme>(histogram).value().max + xq::percentile(histogram, 99).value();
}

bool can_plan_softmax(const xq::activation& input, const xq::activation& output) {
    return xq::plan_softmax({12}, input, output.clamped(0, 1)).ok();
}
