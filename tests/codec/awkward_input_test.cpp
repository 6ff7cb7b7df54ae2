// Inputs that have broken other quantizers.
#include <doctest/doctest.h>
#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>
#include <xquant/xquant.hpp>

#include "codec/samples.hpp"
#include "support/values.hpp"

namespace awkward_input_test {

struct outcome {
    std::vector<int> codes;
    std::vector<float> scales;
    int zero_point;
};

outcome compress(const char* text, const std::vector<float>& x, const xq::shape& shape) {
    const auto q = xq::compress(samples::scheme(text), xq::view{x, shape}).value();
    outcome made{{}, {q.scales().begin(), q.scales().end()}, q.params_at(0).zero_point};
    for (std::size_t i = 0; i < x.size(); ++i) made.codes.push_back(q.code(i));
    return made;
}

TEST_CASE("NaN or infinity where parameters are chosen is named, in every kind of scheme") {
    for (const char* text :
         {"int8,tensor", "uint8,channel=0", "uint4,channel=1", "int4,group=8", "int4,group=32,mse", "fp8_e4m3",
          "nf4,group=64", "mxfp4_e2m1", "ternary", "int8,convention=paddle", "uint8,convention=openvino"}) {
        INFO(std::string_view{text});
        const xq::descriptor scheme = samples::scheme(text);
        for (std::size_t at = 0; at < 1400; at += 37) {
            std::vector<float> x = test::make_normal_values(1400);
            x.back() = test::nan;
            x[at] = std::array{test::nan, -test::nan, test::infinity, -test::infinity}[at % 4];
            const xq::view matrix{x, {20, 70}};
            std::vector<float> y(x.size());
            for (const xq::status refused : {xq::compress(scheme, matrix).status(),
                                             xq::fake_quantize(scheme, matrix, y), xq::min_max(x).status()}) {
                REQUIRE(refused.code() == xq::errc::non_finite);
                REQUIRE(refused.index() == at);
            }
        }
    }
}

void check_within_a_step(const std::string& text, float a, float b) {
    INFO(text, " on ", a, " and ", b);
    const xq::descriptor scheme = samples::scheme(text);
    std::vector<float> x;  // enough blocks to fill the lanes
    for (int i = 0; i < 200; ++i) x.insert(x.end(), {a, b, a / 3, 0.0F});
    const auto q = xq::compress(scheme, xq::view{x, {20, 40}}).value();
    const std::vector<float> back = samples::round_trip(scheme, x, {20, 40});
    const float scale = q.params_at(0).scale;
    REQUIRE((std::isfinite(scale) && scale > 0));
    CHECK(back[3] == 0);
    for (std::size_t i = 0; i < 4; ++i) CHECK(std::abs(static_cast<double>(back[i]) - x[i]) <= 1.0000002 * scale);
    for (const int end : {scheme.q_min, scheme.q_max}) {
        CHECK(std::isfinite(static_cast<float>(end - q.params_at(0).zero_point) * scale));
    }
}

TEST_CASE("zeros, a constant, denormals and the largest floats keep a usable scale") {
    constexpr xq::range cases[]{
        {0, 0},       {-0.0F, -0.0F},    {7, 7},       {-7, -7},      {1e-45F, -1e-45F},  {1e-39F, 3e-40F},
        {FLT_MIN, 0}, {-FLT_MAX, 1e30F}, {FLT_MAX, 0}, {-FLT_MAX, 0}, {FLT_MAX, -FLT_MAX}};
    for (const std::string format :
         {"int8", "uint8", "int4,narrow", "int2", "uint2", "int16", "uint16", "int5,asymmetric", "uint4,symmetric"}) {
        for (const char* convention : {",convention=onnx", ",convention=pytorch", ",convention=tflite"}) {
            for (const auto [a, b] : cases) check_within_a_step(format + convention, a, b);
        }
        for (const char* stored : {",scale=f16", ",scale=bf16", ",scale=pow2"}) {
            for (const auto [a, b] : std::span{cases}.first(7)) check_within_a_step(format + stored, a, b);
        }
    }
}

TEST_CASE("a scale too large for its type is an error that names the block") {
    std::vector<float> x(64 * 32, 1.0F);
    x[41 * 32] = 1e7F;
    for (const char* text : {"int8,group=32,scale=f16", "uint4,group=32,scale=f16", "nf4,group=32,scale=f16"}) {
        const xq::status refused = xq::compress(samples::scheme(text), x).status();
        CHECK(refused.code() == xq::errc::scale_overflow);
        CHECK(refused.index() == 41);
    }
}

TEST_CASE("an all-zero row beside a constant one") {
    std::vector<float> x(64, 0.0F);
    std::fill(x.begin() + 32, x.end(), 7.0F);
    const outcome made = compress("int4,narrow,group=32", x, {2, 32});
    CHECK(made.scales == std::vector{1.0F, 1.0F});
    CHECK(made.codes == std::vector<int>(x.begin(), x.end()));
}

TEST_CASE("a range so small that the scale's reciprocal overflows") {
    const std::vector x{1.27e-37F, -5e-38F, 0.0F, 1e-38F};
    CHECK(compress("int8,tensor", x, {4}).codes == std::vector{11, -4, 0, 1});
    CHECK(samples::codes("int8,tensor", x, {1e-39F, 0}) == std::vector{127, -50, 0, 10});
    CHECK(samples::codes("int8,tensor,convention=pytorch", x, {1e-39F, 0}) == std::vector{127, -50, 0, 10});
}

TEST_CASE("a range whose width overflows") {
    const outcome made = compress("uint8,tensor", {-1.5e38F, 0, 1e38F, 3e38F}, {4});
    CHECK(made.scales == std::vector{1.7647059e36F});
    CHECK(made.zero_point == 85);
    CHECK(made.codes == std::vector{0, 85, 142, 255});
}

TEST_CASE("ties round to even before the zero point is added, and a quotient is a true one, in body and tail") {
    CHECK(samples::codes("int8,tensor", {0.25F, 0.75F, 1.25F, -0.25F, -0.75F}, {0.5F, 1}) ==
          std::vector{1, 3, 3, 1, -1});
    for (std::size_t length = 1; length <= 130; ++length) {
        CHECK(samples::codes("int8,tensor", std::vector(length, 1.25F), {0.5F, 0}) == std::vector(length, 2));
        CHECK(samples::codes("int8,tensor", std::vector(length, 2.25F), {0.3F, 0}) == std::vector(length, 7));
        CHECK(samples::codes("int8,tensor", std::vector(length, 1.55F), {0.1F, 0}) == std::vector(length, 15));
    }
}

// The one quotient up to 256 that a divisor gets wrong if its second term is rounded twice.
TEST_CASE("one over the float below two is more than a half") {
    CHECK(samples::codes("int8,tensor", std::vector(128, 1.0F), xq::params{0x1.FFFFFEp0F, 0}) == std::vector(128, 1));
}

TEST_CASE("a row's short last group has a scale of its own") {
    const outcome made = compress("int4,narrow,group=4", {1, -7, 3, 2, 14, -4, 70, 10, -20, 30, 0.5F, 3.5F}, {2, 6});
    CHECK(made.scales == std::vector{1.0F, 2.0F, 10.0F, 0.5F});
    CHECK(made.codes == std::vector{1, -7, 3, 2, 7, -2, 7, 1, -2, 3, 1, 7});
}

TEST_CASE("an odd count of nibbles has ONNX's bytes") {
    const std::vector<float> x{1, -2, 3, -4, 5, -6, 7, -8, -1};
    const auto q = xq::compress(samples::scheme("int4,asymmetric,tensor"), xq::view{x, {3, 3}}).value();
    CHECK(test::same_bits(q.packed_codes(), std::vector<std::uint8_t>{0xE1, 0xC3, 0xA5, 0x87, 0x0F}));
}

TEST_CASE("an f16 scale does not underflow to zero") {
    const outcome made = compress("int8,tensor,scale=f16", {2e-6F, -1e-6F, 0, 5e-7F}, {4});
    CHECK(made.scales == std::vector{0x1p-24F});
    CHECK(made.codes == std::vector{34, -17, 0, 8});
}

TEST_CASE("a negative axis counts from the end") {
    const std::vector x(8, 4.0F);
    const std::vector scales{1.0F, 2.0F};
    CHECK(samples::codes("int8,channel=-1", x, xq::params_view{scales}, {2, 2, 2}) ==
          std::vector{4, 2, 4, 2, 4, 2, 4, 2});
    CHECK(samples::codes("int8,channel=1", x, xq::params_view{scales}, {2, 2, 2}) ==
          std::vector{4, 4, 2, 2, 4, 4, 2, 2});
    for (const char* text : {"int8,channel=-4", "int8,channel=3", "int8,block=2x2x2x2"}) {
        CHECK(xq::compress(samples::scheme(text), xq::view{x, {2, 2, 2}}).status().code() == xq::errc::invalid_axis);
    }
}

TEST_CASE("empty tensors") {
    const std::span<float> nothing;
    for (const char* text : {"int8,tensor", "uint3,channel=0", "uint8,channel=1", "int4,group=32", "int4,mse"}) {
        for (const xq::shape& shape : {xq::shape{0, 4}, xq::shape{4, 0}, xq::shape{0, 0}, xq::shape{3000, 0}}) {
            const auto q = xq::compress(samples::scheme(text), xq::view{nothing, shape}).value();
            CHECK(std::ranges::all_of(q.scales(), [](float scale) { return scale == 1; }));
            CHECK(xq::decompress(q, nothing).ok());
            CHECK(xq::fake_quantize(samples::scheme(text), xq::view{nothing, shape}, nothing).ok());
        }
    }
    CHECK(samples::codes("int8,tensor", {}, {}, {0, 4}).empty());
}

#ifdef MAP_NORESERVE  // A microcontroller has no such memory.
// Zeros that cost nothing until they are touched.
template <class T>
class sparse {
public:
    explicit sparse(std::size_t count)
        : count_{count},
          start_{mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                      -1, 0)} {
        REQUIRE(start_ != MAP_FAILED);
    }
    sparse(const sparse&) = delete;
    sparse& operator=(const sparse&) = delete;
    ~sparse() { munmap(start_, count_ * sizeof(T)); }

    [[nodiscard]] std::span<T> all() const { return {static_cast<T*>(start_), count_}; }

private:
    std::size_t count_;
    void* start_;
};

TEST_CASE("more than 2^31 elements") {
    const xq::shape shape{65537, 32768};
    const sparse<float> x{shape.size()};
    x.all().back() = 1;

    const xq::descriptor scheme = samples::scheme("int4,group=32");
    const xq::layout cut = xq::layout_of(scheme, shape).value();
    CHECK(cut.code_bytes == 1'073'758'208);
    CHECK(cut.param_shape.size() == 67'109'888);
    const sparse<std::byte> bytes{cut.bytes()};
    REQUIRE(xq::compress_into(scheme, xq::view{x.all(), shape}, bytes.all(), {65536, 65537}).ok());
    std::vector<float> row(shape[1]);
    REQUIRE(xq::decompress_rows(xq::quantized_view{scheme, bytes.all(), shape}, 65536, 1, row).ok());
    CHECK(row.back() == 1);

    // The whole takes seconds, so one build does it.
    if (std::string_view{XQUANT_TEST_VARIANT} == "dispatch") {
        const sparse<std::int8_t> codes{shape.size()};
        REQUIRE(xq::quantize(samples::scheme("int8,tensor"), xq::view{x.all(), shape}, xq::params{0.5F, 0}, codes.all())
                    .ok());
        CHECK(codes.all().back() == 2);
    }
}
#endif

}  // namespace awkward_input_test
