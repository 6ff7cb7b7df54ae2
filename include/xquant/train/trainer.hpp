// Trains a graph's constants. They become inputs of one session that runs forwards and backwards, so a step allocates
// nothing once the shapes have been seen.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/train/optimizer.hpp"
#include "xquant/train/parameters.hpp"
#include "xquant/train/step_graph.hpp"

namespace xq {

class trainer {
public:
    // `g` is in the form for inference, and the loss is one float32 that it computes.
    static result<trainer, error> open(any_graph g, value_id loss, xq::optimizer rule,
                                       const training_options& options = {}) {
        trainer made{std::move(g), std::move(rule)};
        if (error failed = detail::catch_bad_alloc([&] { return made.prepare(loss, options); }); !failed.ok())
            return failed;
        return made;
    }

    // Takes the graph's inputs, and gives the loss before the update. If that is not finite, nothing changes.
    result<float, error> step(std::span<const tensor> inputs) {
        result<float, error> loss = accumulate(inputs, 1);
        XQUANT_TRY(loss.ok() ? update() : error{});
        return loss;
    }
    result<float, error> step(std::initializer_list<tensor> inputs) { return step({inputs.begin(), inputs.size()}); }

    // A step in parts: each adds its gradients times a weight, and `update` follows their sum.
    result<float, error> accumulate(std::span<const tensor> inputs, float weight) {
        const std::size_t own = g_.inputs().size();
        if (inputs.size() > own) return detail::check_count(inputs.size(), {own}, "inputs").within("the step");
        std::copy(inputs.begin(), inputs.end(), feed_.begin());
        const error failed = session_->run(feed_);
        std::fill_n(feed_.begin(), own, tensor{});
        if (!failed.ok()) return failed;
        const std::span<const tensor> made = session_->outputs();
        if (made[0].size() != 1) return error{"the loss must be one value"};
        const float loss = made[0].values<float>()[0];
        if (!std::isfinite(loss))
            return error{std::string{"the loss has diverged: it is "} + (std::isnan(loss) ? "NaN" : "infinite")};
        const std::span<const tensor> gradients = made.last(parameters_.size());
        for (std::size_t i = 0; i < gradients.size(); ++i) {
            if (gradients[i].size() != 0 && !min_max(gradients[i].values<float>()).ok())
                return error{"the gradient of " + detail::in_quotes(g_.name(parameters_[i].constant)) +
                             " has diverged"};
        }
        for (std::size_t i = 0; i < gradients.size(); ++i) add(parameters_[i].gradient, gradients[i], weight);
        for (std::size_t i = 0; i < carried_.size(); ++i)
            std::copy(made[1 + i].bytes().begin(), made[1 + i].bytes().end(), feed_[own + i].writable_bytes().begin());
        has_run_ = has_gradients_ = true;
        return loss;
    }

    error update() {
        error failed;
        for (std::size_t i = 0; has_gradients_ && failed.ok() && i < parameters_.size(); ++i) {
            detail::trained_tensor& each = parameters_[i];
            failed = detail::catch_bad_alloc([&] {
                return each.is_step ? update_steps(i)
                                    : rule_.update(i, detail::floats_of(each.values), each.gradient, each.rate_factor);
            });
        }
        has_gradients_ = false;
        return failed;
    }

    [[nodiscard]] xq::optimizer& optimizer() { return rule_; }
    // What a step runs.
    [[nodiscard]] const any_graph& step_graph() const { return session_->graph(); }

    // The graph as it was given, with what has been learned and observed so far.
    [[nodiscard]] any_graph trained() const {
        any_graph made = g_;
        rewriter edit{made};
        for (std::size_t i = 0; has_run_ && i < carried_.size(); ++i) {
            const auto [node, input, now, next] = carried_[i];
            const tensor values = feed_[g_.inputs().size() + i].borrowed();
            edit.set_input(
                node, input,
                now ? edit.constant_like(now, values)
                    : edit.constant(detail::fake_quant_input_name(detail::label_of(g_, node), input), values));
        }
        for (const detail::trained_tensor& each : parameters_) {
            const value_id values = edit.constant("", each.values.borrowed());
            edit.replace(each.constant, values);
            if (values) detail::store_to_annotate(made).take_name(values, g_.name(each.constant));
        }
        edit.finish();
        return made;
    }

private:
    trainer(any_graph g, xq::optimizer rule) : g_{std::move(g)}, rule_{std::move(rule)} {}

    error prepare(value_id loss, const training_options& options) {
        if (const char* why = rule_.flaw()) return error{why};
        XQUANT_TRY(verify(g_));
        if (g_.element(loss) != element_type::float32 || differ(g_.shape(loss).size(), 1))
            return error{"the loss must be one float32 value of the graph"};
        XQUANT_TRY(list_parameters(options));
        detail::step_builder built{g_};
        XQUANT_TRY(built.build(loss, parameters_, options));
        carried_ = std::move(built.carried);
        feed_.resize(g_.inputs().size());
        feed_.insert(feed_.end(), built.states.begin(), built.states.end());
        for (const detail::trained_tensor& each : parameters_) feed_.push_back(each.values);
        auto opened = session::open(std::move(built.g), options.job);
        if (!opened.ok()) return opened.status();
        session_ = std::make_unique<session>(std::move(opened).value());
        return {};
    }

    error list_parameters(const training_options& options) {
        std::vector<value_id> listed = options.parameters.empty() ? trainable_constants(g_) : options.parameters;
        if (listed.empty()) return error{"the graph has no parameters to train"};
        for (const value_id each : listed) {
            if (!g_.is_constant(each) || g_.element(each) != element_type::float32 ||
                std::count(listed.begin(), listed.end(), each) != 1)
                return error{"a parameter must be a float32 constant, and listed once: " +
                             detail::in_quotes(g_.name(each))};
        }
        const std::size_t first_step = listed.size();
        if (options.learns_steps) {
            XQUANT_TRY(run_pass(detail::settle_weight_steps{}, g_));
            for (const value_id each : detail::learnable_steps(g_, listed)) {
                if (std::find(listed.begin(), listed.end(), each) == listed.end()) listed.push_back(each);
            }
        }
        for (const value_id each : listed) {
            const tensor& values = g_.values(each);
            parameters_.push_back({each, parameters_.size() >= first_step,
                                   options.relative_rates ? detail::size_of_parameter(values) : 1,
                                   values.borrowed().owned(), std::vector<float>(values.size())});
        }
        return {};
    }

    void add(std::vector<float>& sum, const tensor& gradient, float weight) const {
        const float* const from = gradient.values<float>().data();
        if (!has_gradients_) {
            combine(detail::floating::arithmetic::multiply, from, 1, &weight, 0, sum.data(), sum.size());
            return;
        }
        for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weight * from[i];
    }

    // The optimizer moves the logarithms, so a step size stays above zero and its rate is relative.
    error update_steps(std::size_t slot) {
        const std::span<float> steps = detail::floats_of(parameters_[slot].values);
        std::vector<float>& gradient = parameters_[slot].gradient;
        for (std::size_t i = 0; i < steps.size(); ++i) gradient[i] *= steps[i];
        moves_.assign(steps.size(), 0);
        error failed = rule_.update(slot, moves_, gradient);
        for (std::size_t i = 0; i < steps.size(); ++i)
            steps[i] = std::clamp(steps[i] * std::exp(moves_[i]), FLT_MIN, FLT_MAX);
        return failed;
    }

    any_graph g_;
    xq::optimizer rule_;
    std::unique_ptr<session> session_;
    std::vector<carried_state> carried_;
    std::vector<detail::trained_tensor> parameters_;
    std::vector<tensor> feed_;  // the session's inputs
    std::vector<float> moves_;
    bool has_run_ = false;
    bool has_gradients_ = false;
};

}  // namespace xq
