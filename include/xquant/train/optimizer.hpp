// How a parameter follows its gradient. Both rules are PyTorch's, and add l2_decay * p to the gradient g first.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xquant/host/error.hpp"

namespace xq {

// v = momentum * v + g; p -= learning_rate * v
struct sgd {
    float learning_rate = 0.01F;
    float momentum = 0;
    float l2_decay = 0;
};

// m and v are moving averages of g and its square, corrected for starting at 0; p -= rate * m / (sqrt(v) + epsilon)
struct adam {
    float learning_rate = 0.001F;
    float beta1 = 0.9F;
    float beta2 = 0.999F;
    float epsilon = 1e-8F;
    float l2_decay = 0;
};

// A rule, and what it remembers of each parameter.
class optimizer {
public:
    // NOLINTBEGIN(google-explicit-constructor): a rule is an optimizer that has seen nothing
    optimizer(sgd rule)
        : rule_{.learning_rate = rule.learning_rate, .beta1 = rule.momentum, .l2_decay = rule.l2_decay} {}
    optimizer(adam rule) : rule_{rule}, adapts_{true} {}
    // NOLINTEND(google-explicit-constructor)

    [[nodiscard]] float learning_rate() const { return rule_.learning_rate; }
    void set_learning_rate(float rate) { rule_.learning_rate = rate; }

    // Why `update` would refuse the settings, or null.
    [[nodiscard]] const char* flaw() const {
        const auto is_size = [](float x) { return x >= 0 && std::isfinite(x); };
        if (!is_size(rule_.learning_rate)) return "the learning rate must be finite and not negative";
        if (!is_size(rule_.l2_decay)) return "the decay must be finite and not negative";
        if (!is_size(rule_.epsilon) || rule_.epsilon == 0) return "epsilon must be above 0";
        const bool fade = rule_.beta1 >= 0 && rule_.beta1 < 1 && rule_.beta2 >= 0 && rule_.beta2 < 1;
        return fade ? nullptr : "a momentum or a beta must be at least 0 and below 1";
    }

    // One step, in place. Give each parameter a slot of its own, counted from 0.
    error update(std::size_t slot, std::span<float> parameter, std::span<const float> gradient, float rate_factor = 1) {
        if (const char* why = flaw()) return error{why};
        if (slot >= slots_.size()) slots_.resize(slot + 1);
        memory& own = slots_[slot];
        if (own.steps == 0)
            own = {std::vector<float>(parameter.size()), std::vector<float>(adapts_ ? parameter.size() : 0)};
        if (gradient.size() != parameter.size() || own.first.size() != parameter.size())
            return error{"a parameter's size is not its gradient's, or not what it was"};
        ++own.steps;
        const float rate = rule_.learning_rate * rate_factor;
        if (adapts_) {
            adapt(own, parameter, gradient.data(), rate);
        } else {
            descend(own, parameter, gradient.data(), rate);
        }
        return {};
    }

private:
    struct memory {
        std::vector<float> first;
        std::vector<float> second;
        std::uint64_t steps = 0;
    };

    // Without gradients an average would fade into the denormals, which are slow, and stay there.
    static float flushed(float average) { return std::abs(average) < 1e-30F ? 0 : average; }

    void descend(memory& own, std::span<float> parameter, const float* gradient, float rate) const {
        const adam rule = rule_;
        float* const p = parameter.data();
        float* const velocity = own.first.data();
        for (std::size_t i = 0, count = parameter.size(); i < count; ++i) {
            velocity[i] = flushed(rule.beta1 * velocity[i] + (gradient[i] + rule.l2_decay * p[i]));
            p[i] -= rate * velocity[i];
        }
    }

    void adapt(memory& own, std::span<float> parameter, const float* gradient, float rate) const {
        const adam rule = rule_;
        const auto filled = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(own.steps)); };
        const auto step = static_cast<float>(rate / filled(rule.beta1));
        const auto correction = static_cast<float>(1 / std::sqrt(filled(rule.beta2)));
        float* const p = parameter.data();
        float* const mean = own.first.data();
        float* const square = own.second.data();
        for (std::size_t i = 0, count = parameter.size(); i < count; ++i) {
            const float g = gradient[i] + rule.l2_decay * p[i];
            const float m = flushed(rule.beta1 * mean[i] + (1 - rule.beta1) * g);
            const float v = flushed(rule.beta2 * square[i] + (1 - rule.beta2) * g * g);
            mean[i] = m;
            square[i] = v;
            p[i] -= step * m / (std::sqrt(v) * correction + rule.epsilon);
        }
    }

    adam rule_;  // SGD's momentum is its beta1
    bool adapts_ = false;
    std::vector<memory> slots_;
};

}  // namespace xq
