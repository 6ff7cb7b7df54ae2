// The fake-quant operator: Paddle's worked examples, steps of training, and nodes that are wrong.
#include "xquant/ops/quantized/fake_quant.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "support/values.hpp"
#include "xquant/graph/session.hpp"
#include "xquant/host/observer.hpp"

namespace fake_quant_test {

using floats = std::vector<float>;
using xq::tensor;

constexpr auto paddle = "int8,narrow,tensor,convention=paddle";

xq::ops::fake_quant node(const std::string& scheme, const std::string& observer = "") {
    xq::ops::fake_quant op{.scheme = xq::parse_scheme(scheme).value()};
    if (!observer.empty()) op.observer = xq::parse_observer(observer).value();
    return op;
}

tensor of(const floats& values) { return tensor::copy_of(values); }
floats list(const tensor& values) { return {values.values<float>().begin(), values.values<float>().end()}; }
floats faked(const xq::ops::fake_quant& op, const std::vector<tensor>& inputs) {
    return list(xq::evaluate(op, inputs).value()[0]);
}
std::string failure(const xq::ops::fake_quant& op, const std::vector<tensor>& inputs, std::size_t results = 1) {
    return xq::evaluate(op, inputs, results).status().message();
}

// Feeds each step's results to the next.
struct trainer {
    xq::ops::fake_quant op;
    std::vector<tensor> last{4};

    float step(const floats& x) {
        last[0] = of(x);
        last = xq::evaluate(op, last, 4).value();
        return last[1].values<float>()[0];
    }
};

TEST_CASE("fake-quant chooses its parameters in each run if it has none") {
    CHECK(faked(node(paddle), {of({0.5F, -1, 2})}) == floats{32 * 2.0F / 127, -64 * 2.0F / 127, 2});
    const tensor w = of({1, -2, 0.25F, 0.5F}).reshaped({2, 2});
    CHECK(faked(node("int8,narrow,channel=0,convention=paddle"), {w}) ==
          floats{64 * 2.0F / 127, -2, 64 * 0.5F / 127, 0.5F});
    CHECK(faked(node("int8,narrow,channel=1,convention=paddle"), {w}) == floats{1, -2, 32 / 127.0F, 32 * 2.0F / 127});
    CHECK(faked(node(paddle), {of({0, 0})}) == floats{0, 0});
    CHECK(faked(node("q8_0"), {of(floats(32, 127))}) == floats(32, 127));
}

TEST_CASE("fake-quant takes thresholds, scales or limits, as its convention says") {
    const tensor x = of({2.5F, -2.5F, -200});
    CHECK(faked(node(paddle), {x, of({127})}) == floats{3, -3, -127});
    CHECK(faked(node("int8,tensor,convention=paddle_linear"), {x, of({127})}) == floats{2, -2, -128});
    CHECK(faked(node("uint8,tensor"), {x, of({1}), tensor::scalar(std::int32_t{7})}) == floats{2, -2, -7});
    CHECK(faked(node("levels5,tensor,convention=openvino"), {of({0.5F, 1.5F, 2.5F, 3.5F}), of({0}), of({4})}) ==
          floats{0, 2, 2, 4});
}

TEST_CASE("a step of training updates the threshold first, and quantizes with the new one") {
    trainer window{node(paddle, "windowed=2")};
    CHECK(floats{window.step({3}), window.step({-1}), window.step({2}), window.step({0.5F})} == floats{3, 3, 2, 2});
    trainer average{node(paddle, "moving-average")};
    CHECK(average.step({2, 0.1F}) == doctest::Approx(1.526316));
    CHECK(list(average.last[0])[0] == doctest::Approx(1.526316));
    CHECK(average.step({-4}) == doctest::Approx(2.439114));

    const std::vector<tensor> before = average.last;
    average.step({});
    for (std::size_t i = 1; i < 4; ++i) CHECK(average.last[i] == before[i]);
}

TEST_CASE("F9: steps of training follow an eager observer bit for bit, from the same start") {
    for (const char* kind :
         {"minmax", "absmax", "windowed=1", "windowed=5", "moving-average", "moving-average=0.5,start=0"}) {
        trainer graph{node(paddle, kind)};
        graph.op.only_observes = true;
        graph.last[3] = graph.op.first_state();
        xq::observer<xq::descriptor> eager{graph.op.scheme, xq::parse_observer(kind).value()};
        for (std::uint64_t seed = 0; seed < 24; ++seed) {
            const floats x = test::make_normal_values(3, seed);
            REQUIRE(eager.observe(x).ok());
            REQUIRE(graph.step(x) == xq::detail::abs_max(eager.range().value()));
            REQUIRE(list(graph.last[0]) == x);
        }
    }
}

TEST_CASE("under an asymmetric scheme, an average and a window follow each end") {
    trainer average{node("uint8,tensor", "moving-average=1,start=0")};
    average.step({-1, 3});
    CHECK(average.step({-1, 5.2F}) == doctest::Approx(0.02));
    CHECK(average.last[2].values<std::int32_t>()[0] == 50);
    trainer window{node("uint8,tensor", "windowed=1")};
    window.step({-9, 1});
    CHECK(window.step({1, 2.55F}) == doctest::Approx(0.01));
    CHECK(window.last[2].values<std::int32_t>()[0] == 0);
}

TEST_CASE("a wrong fake-quant node is refused") {
    const tensor x = of({1, 2});
    const auto check_error_contains = [](const std::string& message, const char* part) {
        CHECK_MESSAGE(message.find(part) != std::string::npos, message);
    };
    check_error_contains(failure(node(paddle, "minmax"), {x}), "never observed or set");
    check_error_contains(failure(node(paddle), {x, x}), "number");
    check_error_contains(failure(node(paddle), {x, of({test::nan})}), "finite");
    check_error_contains(failure(node(paddle), {x, of({1}), of({1})}), "must be int32");
    check_error_contains(failure(node("int8,channel=3"), {x}), "axis");
    check_error_contains(failure(node("q8_0", "minmax"), {x}), "block format");
    check_error_contains(failure(node(paddle, "kl"), {x}, 4), "no histogram");
    check_error_contains(failure(node(paddle, "minmax"), {x}, 2), "four results");
    check_error_contains(failure(node(paddle, "minmax"), {of({1, test::infinity})}, 4), "(element 1)");
    check_error_contains(failure(node(paddle, "windowed=2"), {x, {}, {}, x}, 4), "state's shape");
    check_error_contains(failure(node(paddle, "windowed=1"), {x, {}, {}, of({1, -1, 0}).reshaped({1, 3})}, 4),
                         "setting");
}

}  // namespace fake_quant_test
