#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {
namespace {

xq::difference difference_between(const tensor& a, const tensor& b) {
    const folder here;
    const auto report = require_ok(xq::compare_files(here.write("a.safetensors", safetensors({a})),
                                                     here.write("b.safetensors", safetensors({b}))));
    return report.rows.at(0).found.value_or(xq::difference{});
}

TEST_CASE("compare measures across types") {
    const std::vector<tensor> references{{"w", "F32", "2", bytes_of(std::vector{3.0F, 4.0F})},
                                         {"w", "F64", "2", bytes_of(std::vector{3.0, 4.0})},
                                         {"w", "F16", "2", bytes_of(std::vector<std::uint16_t>{0x4200, 0x4400})},
                                         {"w", "BF16", "2", bytes_of(std::vector<std::uint16_t>{0x4040, 0x4080})},
                                         {"w", "I8", "2", "\3\4"}};
    for (const tensor& reference : references) {
        CAPTURE(reference.dtype);
        const auto found = difference_between(reference, {"w", "F32", "2", bytes_of(std::vector{3.0F, 4.5F})});
        CHECK_FALSE(found.equal);
        CHECK(found.loss.largest() == 0.5);
        CHECK(found.loss.rmse() == doctest::Approx{std::sqrt(0.125)});
        CHECK(found.loss.sqnr() == doctest::Approx{20});
        for (const tensor& other : references) CHECK(difference_between(reference, other).equal);
    }
}

TEST_CASE("compare sets NaN and infinity aside, and counts where they differ") {
    constexpr float inf = std::numeric_limits<float>::infinity();
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    const tensor mask{"w", "F32", "5", bytes_of(std::vector<float>{1, -inf, nan, inf, 2})};
    CHECK(difference_between(mask, mask).equal);
    const auto found =
        difference_between(mask, {"w", "F32", "5", bytes_of(std::vector<float>{3, -inf, nan, -inf, nan})});
    CHECK(found.non_finite_mismatches == 2);
    CHECK(found.loss.count() == 1);
    CHECK(found.loss.largest() == 2);
}

TEST_CASE("compare sees differences that no double shows") {
    const auto large = [](std::int64_t low) {
        return tensor{"w", "I64", "", bytes_of(std::vector{(std::int64_t{1} << 60) + low})};
    };
    CHECK_FALSE(difference_between(large(0), large(1)).equal);
    CHECK_FALSE(difference_between({"w", "F8_E4M3", "1", "a"}, {"w", "F8_E4M3", "1", "b"}).equal);
    CHECK(difference_between({"w", "F4", "2", "a"}, {"w", "F4", "2", "a"}).equal);
}

TEST_CASE("compare pairs tensors by name and says which it could not") {
    const folder here;
    const std::string one = bytes_of(std::vector{1.0F});
    const auto a = here.write(
        "a.safetensors",
        safetensors({{"a", "F32", "", one}, {"s", "F32", "1", one}, {"t", "U8", "", "1"}, {"w", "F32", "", one}}));
    const auto b = here.write(
        "b.safetensors",
        safetensors(
            {{"w", "F32", "", one}, {"t", "F8_E5M2", "", "1"}, {"s", "F32", "1,1", one}, {"b", "F32", "", one}}));
    const auto report = require_ok(xq::compare_files(a, b));
    std::string notes;
    for (const auto& row : report.rows) notes += row.tensor.name + ": " + row.why_not_compared + "\n";
    CHECK(notes ==
          "a: only in the first file\ns: the shapes differ: [1] and [1, 1]\nt: the types differ: U8 and F8_E5M2\nw: "
          "\nb: only in the second file\n");
    CHECK_FALSE(report.total.equal);

    const auto bare = here.write("c.npy", npy("'<f4'", "", one));
    CHECK(require_ok(xq::compare_files(bare, here.write("d.safetensors", safetensors({{"w", "F32", "", one}}))))
              .total.equal);
    CHECK(xq::compare_files(a, bare).status().message().c_str() == doctest::Contains{"nothing to compare"});
}

}  // namespace
}  // namespace files
