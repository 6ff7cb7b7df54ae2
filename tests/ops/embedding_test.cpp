#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "ops/general_ops.hpp"
#include "xquant/ops/embedding.hpp"

namespace general_ops::embedding {

namespace ops = xq::ops;
using enum ops::pool_mode;

xq::tensor run_split(const ops::embedding_bag& op, const tensors& inputs) {
    xq::any_graph g;
    const xq::value_id given[]{g.constant("", inputs[0]), g.constant("", inputs[1]), g.constant("", inputs[2])};
    g.output("y", op.split(g, given));
    return results_of(xq::evaluate(g))[0];
}

TEST_CASE("a lookup gives zeros for its padding, which need not be a row") {
    const xq::tensor table = of(type::int8, {3, 2}, {1, 2, 3, 4, 5, 6});
    for (const double padding : {1.0, -1.0, 7.0}) {
        const ops::embedding op{static_cast<std::int64_t>(padding)};
        const tensors inputs{table, of(type::int32, {3, 1}, {2, padding, 0})};
        CHECK(run(op, inputs) == of(type::int8, {3, 1, 2}, {5, 6, 0, 0, 1, 2}));
        CHECK(run_expanded(op, inputs) == run(op, inputs));
    }
    check_refused(attempt(ops::embedding{}, {table, list({-1})}), "the id -1 is outside a table of 3 rows");
}

TEST_CASE("bags pool their rows in every mode, fused, split or spelled out") {
    // The bags are (padding, 1, 2, padding), (), (padding) and (0).
    const xq::tensor table = floats({4, 2}, {1, 2, -3, -8, -5, -4, HUGE_VAL, NAN});
    const xq::tensor ids = list({3, 1, 2, 3, 3, 0});
    const xq::tensor bounds[]{list({0, 4, 4, 5}), list({0, 4, 4, 5, 6}), of(type::int32, {4, 0, 1, 1})};
    const double first_bags[][2]{{-8, -12}, {-4, -6}, {-8 / std::numbers::sqrt2, -12 / std::numbers::sqrt2},
                                 {-3, -4},  {-3, -8}, {-5, -4}};
    for (const ops::pool_mode mode : {sum, mean, sqrt, max, first, last}) {
        for (std::size_t by = 0; by < 3; ++by) {
            const ops::embedding_bag op{mode, static_cast<ops::bags_by>(by), 3};
            const tensors inputs{table, ids, bounds[by]};
            const double* bag = first_bags[static_cast<int>(mode)];
            for (const xq::tensor& y : {run(op, inputs), run_split(op, inputs), run_expanded(op, inputs)})
                check_close(numbers_of(y), {bag[0], bag[1], 0, 0, 0, 0, 1, 2});
        }
    }
}

TEST_CASE("wide rows of any float type are pooled in blocks") {
    rng random_generator{8};
    for (const type element : {type::float32, type::float16, type::float64}) {
        const xq::tensor x = random_generator.values(element, {3, 260}, -9, 9);
        const xq::tensor y = run(ops::sequence_pool{mean}, {x, list({0, 2})});
        numbers wanted = numbers_of(x);
        for (std::size_t i = 0; i < 260; ++i) wanted[260 + i] = (wanted[i] + wanted[260 + i]) / 2;
        CHECK(numbers_of(y) == numbers{wanted.begin() + 260, wanted.end()});
        CHECK(run_expanded(ops::sequence_pool{mean}, {x, list({0, 2})}) == y);
    }
}

TEST_CASE("bags that do not cover their rows are refused") {
    const xq::tensor x = ramp({3, 2});
    check_refused(attempt(ops::sequence_pool{}, {x, list({1})}), "the first offset is 1");
    check_refused(attempt(ops::sequence_pool{}, {x, list({0, 2, 1})}), "bag 1 ends before it starts");
    check_refused(attempt(ops::sequence_pool{}, {x, list({0, 4})}), "past the 3 rows");
    check_refused(attempt(ops::sequence_pool{sum, ops::bags_by::lengths}, {x, list({1, INT64_MAX})}),
                  "past the 3 rows");
    check_refused(attempt(ops::sequence_pool{sum, ops::bags_by::lengths}, {x, list({1, 1})}), "hold 2 of the 3 rows");
    check_refused(attempt(ops::embedding_bag{}, {x, list({3}), list({0})}), "the id 3 is outside");
    check_refused(attempt(ops::embedding_bag{}, {x, whole(0), list({0})}), "input 1 has 0 axes");
}

}  // namespace general_ops::embedding
