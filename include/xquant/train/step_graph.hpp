// From a graph for inference to the graph of one step of training, whose constants have become inputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/host/job_options.hpp"
#include "xquant/passes/floats/remove_dead_code.hpp"
#include "xquant/train/standard_gradients.hpp"
#include "xquant/train/training_form.hpp"

namespace xq {

struct training_options {
    std::vector<value_id> parameters{};  // constants; without any, trainable_constants
    bool batch_statistics = true;
    bool updates_observers = true;
    bool learns_steps = false;    // in place of updating observers
    bool relative_rates = false;  // the learning rate is a share of each parameter's size at the start
    estimator straight_through = estimator::unmasked;
    std::optional<gradient_rules> rules{};
    job_options job{};
};

namespace detail {

inline std::span<float> floats_of(const tensor& own) { return {own.writable<float>().data(), own.size()}; }

// A tensor that training changes.
struct trained_tensor {
    value_id constant;  // of the given graph
    bool is_step = false;
    float rate_factor = 1;
    tensor values;
    std::vector<float> gradient;  // the sum over a step's runs
};

// The root mean square. A bias often starts at 0, and would then never move.
inline float size_of_parameter(const tensor& values) {
    double squares = 0;
    for (const double value : values.values<float>()) squares += value * value;
    const double size = std::sqrt(squares / static_cast<double>(std::max<std::size_t>(values.size(), 1)));
    return static_cast<float>(std::max(size, values.shape().rank() < 2 || size == 0 ? 0.1 : 0.0));
}

// The graph of a step. After the given graph's inputs it takes each state and each parameter, and it gives the loss,
// each new state and each gradient.
class step_builder {
public:
    explicit step_builder(any_graph given) : g{std::move(given)} {}

    any_graph g;
    std::vector<carried_state> carried;
    std::vector<tensor> states;

    error build(value_id loss, const std::vector<trained_tensor>& parameters, const training_options& options) {
        give(loss);
        if (error failed = run_pass([&](any_graph& own) { rewriter{own}.set_outputs(names_); }, g); !failed.ok())
            return failed;
        XQUANT_TRY(remove_dead_code{}(g));
        auto switched =
            to_training_form(g, {options.batch_statistics, options.updates_observers && !options.learns_steps});
        if (!switched.ok()) return switched.status();
        carried = std::move(switched).value();
        const std::vector<value_id> inputs = open_constants(parameters);
        const auto gradients =
            add_gradients(g, g.outputs()[0], inputs, options.rules ? *options.rules : standard_gradients(),
                          {options.straight_through});
        if (!gradients.ok()) return gradients.status();
        for (const value_id each : gradients.value()) give(each);
        return remove_dead_code{}(g);
    }

private:
    [[nodiscard]] std::string fresh_name(const char* kind) {
        std::string name;
        while (name.empty() || g.find(name)) name = kind + std::to_string(named_++);
        return name;
    }
    void give(value_id value) { g.output(names_.emplace_back(fresh_name("step.output.")), value); }
    value_id take(const tensor& like) { return g.input(fresh_name("step.input."), {like.type(), like.shape()}); }

    // An observer that has seen nothing needs no parameters, but it gets inputs for them that nothing reads.
    tensor first_value(const carried_state& state) {
        const node_id node = g.producer(state.next);
        value_id now = state.now;
        while (g.is<ops::identity>(g.producer(now)))
            now = g.input(g.producer(now));  // as exporters share equal tensors
        if (now && !g.is_constant(now)) g.fail(error{"its statistics are not constants"}.within(g.text(node)));
        if (now) return g.values(now).borrowed().owned();
        const dim blocks = g.shape(g.result(node, 1)).size();
        if (!blocks.known()) return g.fail(error{"the number of its scales is unknown"}.within(g.text(node))), tensor{};
        if (state.input == 3) return g.as<ops::fake_quant>(node)->first_state(blocks.size());
        return tensor::allocate(g.element(state.next), {blocks.size()});
    }

    std::vector<value_id> open_constants(const std::vector<trained_tensor>& parameters) {
        rewriter edit{g};
        for (const carried_state& state : carried) {
            const value_id input = take(states.emplace_back(first_value(state)));
            if (state.now || state.input == 3) edit.set_input(g.producer(state.next), state.input, input);
            give(state.next);
        }
        std::vector<value_id> inputs;
        for (const trained_tensor& each : parameters) {
            inputs.push_back(take(each.values));
            if (g.is_constant(each.constant)) edit.replace(each.constant, inputs.back());
        }
        edit.finish();
        return inputs;
    }

    std::vector<std::string> names_;
    std::size_t named_ = 0;
};

}  // namespace detail

}  // namespace xq
