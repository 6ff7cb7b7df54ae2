#include "xquant/graph/session.hpp"

#include <random>

#include "graph/small_ops.hpp"
#include "support/threads.hpp"

namespace session_test {
namespace {

using small_ops::floats_of;
using small_ops::graph;
using small_ops::plus;
using small_ops::tensor_of;
using small_ops::times;
using floats = std::vector<float>;

TEST_CASE("a chain runs in an arena of two buffers") {
    graph g;
    auto x = g.input<float>("x", {g.symbol("n")});
    for (int i = 0; i < 10; ++i) x = g.apply(xq::ops::identity{}, g.apply(times{2}, x));
    g.output("y", x);
    auto model = xq::session::open(g).value();
    for (const std::size_t n : {16U, 16U, 64U, 0U, 16U, 64U}) {
        REQUIRE(model.run({tensor_of(floats(n, 1))}).ok());
        CHECK(floats_of(model.outputs()[0]) == floats(n, 1024));
    }
    CHECK(model.arena_bytes() == sizeof(float) * 2 * 64);
}

TEST_CASE("outputs stay good while they are held, and can be fed back") {
    graph g;
    const auto x = g.input<float>("x", {xq::dim{}});
    g.output("y", g.apply(times{2}, g.apply(small_ops::positives{}, x)));
    auto model = xq::session::open(g).value();
    REQUIRE(model.run({tensor_of({1, -1, 2})}).ok());
    const xq::tensor first = model.outputs()[0];
    REQUIRE(model.run(model.outputs()).ok());
    CHECK(floats_of(model.outputs()[0]) == floats{4, 8});
    REQUIRE(model.run({tensor_of({1, 1, 3})}).ok());
    CHECK(floats_of(model.outputs()[0]) == floats{2, 2, 6});
    CHECK(floats_of(first) == floats{2, 4});
}

TEST_CASE("a run checks its inputs, and uses their defaults") {
    graph g;
    const xq::dims batch{g.symbol("batch", 1, 4)};
    const auto a = g.input<float>("a", batch);
    g.output("y", g.apply(plus{}, a, g.input("b", g.type(a), tensor_of({10, 20}))));
    auto model = xq::session::open(g).value();
    REQUIRE(model.run({tensor_of({1, 2})}).ok());
    CHECK(floats_of(model.outputs()[0]) == floats{11, 22});

    CHECK(model.run().message() == R"(input "a" is not given)");
    CHECK(model.run({xq::tensor::scalar(1)}).message() ==
          R"(input "a" is int32[], but the model takes float32[batch])");
    CHECK(model.run({tensor_of({1})}).message() == R"(input "b" is float32[2], but batch is 1 elsewhere)");
    CHECK(model.run({tensor_of(floats(5))}).message() == R"(input "a" is float32[5], but batch must be at most 4)");
    CHECK(model.run({xq::tensor::over(xq::view<const float>{nullptr, {2}})}).message().ends_with("do not agree"));
}

TEST_CASE("the builder takes names, types and tensors that lie in the graph itself") {
    graph g;
    const auto kept = g.constant("kept", tensor_of({1, 2}));
    const auto x = g.input(g.name(kept), g.type(kept), g.values(kept));
    const auto doubled = g.apply(times{2}, x);
    const auto sum = g.apply(plus{}, doubled, kept);
    g.output(g.name(doubled), sum);
    CHECK(g.name(x) == "kept");
    CHECK(g.output_name(0) == "Times");
    CHECK(floats_of(xq::evaluate(g).value()[0]) == floats{3, 6});
}

TEST_CASE("every node that cannot run is listed") {
    graph g;
    const auto x = g.input<int>("x", {});
    g.add({.op = times{}, .inputs{x}, .name = "first"});
    g.add({.op = xq::unknown_op{.domain = "other", .name = "Magic"}, .inputs{x}, .name = "second"});
    CHECK(xq::session::open(g).status().message() == R"(cannot run node "first" (Times): int32 is not supported; )"
                                                     R"(node "second" (Magic): unknown operator of the domain other)");
}

TEST_CASE("a run uses the caller's threads, and shows each value to a watcher") {
    graph g;
    g.output("y", g.apply(times{3}, g.input<float>("x", {xq::dim{}})));
    std::size_t asked = 0;
    const auto on_two = [&](std::size_t threads, const std::function<void()>& work) {
        asked = threads;
        test::run_on_threads(threads, work);
    };
    auto model = xq::session::open(g, {.threads = 2, .run_on_threads = on_two}).value();
    std::string seen;
    const auto watch = [&](xq::value_id value, const xq::tensor& /*values*/) {
        seen += g.name(value);
        return xq::error{};
    };
    REQUIRE(model.run({tensor_of(floats(1 << 18, 1))}, watch).ok());
    CHECK(floats_of(model.outputs()[0]) == floats(1 << 18, 3));
    CHECK(asked == 2);
    CHECK(seen == "xy");
}

TEST_CASE("planned buffers that are alive together do not overlap") {
    std::mt19937 random{1};
    std::vector<xq::detail::lifetime> buffers(300);
    SUBCASE("a few") {}
    SUBCASE("too many to search for gaps") { buffers.resize(1500); }
    for (auto& each : buffers) {
        each.first = random() % (buffers.size() == 300 ? 200 : 40);
        each.last = each.first + random() % 70;
        each.bytes = 1 + random() % 1000;
    }
    const std::size_t arena = xq::detail::plan_memory(buffers, 16);
    std::size_t faults = 0;
    for (const auto& a : buffers) {
        faults += a.offset % 16 != 0 || a.offset + a.bytes > arena ? 1U : 0U;
        for (const auto& b : buffers) {
            const bool together = &a != &b && a.first <= b.last && b.first <= a.last;
            faults += together && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes ? 1U : 0U;
        }
    }
    CHECK(faults == 0);
}

TEST_CASE("unknown dimensions are never proved the same") {
    const xq::dim n = xq::dim::symbolic(0);
    CHECK(same(n * 1, n));
    CHECK_FALSE(same(xq::dim{}, xq::dim{}));
    CHECK_FALSE(differ(n, 3));
    CHECK_FALSE((xq::dim{INT64_MAX} + 1).known());
    CHECK(xq::dim{INT64_MIN}.value() == INT64_MIN);
    CHECK_FALSE(xq::dims::unranked().size().known());
    CHECK_FALSE(differ(xq::dims::unranked(), xq::dims{}));
}

}  // namespace
}  // namespace session_test
