// A classifier's loss, and its gradient.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "xquant/train/backward_step.hpp"

namespace xq {
namespace detail {
struct cross_entropy_grad;
}

namespace ops {

// Inputs: scores [samples, classes], and labels [samples] or [samples, 1]. Gives the mean of -log(the label's
// probability), or 0 if no sample counts.
struct cross_entropy {
    static constexpr auto name = "CrossEntropy";
    static constexpr op_facts facts = detail::backward_facts({2});
    bool of_probabilities = false;  // or of what a softmax would make them from
    std::optional<std::int64_t> ignored_label{};

    void attributes(attribute_visitor& visit) {
        visit("of_probabilities", of_probabilities);
        visit("ignored_label", ignored_label);
    }
    static error types(inference& node) { return detail::require_integers(node, 1, 1); }
    static error shapes(inference& node) {
        node.output().shape = dims{};
        const dims& scores = node.shape(0);
        if (scores.rank() != 2) return error{"the scores must be [samples, classes]"};
        const bool fits = !differ(node.shape(1), dims{scores[0]}) || !differ(node.shape(1), dims{scores[0], 1});
        return fits ? error{} : error{"there must be one label for each sample"};
    }
    error forward(evaluation& node) const { return compute(node, node.output<float>().data(), nullptr, 0); }

private:
    friend struct detail::cross_entropy_grad;

    // Writes the loss, or the scores' gradient under that of the loss.
    error compute(evaluation& node, float* loss, float* dx, float dloss) const {
        const auto scores = node.input<float>(0);
        const std::size_t classes = scores.shape()[1];
        const integer_list labels = node.integers(1);
        std::size_t counted = 0;
        for (std::size_t i = 0; i < labels.size(); ++i) {
            if (labels[i].value() == ignored_label) continue;
            if (labels[i].size() >= classes) {
                return detail::refusal("sample {} has the label {}, but the classes are 0 to {}",
                                       {i, labels[i], dim{classes} - 1});
            }
            ++counted;
        }
        const auto count = static_cast<float>(std::max<std::size_t>(counted, 1));
        float* const spare = node.scratch<float>(classes).data();
        double sum = 0;
        for (std::size_t i = 0; i < labels.size(); ++i) {
            const std::span<float> row{dx != nullptr ? dx + i * classes : spare, classes};
            std::fill(row.begin(), row.end(), 0.0F);
            if (labels[i].value() != ignored_label)
                sum += of_sample(scores.data() + i * classes, labels[i].size(), row, dloss / count);
        }
        if (loss != nullptr) *loss = static_cast<float>(sum / count);
        return {};
    }

    [[nodiscard]] double of_sample(const float* scores, std::size_t label, std::span<float> dx, float share) const {
        if (of_probabilities) {
            const float probability = std::max(scores[label], FLT_MIN);  // A softmax may round it to 0.
            dx[label] = -share / probability;
            return -std::log(static_cast<double>(probability));
        }
        namespace floating = detail::floating;
        const auto [peak, sum] = floating::best<floating::softmax_loop>()(scores, dx.data(), dx.size());
        dx[label] -= 1;
        combine(floating::arithmetic::multiply, dx.data(), 1, &share, 0, dx.data(), dx.size());
        return std::log(static_cast<double>(sum)) + (static_cast<double>(peak) - scores[label]);
    }
};

}  // namespace ops

namespace detail {

// Inputs: the scores, the labels and the loss's gradient.
struct cross_entropy_grad {
    static constexpr auto name = "CrossEntropyGrad";
    static constexpr op_facts facts = backward_facts({3});
    ops::cross_entropy of;

    static error shapes(inference& node) {
        const error wrong = ops::cross_entropy::shapes(node);
        node.output().shape = node.shape(0);
        return wrong.ok() ? require_single_values(node, 2) : wrong;
    }
    error forward(evaluation& node) const {
        return of.compute(node, nullptr, node.output<float>().data(), node.input<float>(2)[0]);
    }
};

}  // namespace detail

inline void gradient(const ops::cross_entropy& op, backward_step& node) {
    node.give(0, node.apply(detail::cross_entropy_grad{op}, node.input(0), node.input(1), node.incoming()));
}

}  // namespace xq
