// What every pass must keep, checked on one graph, on each trap and on random graphs: the outputs' names, types and
// values; a second run changes nothing; and a failure leaves the graph as it was.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "passes/random_graph.hpp"
#include "passes/traps.hpp"
#include "xquant/graph/pass.hpp"
#include "xquant/graph/session.hpp"

namespace harness {

struct promise {
    float tolerance = 2e-5F;       // as a share of an output's largest value
    bool keeps_opset = true;       // the model's opset still spells every node, if it did
    float absolute_tolerance = 0;  // in addition to `tolerance`
    // If set, it compares each output in place of the tolerances.
    std::function<void(const xq::tensor& actual, const xq::tensor& expected)> check_output{};
};

// Any pass, so that the checks are compiled once.
class any_pass {
public:
    template <class Pass>
    any_pass(Pass pass)  // NOLINT(google-explicit-constructor): a pass is an any_pass
        : run_{[pass](xq::any_graph& g, xq::pass_trace* trace, const xq::error& ending) {
              return xq::run_pass(xq::pass_sequence<const Pass&, end_with>{pass, {ending}}, g, trace);
          }} {}

    // A failure as `ending` comes after the pass has done its work.
    xq::error operator()(xq::any_graph& g, xq::pass_trace* trace = nullptr, const xq::error& ending = {}) const {
        return run_(g, trace, ending);
    }

private:
    struct end_with {
        xq::error ending;
        xq::error run_parts(xq::any_graph& /*g*/, xq::pass_trace* /*trace*/) const { return ending; }
    };

    std::function<xq::error(xq::any_graph&, xq::pass_trace*, const xq::error&)> run_;
};

// Equal for two graphs only if they hold the same nodes, names and constants.
inline std::string fingerprint(const xq::any_graph& g) {
    std::string text;
    const auto add_bytes = [&](auto bytes) { text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size()); };
    const auto add_ids = [&](std::span<const value_id> ids) { add_bytes(std::as_bytes(ids)), text += ';'; };
    for (const xq::node_id node : g.nodes()) {
        text.append(g.op(node).name()).append(g.name(node));
        for (const xq::attribute& each : g.op(node).attributes()) {
            text += each.name + each.text;
            add_bytes(std::as_bytes(std::span{each.integers}));
            add_bytes(std::as_bytes(std::span{each.reals}));
        }
        add_ids(g.inputs(node));
        add_ids(g.results(node));
        for (const xq::block_id body : g.bodies(node)) add_ids(g.outputs(body));
    }
    add_ids(g.inputs());
    add_ids(g.outputs());
    for (value_id value; value.index < xq::detail::store_of(g).values.size(); ++value.index) {
        text += g.name(value);
        add_bytes(g.values(value).bytes());
    }
    return text;
}

// The operators in order, such as "Conv Relu".
inline std::string operators(const xq::any_graph& g) {
    std::string text;
    for (const xq::node_id node : g.nodes()) text.append(text.empty() ? "" : " ").append(g.op(node).name());
    return text;
}

// Round 0 has one sample and takes the defaults. Round 1 has three and overrides them. A dimension without a name is 1
// in any input but the first.
inline std::vector<xq::tensor> inputs_for(const xq::any_graph& g, std::size_t round) {
    sketch source{round + 7};
    std::vector<xq::tensor> inputs;
    for (const value_id input : g.inputs()) {
        xq::shape extents;
        for (const xq::dim each : g.shape(input)) {
            const std::size_t open = each.is_symbol() || inputs.empty() ? 1 + 2 * round : 1;
            extents.push_back(each.known() ? each.size() : open);
        }
        if (round == 0 && g.default_of(input).defined()) {
            inputs.emplace_back();
        } else if (g.element(input) == xq::element_type::float32) {
            inputs.push_back(source.random(extents));
            for (float& each : inputs.back().writable<float>()) each *= 4;
        } else {
            inputs.push_back(xq::tensor::allocate(g.element(input), extents));
            for (std::byte& each : inputs.back().writable_bytes()) each = std::byte{round == 0};
        }
    }
    return inputs;
}

inline void check_close(const xq::tensor& found, const xq::tensor& wanted, float tolerance,
                        float absolute_tolerance = 0) {
    REQUIRE(found.type() == wanted.type());
    REQUIRE(found.shape() == wanted.shape());
    REQUIRE(std::isfinite(tolerance + absolute_tolerance));
    if (found == wanted) return;
    REQUIRE_MESSAGE(wanted.type() == xq::element_type::float32, "the values differ");
    const auto a = found.values<float>();
    const auto b = wanted.values<float>();
    float largest = 0;
    float worst = 0;
    for (std::size_t i = 0; i < b.size(); ++i) {
        REQUIRE(std::isfinite(a[i]) == std::isfinite(b[i]));
        if (!std::isfinite(b[i])) continue;
        largest = std::max(largest, std::abs(b[i]));
        worst = std::max(worst, std::abs(a[i] - b[i]));
    }
    CHECK(worst <= tolerance * largest + absolute_tolerance);
}

inline void check_same_outputs(const xq::any_graph& after, const xq::any_graph& before, const promise& promised) {
    REQUIRE(after.outputs().size() == before.outputs().size());
    for (std::size_t i = 0; i < before.outputs().size(); ++i) {
        CHECK(after.output_name(i) == before.output_name(i));
        const bool held_its_name = before.name(before.outputs()[i]) == before.output_name(i);
        if (held_its_name) CHECK(after.name(after.outputs()[i]) == before.output_name(i));
    }
    CHECK(after.count<xq::unknown_op>() == before.count<xq::unknown_op>());
    if (before.count<xq::unknown_op>() != 0) return;

    auto old = xq::session::open(before);
    auto made = xq::session::open(after);
    REQUIRE_MESSAGE(old.ok(), old.status().message());
    REQUIRE_MESSAGE(made.ok(), made.status().message());
    for (std::size_t round = 0; round < 2; ++round) {
        const std::vector<xq::tensor> inputs = inputs_for(before, round);
        REQUIRE(old.value().run(inputs).message() == "");
        REQUIRE(made.value().run(inputs).message() == "");
        for (std::size_t i = 0; i < before.outputs().size(); ++i) {
            INFO("output ", before.output_name(i), " in round ", round);
            const xq::tensor& actual = made.value().outputs()[i];
            if (promised.check_output) {
                promised.check_output(actual, old.value().outputs()[i]);
            } else {
                check_close(actual, old.value().outputs()[i], promised.tolerance, promised.absolute_tolerance);
            }
        }
    }
}

inline void check_same_outputs(const xq::any_graph& after, const xq::any_graph& before, float tolerance) {
    check_same_outputs(after, before, promise{.tolerance = tolerance});
}

// The first opset that spells all of the graph, from its own on.
inline std::int64_t opset_needed(const xq::any_graph& g) {
    std::int64_t opset = g.opset;
    for (const xq::node_id node : g.nodes()) opset = std::max(opset, xq::detail::store_of(g)[node].needs.first_opset);
    return opset;
}

// Gives the graph that the pass makes.
inline xq::any_graph check_pass(const any_pass& pass, const xq::any_graph& before, const promise& promised = {}) {
    REQUIRE(xq::verify(before).message() == "");
    const std::string original = fingerprint(before);
    xq::any_graph g = before;
    REQUIRE(pass(g).message() == "");
    const std::string once = fingerprint(g);
    if (once == original) return g;

    REQUIRE(g.inputs().size() == before.inputs().size());
    for (std::size_t i = 0; i < g.inputs().size(); ++i) CHECK(g.name(g.inputs()[i]) == before.name(before.inputs()[i]));
    check_same_outputs(g, before, promised);
    if (promised.keeps_opset) CHECK(opset_needed(g) <= opset_needed(before));

    xq::any_graph again = g;
    REQUIRE(pass(again).message() == "");
    CHECK_MESSAGE((fingerprint(again) == once), "a second run made ", operators(again), " of ", operators(g));

    xq::any_graph failed = before;
    CHECK(pass(failed, nullptr, xq::error{"no"}).message() == "no");
    CHECK_MESSAGE((fingerprint(failed) == original), "a failure changed the graph");
    return g;
}

// These two give the number of graphs that the pass changed.
inline std::size_t check_on_traps(const any_pass& pass, const promise& promised = {}) {
    std::size_t changed = 0;
    for (const traps::trap& each : traps::all) {
        INFO("the trap: ", std::string{each.name});
        sketch g;
        each.build(g);
        changed += fingerprint(check_pass(pass, g, promised)) != fingerprint(g) ? 1U : 0U;
    }
    return changed;
}

inline std::size_t check_on_random_graphs(const any_pass& pass, std::uint64_t count, const promise& promised = {}) {
    std::size_t changed = 0;
    for (std::uint64_t seed = 0; seed < count; ++seed) {
        INFO("the seed: ", seed);
        const xq::any_graph g = random_graph(seed);
        changed += fingerprint(check_pass(pass, g, promised)) != fingerprint(g) ? 1U : 0U;
    }
    return changed;
}

}  // namespace harness
