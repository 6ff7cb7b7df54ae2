// Calibration, and thresholds set by hand.
#include <doctest/doctest.h>

#include "passes/quantizing.hpp"
#include "support/heap.hpp"
#include "support/threads.hpp"
#include "xquant/passes/quantizing/freeze.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): a finished sketch no longer needs its random generator
namespace quantizing::calibration {

sketch product(const std::string& kind = "minmax", const xq::descriptor& activations = scheme("uint8")) {
    sketch g;
    const value_id x = g.input<float>("x", {g.symbol("n"), 2});
    g.output("y", g.apply(ops::matmul{}, x, g.constant("w", of({1, 0, 0, 2}, {2, 2}))));
    require_ok(xq::insert_fake_quant{
        .activations = activations, .observer = observer(kind), .where = xq::coverage::quantized_outputs}(g));
    return g;
}

xq::params params_of(const xq::any_graph& g, const std::string& label) {
    const node_id node = quantizer_of(g, label);
    return {g.values(g.input(node, 1)).values<float>()[0], g.values(g.input(node, 2)).values<std::int32_t>()[0]};
}

xq::error feed(xq::any_graph& g, const std::vector<floats>& batches) {
    xq::batch_list samples;
    for (const floats& each : batches) samples.add({of(each, {each.size() / 2, 2})});
    return xq::calibrate{samples}(g);
}

// Makes each batch as it is asked for.
struct noise final : xq::batch_source {
    std::size_t count;
    xq::shape extents;

    noise(std::size_t batches, const xq::shape& each) : count{batches}, extents{each} {}
    [[nodiscard]] std::size_t batch_count() const override { return count; }
    [[nodiscard]] std::size_t sample_count() const override { return count * extents[0]; }
    xq::result<xq::batch, xq::error> read(std::size_t index) const override {
        return xq::batch{{of(test::make_normal_values(extents.size(), index), extents)}, extents[0]};
    }
};

TEST_CASE("calibration gives what each observer gives by itself, and again the same") {
    const noise samples{6, {40, 2}};
    const xq::descriptor activations = scheme("int4");
    for (const char* kind : {"minmax", "absmax", "windowed=2", "moving-average", "percentile=95", "mse", "kl"}) {
        INFO(std::string{kind});
        sketch g = product(kind, activations);
        require_ok(xq::calibrate{samples}(g));
        xq::observer<xq::descriptor> alone{activations, observer(kind)};
        for (std::size_t i = 0; i < samples.count; ++i)
            REQUIRE(alone.observe(samples.read(i).value().inputs[0].values<float>()).ok());
        CHECK(params_of(g, "x") == xq::choose_params(activations, alone.range().value()).value());

        const std::string once = harness::fingerprint(g);
        require_ok(xq::calibrate{samples}(g));
        CHECK((harness::fingerprint(g) == once));
    }
}

TEST_CASE("no observer clips after the last layer") {
    sketch g = product("percentile=50");
    require_ok(feed(g, {{0, 0, 0.5F, 0.5F, 1, 1, 5.1F, 1}}));
    CHECK(params_of(g, "x").scale < 0.005F);
    CHECK(params_of(g, "y").scale == 5.1F / 255);
}

TEST_CASE("calibration passes over an empty batch, and takes a huge range") {
    for (const char* kind : {"minmax", "percentile=100"}) {
        sketch g = product(kind);
        require_ok(feed(g, {{}, {-1, 4.1F}}));
        CHECK(params_of(g, "x").scale == doctest::Approx(0.02));
        CHECK(params_of(g, "x").zero_point == 50);
        require_ok(feed(g, {{-1.5e38F, 0, 3e38F, 1e38F}}));
        CHECK(params_of(g, "x") == xq::params{1.7647059e36F, 85});
    }
}

TEST_CASE("bad calibration data is an error that names the tensor, and changes nothing") {
    for (const char* kind : {"minmax", "moving-average", "mse"}) {
        sketch g = product(kind);
        const std::string before = harness::fingerprint(g);
        for (const float bad : {test::nan, test::infinity, -test::infinity}) {
            for (std::size_t place = 0; place < 4; ++place) {
                floats values{-1, 4.1F, 2, 0};
                values[place] = bad;
                const xq::error failed = feed(g, {{1, 2}, values});
                check_error_contains(failed, "calibrate: samples 1 to 2: tensor \"x\": ");
                check_error_contains(failed, "(element " + std::to_string(place) + ")");
            }
        }
        check_error_contains(feed(g, {{0, 3e38F}}), "sample 0: tensor \"y\": ");
        check_error_contains(feed(g, {}), "tensor \"x\": there are no samples");
        check_error_contains(feed(g, {{}}), "tensor \"x\": there are no samples");
        const xq::batch_list wide{{{of({1, 2, 3}, {1, 3})}}};
        check_error_contains(xq::calibrate{wide}(g), "input \"x\" is float32[1, 3], but the model takes float32[n, 2]");
        CHECK((harness::fingerprint(g) == before));
    }
}

TEST_CASE("F5: what was never observed is neither run nor frozen") {
    sketch g = product();
    check_error_contains(xq::session::open(g).status(),
                         "\"x.quantized\" (FakeQuant): its range was never observed or set");
    check_error_contains(xq::freeze{}(g), "freeze: tensor \"x\": its range was never observed or set");

    sketch branches;
    const value_id x = branches.image();
    branches.give({branches.branch(
        branches.input<bool>("flag", {}), [&] { return branches.conv(x); },
        [&] { return branches.relu(branches.conv(x)); })});
    const xq::batch_list one_way{{harness::inputs_for(branches, 0)}};
    xq::pass_trace trace;
    require_ok((xq::insert_fake_quant{} | xq::calibrate{one_way})(branches, &trace));
    CHECK(trace.back().notes == std::vector<std::string>{"no sample reached \"Relu\""});
    check_error_contains(xq::export_qdq{}(branches), "tensor \"Relu\": its range was never observed or set");
}

TEST_CASE("a threshold set by hand outlasts calibration") {
    sketch g = product();
    require_ok((xq::set_threshold{"x", {4.1F}, -1} | xq::set_threshold{"w", {127, 254}})(g));
    require_ok(feed(g, {{100, 50}}));
    CHECK(params_of(g, "x").zero_point == 50);
    CHECK(params_of(g, "y").scale == 100.0F / 255);
    CHECK(list(g.values(g.input(quantizer_of(g, "w"), 1))) == floats{1, 2});

    check_error_contains(xq::set_threshold{"z", {1}}(g), "no tensor with fake-quant is called \"z\"");
    check_error_contains(xq::set_threshold{"w", {1, 2, 3}}(g),
                         "tensor \"w\": it takes one threshold, or one for each of its 2 blocks");
    check_error_contains(xq::set_threshold{"w", {}}(g), "it takes one threshold");
    for (const float bad : {test::nan, test::infinity, -1.0F})  // F15
        check_error_contains(xq::set_threshold{"x", {bad}}(g), "tensor \"x\": a threshold must be finite");
}

TEST_CASE("calibration's memory does not grow with the samples") {
    const sketch g = product("percentile");
    const auto peak = [&](std::size_t batches) {
        const noise samples{batches, {500, 2}};
        xq::any_graph copy = g;
        return heap::max_held_by([&] { require_ok(xq::calibrate{samples}(copy)); });
    };
    CHECK(peak(40) <= peak(4) + 100);
}

TEST_CASE("calibration runs on the caller's threads, tells its progress, and does not depend on them") {
    sketch g;
    g.give({g.apply(ops::matmul{}, g.relu(g.input<float>("x", {64, 4096})), g.weight({4096, 1}))});
    require_ok(xq::insert_fake_quant{.observer = observer("moving-average")}(g));
    const noise samples{2, {64, 4096}};
    std::size_t spreads = 0;
    std::vector<std::uint64_t> told;
    const auto on_two = [&](std::size_t threads, const std::function<void()>& work) {
        ++spreads;
        test::run_on_threads(threads, work);
    };
    const auto tell = [&](std::uint64_t done, std::uint64_t total) { told.insert(told.end(), {done, total}); };
    xq::any_graph threaded = g;
    require_ok(xq::calibrate{samples, {2, on_two, tell}}(threaded));
    require_ok(xq::calibrate{samples}(g));
    CHECK(spreads >= 2);
    CHECK(told == std::vector<std::uint64_t>{64, 128, 128, 128});
    CHECK((harness::fingerprint(threaded) == harness::fingerprint(g)));
}

}  // namespace quantizing::calibration
// NOLINTEND(cppcoreguidelines-slicing)
