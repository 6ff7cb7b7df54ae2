#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "ops/general_ops.hpp"
#include "xquant/ops/activations.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/logic.hpp"

namespace general_ops::elementwise {

namespace ops = xq::ops;

TEST_CASE("operators of two inputs broadcast as a naive loop does, in every type") {
    struct known {
        xq::operation op;
        double (*value)(double, double);
    };
    const known all[]{
        {ops::add{}, [](double a, double b) { return a + b; }},
        {ops::mul{}, [](double a, double b) { return a * b; }},
        {ops::max{}, [](double a, double b) { return std::max(a, b); }},
        {ops::min{}, [](double a, double b) { return std::min(a, b); }},
        {ops::mod{true}, [](double a, double b) { return std::fmod(a, b); }},
        {ops::equal{}, [](double a, double b) { return a == b ? 1.0 : 0.0; }},
        {ops::less{}, [](double a, double b) { return a < b ? 1.0 : 0.0; }},
        {ops::greater{}, [](double a, double b) { return a > b ? 1.0 : 0.0; }},
        {ops::less_or_equal{}, [](double a, double b) { return a <= b ? 1.0 : 0.0; }},
        {ops::greater_or_equal{}, [](double a, double b) { return a >= b ? 1.0 : 0.0; }},
    };
    rng random_generator{1};
    for (int round = 0; round < 200; ++round) {
        const type element =
            random_generator.among({type::float32, type::float32, type::float16, type::bfloat16, type::float64,
                                    type::int8, type::uint16, type::int32, type::int64, type::uint64});
        xq::shape extents = random_generator.extents(random_generator.below(5), round % 10 == 0 ? 0 : 1);
        if (round % 20 == 1) extents = {2, 300};  // longer than a block
        const auto operand = [&] {
            xq::shape own;
            for (std::size_t axis = random_generator.below(extents.rank() + 1); axis < extents.rank(); ++axis)
                own.push_back(random_generator.below(3) == 0 ? 1 : extents[axis]);
            return random_generator.values(element, own, 1, 9);
        };
        const xq::tensor a = operand();
        const xq::tensor b = operand();
        const known& each = all[random_generator.below(std::size(all))];
        const xq::tensor y = run(each.op, {a, b});
        REQUIRE(y.shape().rank() == std::max(a.shape().rank(), b.shape().rank()));
        const numbers left = numbers_of(a);
        const numbers right = numbers_of(b);
        numbers wanted;
        for (std::size_t i = 0; i < y.size(); ++i) {
            const integers index = index_of(i, y.shape());
            wanted.push_back(each.value(left[number_of(index, a.shape())], right[number_of(index, b.shape())]));
        }
        CHECK(numbers_of(y) == wanted);
    }
}

TEST_CASE("integers wrap, and their division is defined or refused") {
    CHECK(run(ops::add{}, {of(type::int8, {127, -128}), of(type::int8, {1, -1})}) == of(type::int8, {-128, 127}));
    CHECK(run(ops::mul{}, {list({INT64_MAX}), list({2})}) == list({-2}));
    CHECK(run(ops::div{}, {list({INT64_MIN, -7, 7}), list({-1, 2, -2})}) == list({INT64_MIN, -3, -3}));
    CHECK(run(ops::mod{}, {list({INT64_MIN, -7, 7, -6}), list({-1, 3, -3, 3})}) == list({0, 2, -2, 0}));
    CHECK(run(ops::mod{true}, {list({-7, 7}), list({3, -3})}) == list({-1, 1}));
    CHECK(run(ops::pow{}, {list({3, 2, -1, 0, 2}), list({39, -1, -3, 0, 64})}) ==
          list({4052555153018976267, 0, -1, 1, 0}));
    CHECK(run(ops::pow{}, {list({-2}), of(type::uint64, {3})}) == list({-8}));
    CHECK(run(ops::neg{}, {list({INT64_MIN, 4})}) == list({INT64_MIN, -4}));
    CHECK(run(ops::abs{}, {list({INT64_MIN, -4})}) == list({INT64_MIN, 4}));
    CHECK(run(ops::sign{}, {list({-9, 0, 9})}) == list({-1, 0, 1}));
    CHECK(run(ops::relu{}, {list({-9, INT64_MAX})}) == list({0, INT64_MAX}));
    CHECK(run(ops::greater{}, {of(type::uint64, {0x1p63}), of(type::uint64, {1})}) == of(type::boolean, {1}));
    check_refused(attempt(ops::div{}, {list({1, 2}), list({1, 0})}), "divided by zero");
    check_refused(attempt(ops::mod{}, {of(type::uint8, {1}), of(type::uint8, {0})}), "divided by zero");
    check_refused(attempt(ops::mod{}, {floats({1}), floats({2})}), "fmod");
}

TEST_CASE("functions of one real number agree with the standard library, in single and double precision") {
    const auto check = [](const xq::operation& op, double (*value)(double), bool positive = false) {
        CAPTURE(op.name());
        const numbers x = positive ? numbers{0.125, 1, 2.5, 70} : numbers{-20, -2.5, -0.375, 0, 0.5, 1.5, 2.5, 30};
        numbers wanted;
        for (const double each : x) wanted.push_back(value(each));
        check_close(numbers_of(run(op, {floats(x)})), wanted);
        check_close(numbers_of(run(op, {of(type::float64, x)})), wanted, 1e-13);
        CHECK(std::isnan(numbers_of(run(op, {floats({NAN})}))[0]));
        CHECK(std::isnan(numbers_of(run(op, {of(type::float64, {NAN})}))[0]));
        if (xq::detail::table_of(op).expand != nullptr) check_close(numbers_of(run_expanded(op, {floats(x)})), wanted);
    };
    check(ops::relu{}, [](double x) { return x < 0 ? 0 : x; });
    check(ops::leaky_relu{0.25F}, [](double x) { return x < 0 ? x / 4 : x; });
    check(ops::sigmoid{}, [](double x) { return 1 / (1 + std::exp(-x)); });
    check(ops::hard_sigmoid{0.25F, 0.5F}, [](double x) { return std::clamp(x / 4 + 0.5, 0.0, 1.0); });
    check(ops::hard_swish{}, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; });
    check(ops::swish{}, [](double x) { return x / (1 + std::exp(-x)); });
    check(ops::swish{2}, [](double x) { return x / (1 + std::exp(-2 * x)); });
    check(ops::gelu{}, [](double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); });
    check(ops::gelu{ops::gelu::approximation::tanh}, [](double x) {
        return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    });
    check(ops::elu{2}, [](double x) { return x < 0 ? 2 * (std::exp(x) - 1) : x; });
    check(ops::selu{2, 3}, [](double x) { return x < 0 ? 6 * (std::exp(x) - 1) : 3 * x; });
    check(ops::softplus{}, [](double x) { return std::log(1 + std::exp(x)); });
    check(ops::softsign{}, [](double x) { return x / (1 + std::abs(x)); });
    check(ops::mish{}, [](double x) { return x * std::tanh(std::log(1 + std::exp(x))); });
    check(ops::tanh{}, std::tanh);
    check(ops::erf{}, std::erf);
    check(ops::exp{}, std::exp);
    check(ops::sin{}, std::sin);
    check(ops::cos{}, std::cos);
    check(ops::floor{}, std::floor);
    check(ops::ceil{}, std::ceil);
    check(ops::round{}, [](double x) { return x - std::remainder(x, 1); });
    check(ops::abs{}, std::fabs);
    check(ops::neg{}, [](double x) { return -x; });
    check(ops::sign{}, [](double x) { return x == 0 ? 0 : x / std::abs(x); });
    check(ops::log{}, std::log, true);
    check(ops::sqrt{}, std::sqrt, true);
    check(ops::reciprocal{}, [](double x) { return 1 / x; }, true);
}

TEST_CASE("operators of several inputs, and those on truths") {
    const tensors three{floats({2, 1}, {1, 8}), floats({5, 2}), floats({}, {3})};
    CHECK(run(ops::sum{}, three) == floats({2, 2}, {9, 6, 16, 13}));
    CHECK(run(ops::max{}, three) == floats({2, 2}, {5, 3, 8, 8}));
    CHECK(run(ops::min{}, {three[1]}) == three[1]);
    check_close(numbers_of(run(ops::mean{}, three)), {3, 2, 16.0 / 3, 13.0 / 3});
    for (const xq::operation& op : {xq::operation{ops::max{}}, xq::operation{ops::min{}}})
        CHECK(run(ops::is_nan{}, {run(op, {floats({NAN, 1, 1}), floats({1, NAN, 2})})}) ==
              of(type::boolean, {1, 1, 0}));
    for (const xq::operation& op : std::vector<xq::operation>{ops::equal{}, ops::less{}, ops::less_or_equal{},
                                                              ops::greater{}, ops::greater_or_equal{}})
        CHECK(run(op, {floats({NAN, 1, NAN}), floats({1, NAN, NAN})}) == of(type::boolean, {0, 0, 0}));
    CHECK(run(ops::is_inf{false, true}, {floats({-HUGE_VAL, HUGE_VAL, NAN, 1})}) == of(type::boolean, {0, 1, 0, 0}));
    CHECK(run(ops::pow{}, {floats({-2, 3}), floats({3})}) == floats({-8, 27}));
    CHECK(run(ops::prelu{}, {floats({2, 2}, {-1, -2, 3, -4}), floats({2, 1}, {0.5, 2})}) ==
          floats({2, 2}, {-0.5, -1, 3, -8}));

    const std::uint8_t loose[]{0, 2, 0, 255};
    const xq::tensor a{type::boolean, {4}, std::as_bytes(std::span{loose})};
    const xq::tensor b = of(type::boolean, {0, 0, 1, 1});
    CHECK(run(ops::logical_and{}, {a, b}) == of(type::boolean, {0, 0, 0, 1}));
    CHECK(run(ops::logical_or{}, {a, b}) == of(type::boolean, {0, 1, 1, 1}));
    CHECK(run(ops::logical_xor{}, {a, b}) == of(type::boolean, {0, 1, 1, 0}));
    CHECK(run(ops::logical_not{}, {a}) == of(type::boolean, {1, 0, 1, 0}));
    for (const type element : {type::int8, type::float16, type::float32, type::int64})
        CHECK(run(ops::where{}, {a, of(element, {2, 1}, {5, 6}), ramp({4}, element)}) ==
              of(element, {2, 4}, {0, 5, 2, 5, 0, 6, 2, 6}));

    check_refused(attempt(ops::add{}, {ramp({2, 3}), ramp({2})}), "does not broadcast");
    check_refused(attempt(ops::prelu{}, {ramp({1}), ramp({2})}), "does not broadcast");
    check_refused(attempt(ops::where{}, {b, ramp({4}), list({1})}), "input 2 is int64, and must be float32");
    check_refused(attempt(ops::clip{}, {ramp({4}), ramp({2})}), "input 1 has 2 values");
    check_refused(attempt(ops::sqrt{}, {list({4})}), "int64 is not supported");
}

TEST_CASE("a cast from a float to an integer truncates and saturates") {
    const xq::tensor x = floats({-HUGE_VAL, -300, -1.9, 1.9, 300, 1e30, NAN});
    CHECK(numbers_of(run(ops::cast{type::int8}, {x})) == numbers{-128, -128, -1, 1, 127, 127, 0});
    CHECK(numbers_of(run(ops::cast{type::uint32}, {x})) == numbers{0, 0, 0, 1, 300, UINT32_MAX, 0});
    CHECK(run(ops::cast{type::int64}, {x}) == list({INT64_MIN, -300, -1, 1, 300, INT64_MAX, 0}));
    CHECK(run(ops::cast{type::uint64}, {x}).values<std::uint64_t>()[5] == UINT64_MAX);
    CHECK(numbers_of(run(ops::cast{type::boolean}, {floats({-0.0, 0.25, NAN})})) == numbers{0, 1, 1});
    CHECK(numbers_of(run(ops::cast{type::boolean}, {list({0, 256})})) == numbers{0, 1});
    CHECK(numbers_of(run(ops::cast{type::int8}, {list({200, -129})})) == numbers{-56, 127});
    CHECK(run(ops::cast_like{}, {floats({2.5}), list({})}) == list({2}));
    CHECK(run_expanded(ops::cast_like{}, {floats({2.5}), list({})}) == list({2}));
    check_refused(attempt(ops::cast{type::string}, {x}), "string is not supported");
    check_refused(attempt(ops::cast{}, {x}), "no type");
}

TEST_CASE("a cast between any two types keeps what both can hold") {
    numbers values(259);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 3 == 0 ? 1 : 0;
    for (int from = 0; from <= static_cast<int>(type::int2); ++from) {
        if (!xq::detail::convertible_types.has(static_cast<type>(from))) continue;
        const xq::tensor x = of(static_cast<type>(from), values);
        for (int to = from % 2; to <= static_cast<int>(type::int2); to += 2) {
            if (xq::detail::convertible_types.has(static_cast<type>(to)))
                CHECK(numbers_of(results_of(xq::evaluate(ops::cast{static_cast<type>(to)}, {x}))[0]) == values);
        }
    }
}

TEST_CASE("the floats of 8 bits without a negative zero") {
    const xq::tensor x = floats({1, -0.0, 0x1p-10, 240, 1000, -HUGE_VAL, NAN});
    const auto codes = [&](type to, bool saturate) {
        const xq::tensor y = run(ops::cast{to, saturate}, {x});
        return numbers_of({type::uint8, y.shape(), y.bytes()});
    };
    CHECK(codes(type::float8_e4m3fnuz, true) == numbers{0x40, 0, 1, 0x7F, 0x7F, 0xFF, 0x80});
    CHECK(codes(type::float8_e4m3fnuz, false) == numbers{0x40, 0, 1, 0x7F, 0x80, 0x80, 0x80});
    CHECK(codes(type::float8_e5m2fnuz, true) == numbers{0x40, 0, 0x18, 0x60, 0x68, 0xFF, 0x80});
    CHECK(numbers_of(of(type::float8_e5m2fnuz, {1e9, 0x1p-17})) == numbers{57344, 0x1p-17});
    CHECK(std::isnan(numbers_of(of(type::float8_e4m3fnuz, {NAN}))[0]));
}

}  // namespace general_ops::elementwise
