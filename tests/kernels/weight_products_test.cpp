#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <vector>
#include <xquant/freestanding.hpp>

#include "kernels/weight_cases.hpp"

namespace weight_cases {
namespace {

constexpr std::array ggml_kinds{q8_0, q4_0, q4_1, q5_0, q5_1, iq4_nl, mxfp4, q4_k, q5_k, q6_k};

constexpr xq::descriptor with_mapping(xq::descriptor scheme, xq::mapping_kind mapping) {
    scheme.mapping = mapping;
    return scheme;
}

constexpr std::array fast_integers{
    signed_codes(4, groups_of(32)),
    signed_codes(4, groups_of(96), xq::scale_kind::f16),
    signed_codes(4, each_row),
    unsigned_codes(4, groups_of(32), xq::scale_kind::f16),
    unsigned_codes(4, each_row),
    with_mapping(unsigned_codes(4, groups_of(64)), xq::mapping_kind::symmetric),
    with_mapping(signed_codes(4, xq::per_block<5, 64>::as_value()), xq::mapping_kind::asymmetric),
    signed_codes(8, each_row, xq::scale_kind::bf16),
    signed_codes(8, {}),
    unsigned_codes(8, groups_of(32)),
    with_mapping(signed_codes(8, each_row), xq::mapping_kind::asymmetric),
};

constexpr std::array others{
    signed_codes(3, groups_of(32)),
    unsigned_codes(12, each_row),
    signed_codes(4, groups_of(16)),
    signed_codes(8, groups_of(4, 0)),
    xq::describe<xq::scheme<xq::symmetric, xq::nf4, xq::per_group<64>>>(),
    xq::describe<xq::mx::fp6_e2m3>(),
    xq::describe<xq::scheme<xq::asymmetric, xq::uints<8>, xq::per_channel<0>, xq::conventions::openvino>>(),
};

}  // namespace

TEST_CASE("products with ggml's blocks") {
    for (const xq::block_kind kind : ggml_kinds) {
        CAPTURE(kind);
        const std::size_t size = xq::detail::extent_of(kind).size;
        check_products(blocks(kind), 35, 3 * size, 5);
        check_products(blocks(kind), 1, size, 2);
        check_products(blocks(kind), 3, 1024 + (size == 32 ? 6 : 1) * size, 3);
    }
}

TEST_CASE("products with integers of 4 and 8 bits") {
    for (std::size_t i = 0; i < fast_integers.size(); ++i) {
        CAPTURE(i);
        check_products(fast_integers[i], 18, 172, 5);
        check_products(fast_integers[i], 3, 33, 1);
        check_products(fast_integers[i], 3, 1056 + 32 * (i % 2), 2);
    }
    check_products(unsigned_codes(4, groups_of(32)), 3, 1056, 2);
}

TEST_CASE("products with any other scheme") {
    for (std::size_t i = 0; i < others.size(); ++i) {
        CAPTURE(i);
        check_products(others[i], 9, 37, 4);
        check_products(others[i], 5, 1045, 2);
    }
}

TEST_CASE("products of every small shape") {
    for (const xq::descriptor& scheme : {unsigned_codes(4, groups_of(32)), signed_codes(8, each_row), others[0]}) {
        for (const std::size_t outputs : {0U, 1U, 16U, 17U}) {
            for (const std::size_t columns : {0U, 1U, 2U, 31U, 32U, 34U}) {
                for (const std::size_t rows : {0U, 1U, 3U}) check_products(scheme, outputs, columns, rows);
            }
        }
    }
}

TEST_CASE("products that take several passes") {
    for (const xq::descriptor& scheme : {blocks(q4_0), unsigned_codes(4, groups_of(96)), others[0]}) {
        check_products(scheme, 2, 16384 + 1056, 1);
        check_products(scheme, 2, 32, 131);
    }
    check_products(blocks(q4_0), 1, 2784, xq::detail::pass_workspace::max_rows);
}

TEST_CASE("a part writes its own outputs alone") {
    for (const xq::descriptor& scheme : {blocks(q4_0), others[0]}) {
        const tensor w{scheme, {50, 32}};
        const std::vector<float> x = test::make_normal_values(32);
        std::vector<int> writers(50);
        for (std::size_t index = 0; index < 7; ++index) {
            std::vector<float> y(50, test::nan);
            REQUIRE(xq::matvec(w.view(), x, y, {index, 7}).ok());
            for (std::size_t n = 0; n < y.size(); ++n) writers[n] += std::isnan(y[n]) ? 0 : 1;
        }
        CHECK(writers == std::vector<int>(50, 1));
    }
}

TEST_CASE("against floats, each weight is the one that decompress gives") {
    for (const xq::block_kind kind : ggml_kinds) {
        CAPTURE(kind);
        tensor w{blocks(kind), {2, 256}};
        if (kind == mxfp4) {
            for (const std::size_t exponent : {0U, 1U, 2U}) w.put(17 * exponent, static_cast<std::uint8_t>(exponent));
        }
        const std::vector<float> weights = w.decoded();
        std::vector<float> identity(256 * 256);
        for (std::size_t k = 0; k < 256; ++k) identity[k * 257] = 1;
        const std::vector<float> y = product(w.view(), xq::view<const float>{identity, {256, 256}});
        std::size_t same = 0;
        while (same < y.size() && y[same] == weights[same % 2 * 256 + same / 2]) ++same;
        CHECK(same == y.size());
    }
}

TEST_CASE("integer sums do not saturate") {
    for (const int bits : {4, 8}) {
        for (const std::size_t rows : {1U, 4U}) {
            const auto top = static_cast<float>((1 << bits) - 1);
            const tensor high = tensor::of_codes(unsigned_codes(bits, each_row), {1, 64}, {0xFF});
            const tensor low = tensor::of_codes(signed_codes(bits, each_row), {1, 64}, {bits == 4 ? 0x88 : 0x80});
            for (const float code : {127.0F, -128.0F}) {
                const tensor x = tensor::of_codes(signed_codes(8, each_row), {rows, 64}, {static_cast<int>(code)});
                CHECK(product(high.view(), x.view()) == std::vector<float>(rows, 64 * top * code));
                CHECK(product(low.view(), x.view()) == std::vector<float>(rows, -32 * (top + 1) * code));
            }
        }
    }

    const tensor unsigned_bytes = tensor::of_codes(unsigned_codes(8, {}), {1, 64}, {250});
    const tensor signed_bytes = tensor::of_codes(signed_codes(8, {}), {1, 64}, {120});
    CHECK(product(unsigned_bytes.view(), signed_bytes.view())[0] == 1'920'000);
    CHECK(product(signed_bytes.view(), unsigned_bytes.view())[0] == 1'920'000);
}

TEST_CASE("rows of nibbles may start inside a byte") {
    const tensor w = tensor::of_codes(signed_codes(4, {}), {3, 3}, {0xE1, 0xC3, 0xA5, 0x87, 0x0F});
    const std::vector<float> x{1, 10, 100};
    CHECK(product(w.view(), xq::view{x, {1, 3}}) == std::vector<float>{281, -554, -173});
}

TEST_CASE("activations of any scheme") {
    const tensor w{blocks(q4_0), {3, 96}};
    for (const xq::descriptor& scheme : {signed_codes(8, {}), signed_codes(8, each_row, xq::scale_kind::f16),
                                         signed_codes(8, xq::per_block<2, 32>::as_value()), unsigned_codes(8, {}),
                                         signed_codes(8, groups_of(16)), blocks(q5_1)}) {
        const tensor x{scheme, {4, 96}};
        check_product(w, x.view(), x.decoded(), false);
    }
}

TEST_CASE("a product names a stored scale that is at fault") {
    const auto check = [](const xq::descriptor& scheme, std::size_t at, std::uint16_t bits, std::size_t block) {
        tensor bad{scheme, {3, 64}};
        bad.put(at, bits);
        const tensor sound{blocks(q8_0), {3, 64}};
        const std::vector<float> zeros(3 * 64);
        std::vector<float> y(9);
        std::vector<std::byte> room(std::max(xq::matmul_scratch_bytes({3, 64}), xq::repacked_bytes(scheme, {3, 64})));
        for (const xq::status refused :
             {xq::matmul(bad.view(), sound.view(), y, room), xq::matmul(sound.view(), bad.view(), y, room),
              xq::matmul(bad.view(), xq::view{zeros, {3, 64}}, y, room), xq::repack(bad.view(), room).status()}) {
            CHECK(refused.code() == xq::errc::invalid_scale);
            CHECK(refused.index() == block);
        }
    };
    check(blocks(q4_0), 3 * 18, 0x7C00, 3);
    check(blocks(q8_0), 5 * 34, 0xFE00, 5);
    check(blocks(q4_1), 20 + 2, 0x7C00, 1);
    check(blocks(mxfp4), 2 * 17, 0x00FF, 2);
    check(signed_codes(8, each_row, xq::scale_kind::f16), 192 + 2, 0xBC00, 1);
    check(signed_codes(4, each_row, xq::scale_kind::f16), 96 + 4, 0, 2);
    check(signed_codes(3, each_row, xq::scale_kind::f16), 72, 0x7C00, 0);
}

TEST_CASE("a NaN among the activations reaches its own row of the result") {
    for (const xq::descriptor& scheme : {signed_codes(4, each_row), signed_codes(3, each_row)}) {
        const tensor w{scheme, {1, 34}};
        std::vector<float> x = test::make_normal_values(68);
        x[34] = test::nan;
        const std::vector<float> y = product(w.view(), xq::view<const float>{x, {2, 34}});
        CHECK(std::isfinite(y[0]));
        CHECK(std::isnan(y[1]));
    }
}

}  // namespace weight_cases
