// Compressed matrices, and products with them checked against sums in double.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>
#include <xquant/freestanding.hpp>

#include "support/values.hpp"

namespace weight_cases {

using matrix = xq::quantized_view<xq::descriptor>;

inline constexpr xq::block_kind q8_0 = xq::ggml::q8_0{};
inline constexpr xq::block_kind q4_0 = xq::ggml::q4_0{};
inline constexpr xq::block_kind q4_1 = xq::ggml::q4_1{};
inline constexpr xq::block_kind q5_0 = xq::ggml::q5_0{};
inline constexpr xq::block_kind q5_1 = xq::ggml::q5_1{};
inline constexpr xq::block_kind iq4_nl = xq::ggml::iq4_nl{};
inline constexpr xq::block_kind mxfp4 = xq::ggml::mxfp4{};
inline constexpr xq::block_kind q4_k = xq::ggml::q4_k{};
inline constexpr xq::block_kind q5_k = xq::ggml::q5_k{};
inline constexpr xq::block_kind q6_k = xq::ggml::q6_k{};

constexpr xq::descriptor blocks(xq::block_kind kind) { return {.blocks = kind}; }

constexpr xq::tiling groups_of(std::size_t size, int axis = -1) { return {xq::tiling_kind::group, axis, {size}}; }
inline constexpr xq::tiling each_row = xq::per_channel<0>::as_value();

constexpr xq::descriptor signed_codes(int bits, xq::tiling granularity, xq::scale_kind scale = xq::scale_kind::f32) {
    return {.bits = bits,
            .q_min = -(1 << (bits - 1)),
            .q_max = (1 << (bits - 1)) - 1,
            .granularity = granularity,
            .scale = scale};
}

constexpr xq::descriptor unsigned_codes(int bits, xq::tiling granularity, xq::scale_kind scale = xq::scale_kind::f32) {
    xq::descriptor made = signed_codes(bits, granularity, scale);
    made.mapping = xq::mapping_kind::asymmetric;
    made.q_max -= made.q_min;
    made.q_min = 0;
    return made;
}

// Random codes over their whole range, under random parameters: that also spares compiling every encoder. The bytes are
// exactly as many as needed, so that AddressSanitizer sees a read beyond them.
struct tensor {
    [[gnu::noinline]] tensor(const xq::descriptor& its_scheme, const xq::shape& its_shape, std::uint64_t seed = 1)
        : scheme{its_scheme}, shape{its_shape}, cut{xq::layout_of(scheme, shape).value()}, bytes(cut.bytes()) {
        test::random_generator rng{seed};
        for (std::byte& each : bytes) each = static_cast<std::byte>(rng.below(256));
        const auto some_scale = [&] { return static_cast<float>(rng.between(1 << 20, 1 << 23)) * 0x1p-24F; };
        const std::size_t block_bytes = xq::detail::extent_of(scheme.blocks).bytes;
        for (std::size_t block = 0; block < cut.param_shape.size(); ++block) {
            const std::size_t at = block * block_bytes + (scheme.blocks == q6_k ? 208 : 0);
            if (scheme.blocks == xq::block_kind::none) {
                set_scale(block, some_scale());
            } else if (scheme.blocks == mxfp4) {
                bytes[at] = static_cast<std::byte>(rng.between(124, 128));
            } else {
                put(at, xq::f16{rng.next_normal()});
                if (has_minimums()) put(at + 2, xq::f16{rng.next_normal()});
            }
            if (scheme.convention == xq::convention_kind::openvino)
                put(cut.code_bytes + cut.scale_bytes + 4 * block, 1 + some_scale());
        }
    }

    // Integers with these bytes for codes, which repeat, scales of 1 and zero points of 0.
    static tensor of_codes(const xq::descriptor& scheme, const xq::shape& shape, const std::vector<int>& codes) {
        tensor made{scheme, shape};
        for (std::size_t i = 0; i < made.bytes.size(); ++i)
            made.bytes[i] = static_cast<std::byte>(i < made.cut.code_bytes ? codes[i % codes.size()] : 0);
        for (std::size_t block = 0; block < made.cut.param_shape.size(); ++block) made.set_scale(block, 1);
        return made;
    }

    template <class T>
    void put(std::size_t at, T value) {
        std::memcpy(&bytes[at], &value, sizeof value);
    }

    void set_scale(std::size_t block, float scale) {
        const std::size_t at = cut.code_bytes + block * xq::detail::bytes_of(scheme.scale);
        if (scheme.scale == xq::scale_kind::f32) put(at, scale);
        if (scheme.scale == xq::scale_kind::f16) put(at, xq::f16{scale});
        if (scheme.scale == xq::scale_kind::bf16) put(at, xq::bf16{scale});
        if (scheme.scale == xq::scale_kind::power_of_two)
            put(at, static_cast<std::uint8_t>(xq::power_of_two::encode(scale)));
    }

    // Of a block format, or of bytes around zero with scales for each row.
    [[nodiscard]] tensor first_row() const {
        tensor row{scheme, {1, shape[1]}};
        for (std::size_t i = 0; i < row.bytes.size(); ++i)
            row.bytes[i] = bytes[i < row.cut.code_bytes ? i : cut.code_bytes + i - row.cut.code_bytes];
        return row;
    }

    [[nodiscard]] bool has_minimums() const {
        return scheme.blocks == q4_1 || scheme.blocks == q5_1 || scheme.blocks == q4_k || scheme.blocks == q5_k;
    }

    [[nodiscard]] matrix view() const { return {scheme, bytes, shape}; }

    [[nodiscard, gnu::noinline]] std::vector<float> decoded() const {
        std::vector<float> values(shape.size());
        REQUIRE(xq::decompress(view(), values).ok());
        return values;
    }

    // What each weight would be with a code of 0, for the formats that have minimums.
    [[nodiscard]] std::vector<float> minimums() const {
        if (!has_minimums()) return std::vector<float>(shape.size());
        tensor cleared = *this;
        const std::size_t block_bytes = xq::detail::extent_of(scheme.blocks).bytes;
        for (std::size_t i = 0; i < bytes.size(); ++i) {
            if (i % block_bytes >= (cut.block_shape[-1] == 32 ? 4U : 16U)) cleared.bytes[i] = {};
        }
        return cleared.decoded();
    }

    xq::descriptor scheme;
    xq::shape shape;
    xq::layout cut;
    std::vector<std::byte> bytes;
};

// weight-kernels.md (3), or (5) with minimums.
inline bool within_bound(float result, std::span<const float> w, std::span<const float> x,
                         std::span<const float> minimums = {}) {
    double sum = 0;
    double size = 0;
    for (std::size_t k = 0; k < w.size(); ++k) {
        sum += double{w[k]} * x[k];
        size += (std::abs(double{w[k]}) + (minimums.empty() ? 0 : 2 * std::abs(minimums[k]))) * std::abs(x[k]);
    }
    const double roundings = static_cast<double>(std::min(w.size(), w.size() / 16 + 520) + 6) * 0x1p-24;
    return std::abs(result - sum) <= roundings / (1 - roundings) * size;
}

// Scratch memory of exactly the size asked for, at an odd address. The parts run last first.
template <class Weights, class X>
std::vector<float> product(const Weights& w, const X& x, std::size_t parts = 1) {
    std::vector<float> y(x.shape()[0] * w.shape()[0], test::nan);
    std::vector<std::byte> scratch(xq::matmul_scratch_bytes(x.shape()) + 1, std::byte{0xFF});
    for (std::size_t index = parts; index-- > 0;)
        REQUIRE(xq::matmul(w, x, y, std::span{scratch}.subspan(1), {index, parts}).ok());
    return y;
}

inline xq::repacked_view<xq::descriptor> repacked(const tensor& w, std::vector<std::byte>& bytes) {
    bytes.assign(xq::repacked_bytes(w.scheme, w.shape), std::byte{0xFF});
    REQUIRE(xq::repack(w.view(), bytes, {2, 3}).ok());
    REQUIRE(xq::repack(w.view(), bytes, {0, 3}).ok());
    return xq::repack(w.view(), bytes, {1, 3}).value();
}

// The result is within the bound, and has the same bits in parts and repacked.
template <class X>
std::vector<float> check_product(const tensor& w, const X& x, const std::vector<float>& x_values, bool as_integers) {
    const std::size_t outputs = w.shape[0];
    const std::size_t columns = w.shape[1];
    const std::vector<float> y = product(w.view(), x);
    const std::vector<float> weights = w.decoded();
    const std::vector<float> minimums = as_integers ? w.minimums() : std::vector<float>(weights.size());
    const auto row = [columns](const std::vector<float>& all, std::size_t index) {
        return std::span{all}.subspan(index * columns, columns);
    };
    std::size_t right = 0;
    while (right < y.size() && within_bound(y[right], row(weights, right % outputs), row(x_values, right / outputs),
                                            row(minimums, right % outputs)))
        ++right;
    REQUIRE(right == y.size());
    REQUIRE(test::same_bits(product(w.view(), x, 3), y));
    std::vector<std::byte> bytes;
    REQUIRE(test::same_bits(product(repacked(w, bytes), x, 2), y));
    return y;
}

// With floats and with 8-bit activations. The first row alone must give what it gave among the others.
inline void check_products(const xq::descriptor& scheme, std::size_t outputs, std::size_t columns, std::size_t rows) {
    CAPTURE(outputs);
    CAPTURE(columns);
    CAPTURE(rows);
    const tensor w{scheme, {outputs, columns}};
    const std::vector<float> x = test::make_normal_values(rows * columns, 2);
    const xq::descriptor bytes = columns % 32 == 0 ? blocks(q8_0) : signed_codes(8, groups_of(64));
    const tensor x8{bytes, {rows, columns}, 2};
    const std::vector<float> by_floats = check_product(w, xq::view<const float>{x, {rows, columns}}, x, false);
    const std::vector<float> by_bytes = check_product(w, x8.view(), x8.decoded(), true);
    if (rows == 0) return;

    const std::vector<float> first(x.begin(), x.begin() + static_cast<std::ptrdiff_t>(columns));
    std::vector<float> y(outputs, test::nan);
    REQUIRE(xq::matvec(w.view(), first, y).ok());
    REQUIRE(test::same_bits_up_to(y, by_floats) == outputs);
    const tensor first8 = x8.first_row();
    REQUIRE(xq::matvec(w.view(), first8.view(), y).ok());
    REQUIRE(test::same_bits_up_to(y, by_bytes) == outputs);
}

}  // namespace weight_cases
