// What all layers have: parameters and children by name, a mode, hooks, and a way to become quantization-aware.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "xquant/passes/quantizing/observe_outputs.hpp"
#include "xquant/train/eager/stateful.hpp"
#include "xquant/train/optimizer.hpp"

namespace xq::detail {
class weighted_layer;
}

namespace xq::nn {

struct quantization_options {
    scheme_choice weights = detail::default_weights{};  // axis 0 is the output channel
    scheme_choice activations = detail::default_activations{};
    observer_settings observer{.kind = observer_kind::moving_average};
    bool observes_outputs = true;  // as the pass observe_outputs does
};

struct named_parameter {
    std::string name;  // its path, such as "features.0.weight"
    nn::parameter* parameter;
};

// NOLINTBEGIN(misc-no-recursion): as deep as layers are nested
class layer {
public:
    using post_hook = std::function<variable(layer& self, variable input, variable output)>;

    bool skip_quant = false;  // It and its children stay in float.

    layer() = default;
    layer(layer&&) = default;
    layer& operator=(layer&&) = default;
    layer(const layer&) = delete;
    layer& operator=(const layer&) = delete;
    virtual ~layer() = default;

    variable operator()(variable x) {
        if (x.tape == nullptr) return x;
        const std::string outer = std::exchange(x.tape->scope_, x.tape->scoped(name_));
        variable y = forward(x);
        if (output_observer_ && y.tape != nullptr) y = (*output_observer_)(y, trains(y));
        for (const post_hook& hook : hooks_) y = hook(*this, x, y);
        x.tape->scope_ = outer;
        return y;
    }

    // What the hook returns takes the output's place, in a trace too.
    void add_post_hook(post_hook hook) { hooks_.push_back(std::move(hook)); }

    // Out of training, which is where a layer starts, no statistic or threshold moves.
    void set_training(bool on) {
        training_ = on;
        for (const auto& child : children_) child->set_training(on);
    }

    // Its own and then its children's, statistics and thresholds included.
    [[nodiscard]] std::vector<named_parameter> parameters() const {
        std::vector<named_parameter> all;
        for (const auto& [name, kept] : parameters_) all.push_back({name, kept.get()});
        for (const auto& child : children_) {
            for (const auto& [name, kept] : child->parameters()) all.push_back({child->name_ + "." + name, kept});
        }
        return all;
    }

    // Each layer with a weight computes on its fake-quantized input and weight from now on. A second call changes
    // nothing.
    error make_quantization_aware(const quantization_options& options = {}) {
        if (const auto text = scheme_text(options.weights.scheme); !text.ok()) return text.status();
        XQUANT_TRY(detail::check_activation_scheme(options.activations.scheme, options.observer));
        if (!detail::observed_state::holds(options.observer.kind))
            return error{"an observer that needs a histogram cannot follow training"};
        if (skip_quant) return {};
        for (const auto& child : children_) {
            XQUANT_TRY(child->make_quantization_aware(options));
        }
        error failed = is_aware_ ? error{} : add_quantizers(options);
        is_aware_ = failed.ok();
        return failed;
    }

protected:
    virtual variable forward(variable x) = 0;

    // References to children and parameters stay good when the layer moves.
    template <std::derived_from<layer> Child>
    Child& add(const std::string& name, Child child) {
        auto made = std::make_unique<Child>(std::move(child));
        Child& kept = *made;
        children_.emplace_back(std::move(made))->name_ = name;
        return kept;
    }
    parameter& add_parameter(const std::string& name, const tensor& values, bool trainable = true) {
        return *parameters_.emplace_back(name, std::make_unique<parameter>(parameter{values.owned(), trainable}))
                    .second;
    }
    // One of its own parameters, on the tape of x.
    variable use(parameter& kept, variable x) const {
        for (const auto& [name, own] : parameters_) {
            if (own.get() == &kept) return x.tape->use(kept, name);
        }
        return x.tape->use(kept, "parameter");
    }
    // A trace holds the form for inference, from which a `trainer` starts too.
    [[nodiscard]] bool trains(variable x) const { return training_ && x.tape->runs(); }
    [[nodiscard]] std::span<const std::unique_ptr<layer>> children() const { return children_; }

private:
    friend class detail::weighted_layer;
    friend class graph_layer;

    virtual error add_quantizers(const quantization_options& options) {
        const observe_outputs usual;
        if (options.observes_outputs && children_.empty())
            output_observer_ = add_quantizer("output", {usual.scheme.scheme, usual.observer, true});
        return {};
    }

    detail::eager_quantizer add_quantizer(const std::string& name, const ops::fake_quant& op) {
        detail::eager_quantizer made{op, name};
        for (std::size_t i = 0; i < made.state.size(); ++i)
            made.state[i] = &add_parameter(detail::fake_quant_input_name(name, i + 1), {}, false);
        return made;
    }

    std::string name_;
    std::vector<std::unique_ptr<layer>> children_;
    std::vector<std::pair<std::string, std::unique_ptr<parameter>>> parameters_;
    std::vector<post_hook> hooks_;
    std::optional<detail::eager_quantizer> output_observer_;
    bool training_ = false;
    bool is_aware_ = false;
};
// NOLINTEND(misc-no-recursion)

// One step of the optimizer on each parameter that has a gradient, which is then cleared.
inline error update(layer& model, optimizer& rule) {
    std::size_t slot = 0;
    for (const auto& [name, kept] : model.parameters()) {
        slot += kept->trainable ? 1 : 0;
        if (!kept->trainable || !kept->gradient.defined()) continue;
        const tensor next = kept->values.borrowed().owned();
        const tensor gradient = std::exchange(kept->gradient, {});
        const error failed = rule.update(slot - 1, {next.writable<float>().data(), next.size()},
                                         {gradient.values<float>().data(), gradient.size()});
        if (!failed.ok()) return failed.within(name);
        kept->values = next;
    }
    return {};
}

}  // namespace xq::nn
