#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "ops/general_ops.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/search.hpp"

namespace general_ops::reduce {

namespace ops = xq::ops;

struct known {
    xq::operation op;
    double start;
    double (*gather)(double, double);
    double (*end)(double, double) = [](double total, double) { return total; };
};

TEST_CASE("reductions gather what a naive loop gathers") {
    const auto plus = [](double total, double x) { return total + x; };
    const auto plus_square = [](double total, double x) { return total + x * x; };
    const auto log = [](double total, double) { return std::log(total); };
    const known all[]{
        {ops::reduce_sum{}, 0, plus},
        {ops::reduce_mean{}, 0, plus, [](double total, double count) { return total / count; }},
        {ops::reduce_max{}, -9, [](double total, double x) { return std::max(total, x); }},
        {ops::reduce_min{}, 9, [](double total, double x) { return std::min(total, x); }},
        {ops::reduce_l1{}, 0, [](double total, double x) { return total + std::abs(x); }},
        {ops::reduce_l2{}, 0, plus_square, [](double total, double) { return std::sqrt(total); }},
        {ops::reduce_sum_square{}, 0, plus_square},
        {ops::reduce_log_sum_exp{}, 0, [](double total, double x) { return total + std::exp(x); }, log},
    };
    rng random_generator{6};
    for (std::size_t round = 0; round < 160; ++round) {
        const known& each = all[round % std::size(all)];
        const type element =
            random_generator.among({type::float32, type::float32, type::float64, type::int32, type::float16});
        const xq::tensor x = random_generator.values(
            element, round < 16 ? xq::shape{2, 270} : random_generator.extents(1 + random_generator.below(4)), -3, 3);
        xq::shape kept = x.shape();
        integers axes;
        for (std::size_t axis = 0; axis < kept.rank(); ++axis) {
            if (random_generator.below(2) == 0 && !(axes.empty() && axis + 1 == kept.rank())) continue;
            axes.push_back(static_cast<std::int64_t>(axis - random_generator.below(2) * kept.rank()));
            kept[axis] = 1;
        }
        const numbers values = numbers_of(x);
        numbers totals(kept.size(), each.start);
        for (std::size_t i = 0; i < values.size(); ++i) {
            double& total = totals[number_of(index_of(i, x.shape()), kept)];
            total = each.gather(total, values[i]);
        }
        for (double& total : totals)
            total = each.end(total, static_cast<double>(values.size()) / static_cast<double>(totals.size()));
        const xq::tensor y = run(each.op, {x, list(axes)});
        CHECK(y.shape() == kept);
        check_close(numbers_of(y), numbers_of(of(element, totals)));
    }
}

TEST_CASE("reductions of nothing, of extremes and over no axes") {
    CHECK(run(ops::reduce_max{false}, {ramp({0}, type::int8)}) == of(type::int8, {}, {-128}));
    CHECK(run(ops::reduce_min{false}, {ramp({0}, type::int64)}) == whole(INT64_MAX));
    CHECK(run(ops::reduce_max{}, {ramp({0}, type::boolean)}) == of(type::boolean, {0}));
    CHECK(run(ops::reduce_prod{}, {ramp({0})}) == floats({1}));
    CHECK(run(ops::reduce_prod{}, {list({2, -3, 4})}) == list({-24}));
    CHECK(run(ops::reduce_log_sum{}, {floats({0.25, 0.75})}) == floats({0}));
    CHECK(run(ops::reduce_log_sum_exp{}, {floats({1000, -HUGE_VAL})}) == floats({1000}));
    CHECK(run(ops::reduce_log_sum_exp{}, {floats({-HUGE_VAL, -HUGE_VAL})}) == floats({-HUGE_VAL}));
    CHECK(run(ops::reduce_sum_square{true, true}, {floats({2, 3})}) == floats({4, 9}));
    CHECK(std::isnan(numbers_of(run(ops::reduce_max{}, {floats({1, NAN, 2})}))[0]));
    CHECK(std::isnan(numbers_of(run(ops::reduce_mean{}, {ramp({0})}))[0]));
    check_refused(attempt(ops::reduce_mean{}, {list({})}), "no elements");
    check_refused(attempt(ops::reduce_sum{}, {ramp({2}), list({1})}), "no axis 1");
}

TEST_CASE("the extreme of a long row is found wherever it stands") {
    for (const std::size_t length : {64U, 129U}) {
        numbers rows(length * length);
        for (std::size_t i = 0; i < length; ++i) rows[i * length + i] = 1;
        CHECK(numbers_of(run(ops::reduce_max{}, {floats({length, length}, rows), list({1})})) == numbers(length, 1));
    }
}

TEST_CASE("CumSum runs either way, with or without each element") {
    const xq::tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
    CHECK(run(ops::cum_sum{}, {x, whole(0)}) == floats({2, 3}, {1, 2, 3, 5, 7, 9}));
    CHECK(run(ops::cum_sum{true}, {x, whole(-1)}) == floats({2, 3}, {0, 1, 3, 0, 4, 9}));
    CHECK(run(ops::cum_sum{false, true}, {x, whole(1)}) == floats({2, 3}, {6, 5, 3, 15, 11, 6}));
    CHECK(run(ops::cum_sum{true, true}, {of(type::int32, {1, 2, 3}), whole(0)}) == of(type::int32, {5, 3, 0}));
}

TEST_CASE("the searches order every type rightly, and the first of equals wins") {
    for (const type element : {type::float32, type::float16, type::float64, type::int8, type::int64}) {
        const xq::tensor x = of(element, {2, 4}, {-2, 5, 5, -7, 0, -1, 9, -1});
        CHECK(run(ops::arg_max{1, false}, {x}) == list({1, 2}));
        CHECK(run(ops::arg_max{1, false, true}, {x}) == list({2, 2}));
        CHECK(run(ops::arg_min{0}, {x}) == of(type::int64, {1, 4}, {0, 1, 0, 0}));
        CHECK(results_of(attempt(ops::top_k{}, {x, list({2})}, 2)) ==
              tensors{of(element, {2, 2}, {5, 5, 9, 0}), of(type::int64, {2, 2}, {1, 2, 2, 0})});
        CHECK(results_of(attempt(ops::top_k{0, false}, {x, list({1})}, 2))[0] == of(element, {1, 4}, {-2, -1, 5, -7}));
    }
    CHECK(run(ops::arg_max{0, false}, {floats({HUGE_VAL, NAN, 1})}) == whole(1));
    CHECK(run(ops::arg_max{0, false}, {floats({-0.0, 0})}) == whole(0));
    CHECK(run(ops::arg_max{0, false}, {of(type::uint64, {1, 0x1p63})}) == whole(1));
    CHECK(run(ops::non_zero{}, {floats({2, 2}, {0, 0.5, 3, 0})}) == of(type::int64, {2, 2}, {0, 1, 1, 0}));
    check_refused(attempt(ops::arg_max{}, {ramp({0})}), "axis 0 is empty");
    check_refused(attempt(ops::top_k{}, {ramp({2}), list({3})}, 2), "k is 3 on an axis of 2");
}

}  // namespace general_ops::reduce
