#include <doctest/doctest.h>

#include <cstdint>

#include "ops/general_ops.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/control.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/slice.hpp"

namespace general_ops::control {

namespace ops = xq::ops;

TEST_CASE("If runs one branch, whose result has a shape of its own") {
    xq::any_graph g;
    const xq::value_id x = g.input<std::int64_t>("x", {2});
    const xq::value_id which = g.input<bool>("which", {});
    const xq::block_id doubled = g.body([&] { g.output("a", g.apply(ops::concat{}, x, x)); });
    const xq::block_id divided = g.body([&] { g.output("b", g.apply(ops::div{}, x, x)); });
    g.output("y", g.result(g.add({.op = ops::if_else{}, .inputs{which}, .bodies{doubled, divided}})));
    CHECK(g.text(g.type(g.outputs()[0])) == "int64[?]");
    CHECK(results_of(run_twice(g, {list({0, 3}), xq::tensor::scalar(true)}))[0] == list({0, 3, 0, 3}));
    CHECK(results_of(run_twice(g, {list({2, 3}), xq::tensor::scalar(false)}))[0] == list({1, 1}));
    check_refused(run_twice(g, {list({0, 3}), xq::tensor::scalar(false)}), "divided by zero");

    const xq::block_id same = g.body([&] { g.output("a", x); });
    const xq::block_id other = g.body([&] { g.output("b", which); });
    g.add({.op = ops::if_else{}, .inputs{which}, .bodies{same, other}});
    check_refused(xq::evaluate(g), "the branches differ in the type of output 0");
}

// Fibonacci's numbers while they are below 10: the last two, a list of the rounds that grows, and all of them stacked.
xq::any_graph fibonacci(bool counts, bool tests, bool stacks_the_list = false) {
    xq::any_graph g;
    const xq::value_id most = g.input<std::int64_t>("most", {});
    const xq::value_id starts = g.input<bool>("starts", {});
    const xq::block_id body = g.body([&] {
        const xq::value_id round = g.input<std::int64_t>("round", {1});
        g.input<bool>("goes_on", {});
        const xq::value_id a = g.input<std::int64_t>("a", {1});
        const xq::value_id b = g.input<std::int64_t>("b", {1});
        const xq::value_id rounds = g.apply(ops::concat{}, g.input<std::int64_t>("rounds", {xq::dim{}}), round);
        const xq::value_id next = g.apply(ops::add{}, a, b);
        for (const xq::value_id each :
             {g.apply(ops::less{}, next, g.constant("", whole(10))), next, a, rounds, stacks_the_list ? rounds : a})
            g.output("", each);
    });
    const xq::node_id made =
        g.add({.op = ops::loop{},
               .inputs{counts ? most : xq::value_id{}, tests ? starts : xq::value_id{}, g.constant("", list({1})),
                       g.constant("", list({1})), g.constant("", list({}))},
               .results{"a", "b", "rounds", "all"},
               .bodies{body}});
    for (std::size_t i = 0; i < 4; ++i) g.output("y" + std::to_string(i), g.result(made, i));
    return g;
}

TEST_CASE("Loop carries, swaps, grows and stacks its values") {
    const xq::tensor yes = xq::tensor::scalar(true);
    const tensors five{list({13}), list({8}), list({0, 1, 2, 3, 4}), of(type::int64, {5, 1}, {1, 2, 3, 5, 8})};
    CHECK(results_of(run_twice(fibonacci(true, true), {whole(99), yes})) == five);
    CHECK(results_of(run_twice(fibonacci(false, true), {whole(0), yes})) == five);
    CHECK(results_of(run_twice(fibonacci(true, true), {whole(2), yes}))[0] == list({3}));
    CHECK(results_of(run_twice(fibonacci(true, false), {whole(6), yes}))[0] == list({21}));

    const tensors none{list({1}), list({1}), list({}), ramp({0, 1}, type::int64)};
    CHECK(results_of(run_twice(fibonacci(true, true), {whole(-1), yes})) == none);
    CHECK(results_of(run_twice(fibonacci(true, true), {whole(9), xq::tensor::scalar(false)})) == none);

    const xq::any_graph g = fibonacci(true, true);
    CHECK(g.text(g.shape(g.outputs()[0])) + g.text(g.shape(g.outputs()[2])) + g.text(g.shape(g.outputs()[3])) ==
          "[1][?][?, 1]");
    check_refused(run_twice(fibonacci(false, false), {whole(0), yes}), "never ends");
    check_refused(run_twice(fibonacci(true, true, true), {whole(3), yes}), "changes its shape in round 1");
}

TEST_CASE("a Loop whose body does not fit is refused") {
    for (const bool takes_enough : {false, true}) {
        xq::any_graph g;
        const xq::value_id count = g.constant("", whole(2));
        const xq::block_id body = g.body([&] {
            g.input<std::int64_t>("round", {});
            const xq::value_id goes_on = g.input<bool>("goes_on", {});
            if (takes_enough) g.input<std::int64_t>("value", {});
            g.output("", goes_on);
            g.output("", goes_on);
        });
        g.add({.op = ops::loop{}, .inputs{count, {}, count}, .bodies{body}});
        check_refused(xq::evaluate(g),
                      takes_enough ? "does not keep the type of input 2" : "cannot have 2 inputs and 2 outputs");
    }
}

}  // namespace general_ops::control
