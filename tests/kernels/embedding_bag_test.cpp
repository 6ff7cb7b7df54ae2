#include <doctest/doctest.h>

#include <cstdint>
#include <vector>
#include <xquant/freestanding.hpp>

#include "kernels/weight_cases.hpp"

namespace weight_cases {
namespace {

using places = std::vector<std::int64_t>;

std::vector<float> bags_of(const tensor& table, const places& indices, const places& offsets,
                           const xq::bag_options& options = {}, std::size_t parts = 1) {
    std::vector<float> y(offsets.size() * table.shape[1], test::nan);
    for (std::size_t index = 0; index < parts; ++index)
        REQUIRE(xq::embedding_bag(table.view(), indices, offsets, y, options, {index, parts}).ok());
    return y;
}

tensor small_table() { return tensor::of_codes(signed_codes(8, {}), {4, 2}, {1, -2, 3, 4, -5, 6, 127, 8}); }

}  // namespace

// Up to the padding of -1, the results are those of torch.nn.functional.embedding_bag.
TEST_CASE("bags are summed or averaged, without their padding") {
    const tensor table = small_table();
    const places indices{0, 2, 2, 3, 1, 3};
    const places offsets{0, 4, 4, 5};
    using rows = std::vector<float>;
    CHECK(bags_of(table, indices, offsets) == rows{118, 18, 0, 0, 3, 4, 127, 8});
    CHECK(bags_of(table, indices, offsets, {.mode = xq::bag_mode::mean}) == rows{29.5, 4.5, 0, 0, 3, 4, 127, 8});
    CHECK(bags_of(table, indices, offsets, {.mode = xq::bag_mode::mean, .padding = 3}) ==
          rows{-3, 10.0F / 3, 0, 0, 3, 4, 0, 0});
    const rows weights{1, 2, 0.5, -1, 3, 0};
    CHECK(bags_of(table, indices, offsets, {.padding = 0, .weights = weights}) == rows{-139.5, 7, 0, 0, 9, 12, 0, 0});
    CHECK(bags_of(table, {-1, 1, -1}, {0}, {.mode = xq::bag_mode::mean, .padding = -1}) == rows{3, 4});
    CHECK(bags_of(table, {}, {0}) == rows{0, 0});
    CHECK(bags_of(table, {}, {}).empty());
}

TEST_CASE("a bag's sum is that of the decompressed rows in order, in any parts") {
    const places indices{4, 0, 4, 1, 3, 2, 2};
    const places offsets{0, 3, 4};
    for (const tensor& table :
         {tensor{blocks(q4_0), {5, 2080}}, tensor{signed_codes(4, each_row), {5, 19}},
          tensor{signed_codes(4, each_row), {5, 1000}}, tensor{signed_codes(8, each_row), {5, 0}}}) {
        const std::size_t width = table.shape[1];
        const std::vector<float> values = table.decoded();
        std::vector<float> wanted(3 * width);
        for (std::size_t place = 0, bag = 0; place < indices.size(); ++place) {
            if (place == 3 || place == 4) ++bag;
            for (std::size_t i = 0; i < width; ++i)
                wanted[bag * width + i] += values[static_cast<std::size_t>(indices[place]) * width + i];
        }
        CHECK(test::same_bits(bags_of(table, indices, offsets), wanted));
        CHECK(test::same_bits(bags_of(table, indices, offsets, {}, 5), wanted));
        CHECK(test::same_bits(bags_of(table, {4, 9, 0, 4, 9, 1, 3, 2, 2}, {0, 4, 6}, {.padding = 9}), wanted));
    }
}

TEST_CASE("wrong bags write nothing") {
    using xq::errc;
    const tensor table = small_table();
    std::vector<float> y(4, 7);
    const auto refusal = [&](const places& indices, const places& offsets, const xq::bag_options& options = {}) {
        return xq::embedding_bag(table.view(), indices, offsets, y, options);
    };
    CHECK(refusal({0, 1, 4}, {0, 1}).code() == errc::out_of_range);
    CHECK(refusal({0, 1, -1}, {0, 1}).index() == 2);
    CHECK(refusal({0, 1}, {0, 3}).code() == errc::out_of_range);
    CHECK(refusal({0, 1}, {0, -1}).index() == 1);
    CHECK(refusal({0, 1}, {1, 1}).code() == errc::out_of_range);
    CHECK(refusal({0, 1}, {0}).code() == errc::shape_mismatch);
    const std::vector<float> one_weight{1};
    CHECK(refusal({0, 1}, {0, 1}, {.weights = one_weight}).code() == errc::shape_mismatch);
    CHECK(refusal({0}, {0, 1}, {.mode = xq::bag_mode::mean, .weights = one_weight}).code() == errc::invalid_setting);
    CHECK(y == std::vector<float>(4, 7));
}

}  // namespace weight_cases
