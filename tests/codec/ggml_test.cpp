// ggml's block formats. recorded_test.cpp replays the real ggml's bytes and values.
#include <doctest/doctest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/samples.hpp"
#include "support/processor.hpp"
#include "support/values.hpp"

namespace ggml_blocks {
namespace {

struct known_format {
    std::string name;
    std::size_t size;
    std::size_t bytes;
    std::vector<std::size_t> f16_offsets;
    float fits;  // a lone value that the scale's f16 can still hold
    float too_large;
};

const std::vector<known_format>& formats() {
    static const std::vector<known_format> all{
        {"q8_0", 32, 34, {0}, 8.32e6F, 8.33e6F},        {"q4_0", 32, 18, {0}, 524159, 524160},
        {"q4_1", 32, 20, {0, 2}, 982799, 982800},       {"q5_0", 32, 22, {0}, 1048319, 1048320},
        {"q5_1", 32, 24, {0, 2}, 2031119, 2031120},     {"iq4_nl", 32, 18, {0}, 7e6F, 9e6F},
        {"mxfp4", 32, 17, {}, FLT_MAX, test::infinity}, {"q4_k", 256, 144, {0, 2}, 6.19e7F, 6.2e7F},
        {"q5_k", 256, 176, {0, 2}, 1.279e8F, 1.28e8F},  {"q6_k", 256, 210, {208}, 2.68e8F, 2.69e8F}};
    return all;
}

std::vector<std::byte> blocks_of(const std::string& name, const std::vector<float>& x) {
    return samples::compressed(samples::scheme(name), x, {x.size()});
}

std::vector<std::byte> block_from(const std::string& name, std::vector<float> start) {
    start.resize(32);
    return blocks_of(name, start);
}

xq::status try_compress(const known_format& format, const std::vector<float>& x) {
    std::vector<std::byte> bytes(x.size() / format.size * format.bytes);
    return xq::compress_into(samples::scheme(format.name), x, bytes);
}

xq::status try_decompress(const std::string& name, const std::vector<std::byte>& bytes, std::size_t size) {
    std::vector<float> y(size);
    return xq::decompress(xq::quantized_view{samples::scheme(name), bytes, {size}}, y);
}

TEST_CASE("ggml: the inputs that tell its reference from other builds and rules") {
    CHECK((static_cast<int>(block_from("q4_0", {24, 13.5F})[3]) & 15) == 4);  // 3 with FMA
    CHECK(static_cast<int>(block_from("q8_0", {11, 5.5F})[3]) == 63);         // 64 with 127 / peak
    CHECK(static_cast<int>(block_from("q8_0", {127, 0.5F})[3]) == 1);         // 0 with ties to even
    CHECK(static_cast<int>(block_from("q8_0", {127, 0.49999997F})[3]) == 0);
    CHECK(static_cast<int>(block_from("mxfp4", {7.9999995F})[0]) == 128);  // 127 with an exact logarithm

    std::vector<float> x{4, 0.75F, 2.5F};
    x.resize(32);
    const std::vector<float> y = samples::round_trip(samples::scheme("mxfp4"), x, {32});
    CHECK((y[0] == 4 && y[1] == 0.5F && y[2] == 2));

    // The first of two peaks decides the scale's sign.
    CHECK(static_cast<int>(block_from("q4_0", {8, -8})[1]) == 0xBC);
    CHECK(static_cast<int>(block_from("q4_0", {-8, 8})[1]) == 0x3C);
}

TEST_CASE("ggml: a block's bytes depend on neither its place, its neighbours nor the alignment") {
    for (const known_format& format : formats()) {
        INFO(format.name);
        const std::size_t blocks = format.size == 32 ? 83 : 5;
        const std::vector<float> x = test::make_normal_values(blocks * format.size);
        const std::vector<std::byte> whole = blocks_of(format.name, x);
        for (std::size_t first = 1; first < blocks; first += first / 2 + 1) {
            std::vector<std::byte> rest(1 + (blocks - first) * format.bytes);
            const std::span<std::byte> odd = std::span{rest}.subspan(1);
            REQUIRE(
                xq::compress_into(samples::scheme(format.name), std::span{x}.subspan(first * format.size), odd).ok());
            CHECK(std::ranges::equal(odd, std::span{whole}.last(odd.size())));
        }
    }
}

#if defined(XQUANT_SIMD) && defined(__x86_64__)  // No other build has streaming stores.
TEST_CASE("ggml: a large output has the same bytes with streaming stores as without") {
    const xq_test::cpu_vendor_override as_amd{xq_test::cpu_vendor::amd};
    REQUIRE(xq::detail::should_stream(SIZE_MAX));
    const std::vector<float> part = test::make_normal_values(32 * 41);
    const std::vector<std::byte> bytes = blocks_of("q8_0", part);
    std::vector<float> x;
    std::vector<std::byte> expected;
    while (!xq::detail::should_stream(x.size())) {
        x.insert(x.end(), part.begin(), part.end());
        expected.insert(expected.end(), bytes.begin(), bytes.end());
    }
    CHECK(bool{blocks_of("q8_0", x) == expected});

    const xq_test::cpu_vendor_override as_intel{xq_test::cpu_vendor::intel};
    REQUIRE_FALSE(xq::detail::should_stream(x.size()));
    CHECK(bool{blocks_of("q8_0", x) == expected});
}
#endif

// No outside reference has these bytes. The sums are the scalar build's, and every other build must match them.
TEST_CASE("ggml: the K formats' searches end alike in every build") {
    std::vector<float> x = test::make_normal_values(256 * 9);
    for (std::size_t i = 0; i < 256; ++i) {
        x[i] += 5;
        x[256 + i] *= i % 9 == 0 ? 1.0F : 0.0F;
        x[512 + i] *= 1e-5F;
        x[768 + i] = -0.3F;
    }
    const auto checksum = [&](const std::string& name) {
        std::uint32_t sum = 0;
        for (const std::byte next : blocks_of(name, x)) sum = sum * 1000003 + static_cast<std::uint32_t>(next);
        return sum;
    };
    CHECK(checksum("q4_k") == 3140958629);
    CHECK(checksum("q5_k") == 2567307635);
    CHECK(checksum("q6_k") == 3393360011);
}

TEST_CASE("ggml: NaN and infinity are refused, by their index") {
    test::random_generator rng{3};
    for (const known_format& format : formats()) {
        for (const float bad : {test::nan, -test::nan, test::infinity, -test::infinity}) {
            std::vector<float> x = test::make_normal_values(1280);
            const std::size_t at = rng.below(x.size());
            x[at] = bad;
            const xq::status refused = try_compress(format, x);
            CHECK_MESSAGE((refused.code() == xq::errc::non_finite && refused.index() == at), format.name);
        }
    }
}

TEST_CASE("ggml: a scale beyond f16 is refused, by its block, and one just within works") {
    for (const known_format& format : formats()) {
        INFO(format.name);
        std::vector<float> x(3 * format.size);
        float& lone = x[2 * format.size + 7];
        lone = format.fits;
        const float back = samples::round_trip(samples::scheme(format.name), x, {x.size()})[2 * format.size + 7];
        CHECK(std::abs(back / lone - 1) <= (format.f16_offsets.empty() ? 0.25F : 0.01F));
        if (format.f16_offsets.empty()) continue;
        for (const float large : {format.too_large, -format.too_large, FLT_MAX, -FLT_MAX}) {
            lone = large;
            const xq::status refused = try_compress(format, x);
            CHECK((refused.code() == xq::errc::scale_overflow && refused.index() == 2));
        }
    }
}

TEST_CASE("ggml: values of any size are refused or come back near") {
    for (const known_format& format : formats()) {
        for (int exponent = -149; exponent < 126; exponent += 7) {
            INFO(format.name, " at 2^", exponent);
            std::vector<float> x = test::make_normal_values(format.size);
            const float unit = std::ldexp(1.0F, exponent);
            for (float& value : x) value *= unit;
            if (exponent > 13 && try_compress(format, x).code() == xq::errc::scale_overflow) continue;
            const std::vector<float> y = samples::round_trip(samples::scheme(format.name), x, {x.size()});
            const auto near = [&](float a, float b) { return std::abs(a - b) <= unit + 4e-6F; };
            CHECK(std::ranges::equal(x, y, near));
        }
    }
}

TEST_CASE("ggml: a block whose values would not be finite is refused, by its index") {
    for (const known_format& format : formats()) {
        for (const std::size_t offset : format.f16_offsets) {
            for (const std::byte high : {std::byte{0x7C}, std::byte{0xFE}}) {
                std::vector<std::byte> bytes(3 * format.bytes);
                bytes[format.bytes + offset + 1] = high;
                const xq::status refused = try_decompress(format.name, bytes, 3 * format.size);
                CHECK_MESSAGE((refused.code() == xq::errc::invalid_scale && refused.index() == 1), format.name);
            }
        }
    }
    const auto decodes = [](int exponent, int codes) {
        std::vector<std::byte> bytes(17);
        bytes.front() = static_cast<std::byte>(exponent);
        bytes.back() = static_cast<std::byte>(codes);
        return try_decompress("mxfp4", bytes, 32).ok();
    };
    CHECK((decodes(252, 0xF7) && decodes(253, 0xD5) && decodes(254, 0xB3)));
    CHECK_FALSE((decodes(253, 0x06) || decodes(253, 0xE0) || decodes(254, 0x40) || decodes(255, 0)));
}

TEST_CASE("ggml: a row must be whole blocks") {
    for (const known_format& format : formats()) {
        const xq::descriptor scheme = samples::scheme(format.name);
        CHECK(xq::layout_of(scheme, {2, format.size + 16}).status().code() == xq::errc::partial_block);
        CHECK(xq::layout_of(scheme, {3, 2 * format.size}).value().bytes() == 6 * format.bytes);
    }
}

}  // namespace
}  // namespace ggml_blocks
