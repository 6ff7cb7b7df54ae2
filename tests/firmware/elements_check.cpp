// The kernels other than convolution, in every form that a board has, against integer-kernels.md one value at a time.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <vector>
#include <xquant/freestanding.hpp>

#include "../support/values.hpp"

namespace elements_check {
namespace {

using test::random_generator;
using xq::integer_type;

template <class T>
T one_of(random_generator& rng, std::initializer_list<T> choices) {
    return choices.begin()[rng.below(choices.size())];
}

std::size_t size_of(integer_type type) { return type < integer_type::int16 ? 1 : 2; }
int lowest(integer_type type) {
    if (type == integer_type::int8) return -128;
    return type == integer_type::int16 ? -32768 : 0;
}
int highest(integer_type type) { return lowest(type) + (size_of(type) == 1 ? 255 : 65535); }

int any_code(random_generator& rng, integer_type type) {
    return rng.below(4) == 0 ? one_of(rng, {lowest(type), highest(type)}) : rng.between(lowest(type), highest(type));
}

// Mostly of the usual type, and of a scale that is not extreme.
xq::activation any_activation(random_generator& rng, integer_type usual) {
    const auto type = rng.below(6) == 0 ? static_cast<integer_type>(rng.below(4)) : usual;
    const float extreme = rng.below(8) == 0 ? one_of(rng, {1e-7F, 1e-3F, 30.F, 1e3F}) : 1;
    const float span = static_cast<float>(one_of(rng, {800, rng.between(400, 1600)})) / 100 * extreme;
    return {type, span / static_cast<float>(highest(type) - lowest(type)), any_code(rng, type)};
}
xq::activation any_output(random_generator& rng, integer_type usual) {
    const xq::activation output = any_activation(rng, usual);
    return rng.below(3) == 0 ? output.clamped(-1, 3) : output;
}

xq::fixed_multiplier fixed(double factor) { return xq::to_fixed_multiplier(factor).value(); }

// Seeded codes at any alignment that their type allows, between guard bytes.
class tensor {
public:
    tensor(random_generator& rng, const xq::activation& kind, std::size_t count)
        : kind_{kind}, count_{count}, start_{16 + rng.below(4) * size_of(kind.type)}, memory_(2 * count + 40, guard) {
        for (std::size_t i = 0; i < count; ++i) {
            const int code = any_code(rng, kind.type);
            std::memcpy(&memory_[start_ + i * size_of(kind.type)], &code, size_of(kind.type));
        }
    }

    std::span<std::byte> bytes() { return {&memory_[start_], count_ * size_of(kind_.type)}; }

    // From the zero point.
    std::int32_t operator[](std::size_t index) const {
        int code = 0;
        std::memcpy(&code, &memory_[start_ + index * size_of(kind_.type)], size_of(kind_.type));
        return (code > highest(kind_.type) ? code + 2 * lowest(kind_.type) : code) - kind_.zero_point;
    }

    [[nodiscard]] bool holds(std::size_t index, std::int64_t unclamped) const {
        const std::int64_t low = std::max<std::int64_t>(kind_.min, lowest(kind_.type));
        const std::int64_t high = std::min<std::int64_t>(kind_.max, highest(kind_.type));
        return (*this)[index] + kind_.zero_point == std::clamp(unclamped + kind_.zero_point, low, high);
    }

    [[nodiscard]] bool is_guarded() const {
        const auto is_guard = [](std::byte byte) { return byte == guard; };
        return std::all_of(memory_.data(), &memory_[start_], is_guard) &&
               std::all_of(&memory_[start_ + count_ * size_of(kind_.type)], memory_.data() + memory_.size(), is_guard);
    }

private:
    static constexpr std::byte guard{0xA5};

    xq::activation kind_;
    std::size_t count_;
    std::size_t start_;
    std::vector<std::byte> memory_;
};

// In one to three parts, the last first.
template <class Plan, class... Tensors>
bool ran(random_generator& rng, const Plan& plan, Tensors&... tensors) {
    const std::size_t parts = 1 + rng.below(3);
    for (std::size_t index = parts; index-- != 0;) {
        if (!plan.run(tensors.bytes()..., {index, parts}).ok()) return false;
    }
    return (tensors.is_guarded() && ...);
}

std::int32_t combined(bool adds, std::int32_t u, const xq::activation& a, std::int32_t v, const xq::activation& b,
                      const xq::activation& output) {
    if (!adds) return xq::requantize(u * v, fixed(double{a.scale} * double{b.scale} / double{output.scale}));
    const int up = size_of(a.type) + size_of(b.type) == 2 ? 1 << 20 : 1 << 15;
    const double common = 2 * double{std::max(a.scale, b.scale)};
    const std::int32_t sum = xq::requantize(u * up, fixed(double{a.scale} / common)) +
                             xq::requantize(v * up, fixed(double{b.scale} / common));
    return xq::requantize(sum, fixed(common / (up * double{output.scale})));
}

// The quotient's top 32 bits, rounded to 31, by a division in 64 bits.
xq::fixed_multiplier divided(xq::fixed_multiplier factor, std::size_t count) {
    const std::uint64_t quotient = (static_cast<std::uint64_t>(factor.value) << 22) / count;
    return fixed(static_cast<double>(quotient) / static_cast<double>(std::uint64_t{1} << (31 - factor.shift)) *
                 0x1p-22);
}

struct pooled_layer {
    xq::pooling kind{};
    xq::shape input;
    xq::shape size;
    xq::window slide;

    // The output with that index, before its clamp.
    [[nodiscard]] std::int32_t at(std::size_t index, const xq::shape& output, const tensor& x,
                                  xq::fixed_multiplier factor) const {
        const std::size_t pixel = index / output[3];
        std::int32_t sum = 0;
        std::int32_t peak = INT32_MIN;
        std::size_t count = 0;
        for (std::size_t tap = 0; tap < size.size(); ++tap) {
            const std::size_t row =
                pixel / output[2] % output[1] * slide.stride[0] + tap / size[1] * slide.dilation[0] - slide.before[0];
            const std::size_t column =
                pixel % output[2] * slide.stride[1] + tap % size[1] * slide.dilation[1] - slide.before[1];
            if (row >= input[1] || column >= input[2]) continue;
            const std::size_t image = pixel / output[2] / output[1];
            const std::int32_t value = x[((image * input[1] + row) * input[2] + column) * input[3] + index % output[3]];
            sum += value;
            peak = std::max(peak, value);
            ++count;
        }
        if (count == 0) return 0;
        if (kind == xq::pooling::max) return xq::requantize(peak, factor);
        return xq::requantize(sum, divided(factor, kind == xq::pooling::average ? count : size.size()));
    }
};

pooled_layer any_pooled_layer(random_generator& rng) {
    pooled_layer made{static_cast<xq::pooling>(one_of(rng, {0, 0, 1, 1, 2})), {1 + rng.below(2)}, {}, {}};
    const bool is_padded = rng.below(2) == 0;
    for (const std::size_t axis : {0U, 1U}) {
        made.input.push_back(rng.between(1, 5));
        made.size.push_back(one_of<std::size_t>(rng, {1, 2, 3, made.input[axis + 1]}));
        made.slide.stride[axis] = 1 + rng.below(2);
        made.slide.dilation[axis] = rng.below(5) == 0 ? 2 : 1;
        made.slide.before[axis] = is_padded ? rng.below(3) : 0;
        made.slide.after[axis] = is_padded ? rng.below(2) : 0;
    }
    made.input.push_back(one_of(rng, {1, 3, 4, 6, 8, 8, 16, 19, 24, 35}));
    return made;
}

}  // namespace

TEST_CASE("add and multiply follow their recipe on this processor") {
    for (unsigned seed = 0; seed < 600; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        const auto usual = static_cast<integer_type>(rng.below(4));
        const bool adds = rng.below(2) == 0;
        const xq::activation a = any_activation(rng, usual);
        const xq::activation b = any_activation(rng, usual);
        const xq::activation output = any_output(rng, usual);
        const xq::shape extents{1 + rng.below(4), 1 + rng.below(45)};
        const xq::shape b_extents =
            rng.below(3) != 0 ? extents : one_of<xq::shape>(rng, {{1, 1}, {1, extents[1]}, {extents[0], 1}});
        const auto plan = (adds ? xq::plan_add<> : xq::plan_multiply<>)(extents, a, b_extents, b, output);
        if (!adds && plan.status().code() == xq::errc::accumulator_overflow) continue;
        tensor u{rng, a, extents.size()};
        tensor v{rng, b, b_extents.size()};
        tensor y{rng, output, extents.size()};
        REQUIRE(ran(rng, plan.value(), u, v, y));
        for (std::size_t i = 0; i < extents.size(); ++i) {
            const std::size_t j = i / extents[1] % b_extents[0] * b_extents[1] + i % b_extents[1];
            REQUIRE(y.holds(i, combined(adds, u[i], a, v[j], b, output)));
        }
        if (size_of(a.type) != size_of(output.type)) continue;
        REQUIRE(ran(rng, plan.value(), u, v, u));
        REQUIRE(std::memcmp(u.bytes().data(), y.bytes().data(), y.bytes().size()) == 0);
    }
}

TEST_CASE("pooling follows its recipe on this processor") {
    std::size_t checked = 0;
    for (unsigned seed = 0; seed < 2500; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        const pooled_layer made = any_pooled_layer(rng);
        const xq::activation input = any_activation(rng, static_cast<integer_type>(rng.below(4)));
        const xq::activation output = rng.below(2) == 0 ? input : any_output(rng, input.type);
        const auto plan = xq::plan_pool(made.kind, made.input, input, made.size, output, made.slide);
        if (!plan.ok() || std::max(made.input.size(), plan.value().output_shape().size()) > 450) continue;
        const xq::shape extents = plan.value().output_shape();
        tensor x{rng, input, made.input.size()};
        tensor y{rng, output, extents.size()};
        REQUIRE(ran(rng, plan.value(), x, y));
        const xq::fixed_multiplier factor = fixed(double{input.scale} / double{output.scale});
        for (std::size_t i = 0; i < extents.size(); ++i) REQUIRE(y.holds(i, made.at(i, extents, x, factor)));
        ++checked;
    }
    CHECK(checked > 1200);
}

TEST_CASE("concatenation copies or rescales on this processor") {
    for (unsigned seed = 0; seed < 300; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        const xq::activation output = any_output(rng, static_cast<integer_type>(rng.below(4)));
        const std::size_t rows = 1 + rng.below(5);
        const xq::shape shapes[]{{rows, rng.below(40)}, {rows, rng.below(40)}};
        const std::size_t row = shapes[0][1] + shapes[1][1];
        tensor y{rng, output, rows * row};
        for (const std::size_t index : {1U, 0U}) {
            const xq::activation input = rng.below(2) == 0 ? output : any_activation(rng, output.type);
            const auto plan = xq::plan_concatenate(shapes, 1, index, input, output);
            if (plan.status().code() == xq::errc::scale_overflow) continue;
            tensor x{rng, input, shapes[index].size()};
            const tensor before = y;
            REQUIRE(ran(rng, plan.value(), x, y));
            const xq::fixed_multiplier factor = fixed(double{input.scale} / double{output.scale});
            for (std::size_t i = 0, from = 0; i < rows * row; ++i) {
                const bool is_mine = (i % row < shapes[0][1]) == (index == 0);
                REQUIRE((is_mine ? y.holds(i, xq::requantize(x[from++], factor)) : y[i] == before[i]));
            }
        }
    }
}

TEST_CASE("a table of bytes is read on this processor") {
    static std::int8_t table[256];
    for (unsigned seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed};
        for (std::int8_t& entry : table) entry = static_cast<std::int8_t>(rng.between(-128, 127));
        const xq::activation input{static_cast<integer_type>(rng.below(2))};
        const std::size_t count = rng.below(200);
        tensor x{rng, input, count};
        tensor y{rng, {}, count};
        REQUIRE(ran(rng, xq::plan_table({count}, input, table, {}).value(), x, y));
        for (std::size_t i = 0; i < count; ++i) REQUIRE(y.holds(i, table[x[i] - lowest(input.type)]));
    }
}

TEST_CASE("softmax gives the host's codes on this processor") {
    std::uint32_t digest = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
        random_generator rng{seed};
        const xq::activation input = any_activation(rng, static_cast<integer_type>(rng.below(4)));
        const auto type = static_cast<integer_type>(rng.below(4));
        const xq::activation output{type, size_of(type) == 1 ? 0x1p-8F : 0x1p-16F, lowest(type)};
        const xq::shape extents{1 + rng.below(3), one_of(rng, {1, 2, 7, 12, 32, 35, 130})};
        tensor x{rng, input, extents.size()};
        tensor y{rng, output, extents.size()};
        REQUIRE(ran(rng, xq::plan_softmax(extents, input, output).value(), x, y));
        for (std::size_t i = 0; i < extents.size(); ++i) digest = digest * 31 + static_cast<std::uint32_t>(y[i]);
    }
    CHECK(digest == 589559523);
}

}  // namespace elements_check
