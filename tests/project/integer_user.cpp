// Firmware for a keyword-spotting network, with every kind of integer kernel. All is planned while compiling.
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <xquant/freestanding.hpp>

namespace keywords {
namespace {

constexpr xq::activation codes{xq::integer_type::int8, 0.05F, -128};
constexpr xq::activation odds{xq::integer_type::int8, 0x1p-8F, -128};
constexpr xq::fixed_multiplier factor[]{xq::to_fixed_multiplier(codes.scale, 0.002F, codes.scale).value()};
constexpr std::int8_t filters[64 * 10 * 4]{1};
constexpr std::int8_t squares[64 * 3 * 3]{2};
constexpr std::int8_t mixture[64 * 64]{3};
constexpr std::int8_t nibbles[12 * 64 / 2]{4};
constexpr auto squashed = [] {
    std::array<std::int8_t, 256> table{};
    return xq::fill_table([](float x) { return x / (1 + x); }, codes, codes, table).ok() ? table : decltype(table){};
}();

constexpr xq::shape map{1, 25, 5, 64};
constexpr xq::window same{.padding = xq::padding::same};
constexpr xq::window halving{.stride = {2, 2}, .padding = xq::padding::same};
constexpr auto first =
    xq::plan_convolution({1, 49, 10, 1}, codes, {filters, {64, 10, 4, 1}, 8, 1, factor}, codes, halving).value();
constexpr auto depthwise =
    xq::plan_convolution(map, codes, {squares, {64, 3, 3, 1}, 8, 64, factor}, codes, same).value();
constexpr auto pointwise = xq::plan_convolution(map, codes, {mixture, {64, 1, 1, 64}, 8, 1, factor}, codes).value();
constexpr auto sum = xq::plan_add(map, codes, map, codes, codes).value();
constexpr auto squash = xq::plan_table(map, codes, squashed, codes).value();
constexpr auto mean = xq::plan_pool(xq::pooling::average, map, codes, {25, 5}, codes).value();
constexpr auto scores = xq::plan_fully_connected({64}, codes, {nibbles, {12, 64}, 4, 1, factor}, codes).value();
constexpr auto softmax = xq::plan_softmax({12}, codes, odds).value();

}  // namespace

bool run(std::span<const std::int8_t, 490> input, std::span<std::int8_t, 12> output,
         std::span<std::int8_t, 24000> arena) {
    const auto a = arena.subspan<0, 8000>();
    const auto b = arena.subspan<8000, 8000>();
    const auto c = arena.subspan<16000, 8000>();
    return first.run(input, a).ok() && depthwise.run(a, b).ok() && xq::run_static<pointwise>(b, c).ok() &&
           sum.run(a, c, a).ok() && squash.run(a, a).ok() && xq::run_static<mean>(a, b.first<64>()).ok() &&
           scores.run(b.first<64>(), output).ok() && softmax.run(output, output).ok();
}

}  // namespace keywords
