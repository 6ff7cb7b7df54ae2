// The one fake-quant operator: floats in, and out the values of their codes under any scheme.
//
//   inputs    x; the scales, thresholds or lower limits; the zero points or upper limits; the observer's state
//   results   y; or for a step of training y, and those three as they are once the observer has seen x
//
// All that was observed or set is in the inputs, so the node itself never changes. With neither an observer nor
// parameters, it chooses them from x in each run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string>

#include "xquant/codec/min_max.hpp"
#include "xquant/codec/quantize.hpp"
#include "xquant/graph/op_set.hpp"
#include "xquant/host/scheme_text.hpp"
#include "xquant/ops/quantized/observed_state.hpp"

namespace xq {
namespace detail {

// A scheme's parameters, of whichever kind, with an entry for each block.
struct block_parameters {
    tensor firsts;
    tensor seconds;  // may be undefined, where they are zero points

    static element_type second_type(const descriptor& scheme) {
        return param_kind_of(scheme) == param_kind::limits ? element_type::float32 : element_type::int32;
    }
    static block_parameters allocate(const descriptor& scheme, std::size_t blocks) {
        return {tensor::allocate(element_type::float32, {blocks}), tensor::allocate(second_type(scheme), {blocks})};
    }

    // Writes those of a block whose values span `values`.
    template <class = void>
    status choose(const descriptor& scheme, std::size_t block, const result<range>& values) const {
        if (!values.ok()) return values.status();
        switch (param_kind_of(scheme)) {
            case param_kind::threshold:
                return store(block, choose_params<threshold>(scheme, values.value()));
            case param_kind::limits:
                return store(block, choose_params<limits>(scheme, values.value()));
            default:
                return store(block, choose_params<params>(scheme, values.value()));
        }
    }

    template <class = void>
    status fake_quantize(const descriptor& scheme, view<const float> x, view<float> y) const {
        const given_words given{param_kind_of(scheme), firsts.bytes().data(), firsts.size(), seconds.bytes().data(),
                                seconds.bytes().size() / 4};
        return xq::fake_quantize(scheme, x, given, y);
    }

private:
    template <class Params>
    status store(std::size_t block, const result<Params>& chosen) const {
        if (!chosen.ok()) return chosen.status();
        const params words = as_words(chosen.value());
        firsts.writable<float>()[block] = words.scale;
        std::memcpy(&seconds.writable_bytes()[4 * block], &words.zero_point, 4);
        return {};
    }
};

// Of input 1, 2 or 3, in graphs and in a layer's saved state.
inline std::string fake_quant_input_name(const std::string& label, std::size_t input) {
    constexpr const char* suffixes[]{".step", ".offset", ".state"};
    return label + suffixes[input - 1];
}

// Shows x to the state, and writes the parameters that follow. `ranges` receives each block's range.
template <class = void>
status observe_step(const descriptor& scheme, const observer_settings& settings, view<const float> x,
                    std::span<range> ranges, std::span<float> state, const block_parameters& chosen) {
    const observed_state seen{scheme, settings};
    status done = min_max(scheme.granularity, x, ranges);
    for (std::size_t block = 0; done.ok() && block < ranges.size(); ++block) {
        const result<range> observed = seen.add(state, block, ranges[block]);
        done = chosen.choose(scheme, block, observed);
        if (done.ok()) ranges[block] = observed.value();
    }
    return done;
}

}  // namespace detail

namespace ops {

struct fake_quant {
    static constexpr auto name = "FakeQuant";
    static constexpr op_facts facts{.domain = own_domain,
                                    .inputs{1, 4},
                                    .outputs{1, 4},
                                    .alike = 2,
                                    .runs_on{element_type::float32},
                                    .folds = false};

    descriptor scheme{};  // its axes are those of x
    std::optional<observer_settings> observer{};
    bool only_observes = false;  // y is x
    std::string label{};         // the tensor's name when the node was made, for patterns and messages

    void attributes(attribute_visitor& visit) {
        std::string scheme_words = text_or_nothing(scheme_text(scheme));
        std::string observer_words = observer ? text_or_nothing(observer_text(*observer)) : "";
        visit.required()("scheme", scheme_words);
        visit("observer", observer_words);
        visit("only_observes", only_observes);
        visit("label", label);
        if (!visit.reading()) return;
        take(visit, "scheme", parse_scheme(scheme_words, {}), scheme);
        if (!observer_words.empty()) take(visit, "observer", parse_observer(observer_words), observer);
    }

    // The state of an observer that has seen nothing. Undefined if the node has none that keeps a state.
    [[nodiscard]] tensor first_state(std::size_t blocks = 1) const {
        if (!observer || !detail::observed_state::holds(observer->kind)) return {};
        const detail::observed_state seen{scheme, *observer};
        tensor state = tensor::allocate(element_type::float32, {blocks, seen.width()});
        seen.start({state.writable<float>().data(), state.size()});
        return state;
    }

    error types(inference& node) const {
        if (const char* flaw = scheme.flaw()) return error{flaw};
        if (observer && observer->flaw() != nullptr) return error{observer->flaw()};
        if (scheme.blocks != block_kind::none && (observer || node.input_count() > 1))
            return error{"a block format chooses its own parameters"};
        const element_type second = detail::block_parameters::second_type(scheme);
        if (node.has(2) && (node.element(2) != second || !node.has(1)))
            return error{"input 2 must be " + std::string{name_of(second)} + ", and needs input 1"};
        if (node.has(3) && node.element(3) != element_type::float32) return error{"the state must be float32"};
        if (node.output_count() == 1) {
            if (observer && !only_observes && !node.has(1)) node.cannot_run("its range was never observed or set");
            return {};
        }
        if (node.output_count() != 4 || !observer || !detail::observed_state::holds(observer->kind))
            return error{"a step of training has four results, and an observer that needs no histogram"};
        node.output(2).element = second;
        return {};
    }

    error shapes(inference& node) const {
        node.output().shape = node.shape(0);
        dim blocks = scheme.granularity.kind == tiling_kind::tensor ? 1 : dim{};
        if (node.shape(0).known()) {
            const result<layout> cut = layout_of(scheme, node.shape(0).shape());
            if (!cut.ok()) return error{cut.status()};
            blocks = cut.value().param_shape.size();
        }
        for (const std::size_t input : {1U, 2U}) {
            if (node.has(input) && differ(node.shape(input).size(), blocks)) return error{errc::parameter_count};
        }
        if (!observer) return {};
        const dims state{blocks, detail::observed_state{scheme, *observer}.width()};
        if (node.has(3) && differ(node.shape(3), state)) return error{"the state's shape does not fit the observer"};
        node.output(1).shape = node.output(2).shape = {blocks};
        node.output(3).shape = state;
        return {};
    }

    template <class = void>
    error forward(evaluation& node) const {
        const auto x = node.input<float>(0);
        const auto y = node.output<float>();
        detail::block_parameters given{node.input(1).borrowed(), node.input(2).borrowed()};
        if (observer && node.output_count() > 1) {
            given = {node.output(1).borrowed(), node.output(2).borrowed()};
            XQUANT_TRY(step(node, *observer, given));
        }
        if (only_observes) return std::copy(x.begin(), x.end(), y.begin()), error{};
        return error{given.firsts.defined() ? given.fake_quantize(scheme, x, y) : xq::fake_quantize(scheme, x, y)};
    }

    [[nodiscard]] std::string result_scheme(const inference& /*node*/) const {
        return only_observes ? "" : text_or_nothing(scheme_text(scheme));
    }

private:
    static std::string text_or_nothing(const result<std::string, error>& text) { return text.ok() ? text.value() : ""; }

    template <class Parsed, class Field>
    static void take(attribute_visitor& visit, const char* what, const result<Parsed, error>& parsed, Field& field) {
        if (!parsed.ok()) return visit.fail(what, "is wrong: " + parsed.status().message());
        field = parsed.value();
    }

    template <class = void>
    error step(evaluation& node, const observer_settings& settings, const detail::block_parameters& chosen) const {
        const std::span<float> state{node.output<float>(3).data(), node.output(3).size()};
        if (node.has(3)) {
            std::copy_n(node.input<float>(3).data(), state.size(), state.data());
        } else {
            detail::observed_state{scheme, settings}.start(state);
        }
        if (node.input(0).size() != 0) {
            const std::span<range> ranges = node.scratch<range>(chosen.firsts.size());
            return error{detail::observe_step(scheme, settings, node.input<float>(0), ranges, state, chosen)};
        }
        // An empty batch is as if it never came.
        if (!node.has(2)) return error{errc::no_data};
        for (const std::size_t at : {1U, 2U})
            std::copy_n(node.input(at).bytes().data(), node.output(at).bytes().size(),
                        node.output(at).writable_bytes().data());
        return {};
    }
};

}  // namespace ops
}  // namespace xq
