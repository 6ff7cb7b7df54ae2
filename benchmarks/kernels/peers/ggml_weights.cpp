// ggml's vec_dot on weights as GGUF keeps them, and its 8x8 kernels on repacked ones.
#include <xquant/codec/ggml/layouts.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "../../peers/ggml_library.hpp"
#include "../weight_task.hpp"

namespace bench::ggml_weights {
namespace {

using quantizer = void(const float* values, void* blocks, std::int64_t count);
using row_dot = void(int count, float* sum, std::size_t, const void* w, std::size_t, const void* x, std::size_t, int);
using product = void(int columns, float* y, std::size_t stride, const void* w, const void* x, int x_rows, int rows);

using bytes = std::vector<std::byte>;
constexpr std::size_t together = 8;

// Appends a field of eight rows' blocks, a piece of each in turn.
void interleave(const std::byte* field, std::size_t stride, std::size_t size, std::size_t piece, bytes& to) {
    for (std::size_t first = 0; first < size; first += piece) {
        for (std::size_t row = 0; row < together; ++row)
            to.insert(to.end(), field + row * stride + first, field + row * stride + first + piece);
    }
}

void append_q4_0(const std::byte* block, std::size_t stride, bytes& to) {
    interleave(block, stride, 2, 2, to);
    interleave(block + 2, stride, 16, 8, to);
    std::for_each(to.end() - together * 16, to.end(), [](std::byte& codes) { codes ^= std::byte{0x88}; });
}

// Each sub-block's counts for eight rows are packed as a row's are for eight sub-blocks.
void append_q4_k(const std::byte* block, std::size_t stride, bytes& to) {
    using layout = xq::detail::affine_k_layout<4>;
    interleave(block + layout::scale_unit_at, stride, 2, 2, to);
    interleave(block + layout::min_unit_at, stride, 2, 2, to);
    for (std::size_t sub = 0; sub < layout::subs; ++sub) {
        layout::counts across{};
        for (std::size_t row = 0; row < together; ++row) {
            const layout::counts its = layout::load_counts(block + row * stride);
            across.scales |= ((its.scales >> (8 * sub)) & 255) << (8 * row);
            across.mins |= ((its.mins >> (8 * sub)) & 255) << (8 * row);
        }
        to.resize(to.size() + 12);
        layout::store_counts(to.data() + to.size() - 12 - layout::counts_at, across);
    }
    interleave(block + layout::nibbles_at, stride, 128, 8, to);
}

bytes repacked(const weight_task& t) {
    const bool is_k = t.weights == weight_format::q4_k;
    bytes all;
    all.reserve(t.input.size());
    for (std::size_t row = 0; row < t.rows; row += together) {
        for (std::size_t at = 0; at < t.row_bytes(); at += is_k ? 144 : 18)
            (is_k ? append_q4_k : append_q4_0)(&t.input[row * t.row_bytes() + at], t.row_bytes(), all);
    }
    return all;
}

void enter(const weight_task& t, std::vector<implementation>& field) {
    const ggml_library& ggml = loaded_ggml();
    const bool is_k = t.weights == weight_format::q4_k;
    const bool is_8_bit = t.weights == weight_format::q8_0;
    const std::string of_32 = is_8_bit ? "q8_0" : "q4_0";
    const std::string w_type = is_k ? "q4_K" : of_32;
    const std::string x_type = is_k ? "q8_K" : "q8_0";
    const auto x = std::make_shared<bytes>(2 * t.x.size());
    const auto columns = static_cast<int>(t.columns);
    auto* const quantize = ggml.find<quantizer>("quantize_row_" + x_type);
    if (t.x_rows == 1) {
        field.push_back(t.checked([=, &t, dot = ggml.find<row_dot>("ggml_vec_dot_" + w_type + "_" + x_type)] {
            quantize(t.x.data(), x->data(), columns);
            const std::size_t stride = t.row_bytes();
            for (std::size_t n = 0; n < t.rows; ++n)
                dot(columns, t.y() + n, 0, &t.input[n * stride], 0, x->data(), 0, 1);
        }));
    }
    if (!t.repacked || is_8_bit) return;

    const auto w = std::make_shared<bytes>(repacked(t));
    auto* const quantize_four = ggml.find<quantizer>("ggml_quantize_mat_q8_0_4x8");
    auto* const multiply =
        ggml.find<product>((t.x_rows == 1 ? "ggml_gemv_" : "ggml_gemm_") + w_type + "_8x8_" + x_type);
    const auto run = [=, &t] {
        if (t.x_rows == 1) quantize(t.x.data(), x->data(), columns);
        for (std::size_t m = 0; m + 4 <= t.x_rows; m += 4)
            quantize_four(&t.x[m * t.columns], &(*x)[m * t.columns / 32 * 34], columns);
        multiply(columns, t.y(), t.rows, w->data(), x->data(), static_cast<int>(t.x_rows), static_cast<int>(t.rows));
    };
    field.push_back(t.checked(run, "8x8"));
}

}  // namespace
}  // namespace bench::ggml_weights

void enter_weight_peer(const bench::task& given, std::vector<bench::implementation>& field) {
    const auto& t = static_cast<const bench::weight_task&>(given);
    if (!t.exact) bench::ggml_weights::enter(t, field);
}
