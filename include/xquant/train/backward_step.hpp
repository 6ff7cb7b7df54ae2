// What an operator's gradient is: a function that adds nodes through the builder.
//
//   void gradient(const my_op&, xq::backward_step& node);
//
// It is found by overload, so it may stand beside the operator in any file.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/any_graph.hpp"
#include "xquant/train/ops/like.hpp"

namespace xq {

namespace detail {
class differentiator;
}

// What a fake-quant passes back.
enum class estimator : std::uint8_t {
    unmasked,  // all of the gradient, as in Paddle
    masked,    // none where it clips, as in PyTorch
};

// One node, on the way back. The gradients are those of the loss.
class backward_step {
public:
    [[nodiscard]] any_graph& graph() const { return *g_; }
    [[nodiscard]] node_id id() const { return node_; }
    [[nodiscard]] estimator straight_through() const { return straight_through_; }

    // The very tensors that the forward node reads and makes.
    [[nodiscard]] std::size_t input_count() const { return wanted_.size(); }
    [[nodiscard]] std::size_t result_count() const { return incoming_.size(); }
    [[nodiscard]] value_id input(std::size_t index = 0) const { return g_->input(node_, index); }
    [[nodiscard]] value_id result(std::size_t index = 0) const { return g_->result(node_, index); }
    [[nodiscard]] dims shape(std::size_t index = 0) const { return g_->shape(input(index)); }

    // A result's gradient.
    value_id incoming(std::size_t index = 0) {
        if (index >= incoming_.size()) return {};
        unread_[index] = {};
        if (!incoming_[index]) incoming_[index] = detail::filled_like(*g_, 0, result(index));
        return incoming_[index];
    }
    [[nodiscard]] bool wants(std::size_t index) const { return index < wanted_.size() && wanted_[index]; }
    // An input's gradient, in its shape. None stands for zeros.
    void give(std::size_t index, value_id gradient) {
        if (!wants(index)) return;
        given_[index] = gradient;
        owed_[index] = false;
    }
    // The same from a gradient in the shape to which the input was broadcast.
    void give_summed(std::size_t index, value_id gradient) {
        if (wants(index)) give(index, detail::summed_like(*g_, gradient, input(index)));
    }
    void refuse(const std::string& why) const { g_->fail(error{why}); }

    // NOLINTNEXTLINE(modernize-use-nodiscard): it changes the graph
    value_id apply(const operation& op, std::same_as<value_id> auto... inputs) const {
        return g_->apply(op, inputs...);
    }
    [[nodiscard]] value_id number(double value) const {
        return g_->constant("", tensor::scalar(static_cast<float>(value)));
    }

private:
    friend class detail::differentiator;

    backward_step(any_graph& g, node_id node, std::vector<value_id> incoming, std::vector<bool> wanted,
                  estimator straight_through)
        : g_{&g},
          node_{node},
          incoming_{std::move(incoming)},
          unread_{incoming_},
          wanted_{std::move(wanted)},
          owed_{wanted_},
          given_(wanted_.size()),
          straight_through_{straight_through} {}

    // What the gradient gave, unless it left something out.
    [[nodiscard]] xq::result<std::vector<value_id>, error> outcome() const {
        if (!g_->mistake().ok()) return g_->mistake();
        for (std::size_t i = 0; i < unread_.size(); ++i) {
            if (unread_[i]) return error{"the operator has no gradient through result " + std::to_string(i)};
        }
        for (std::size_t i = 0; i < owed_.size(); ++i) {
            if (owed_[i]) return error{"the operator has no gradient for input " + std::to_string(i)};
            if (given_[i] &&
                (g_->element(given_[i]) != element_type::float32 || differ(g_->shape(given_[i]), shape(i))))
                return error{"its gradient for input " + std::to_string(i) + " is " + g_->text(g_->type(given_[i]))};
        }
        return given_;
    }

    any_graph* g_;
    node_id node_;
    std::vector<value_id> incoming_;
    std::vector<value_id> unread_;
    std::vector<bool> wanted_;
    std::vector<bool> owed_;
    std::vector<value_id> given_;
    estimator straight_through_;
};

// The gradients of some operators. A program compiles only those that it lists.
class gradient_rules {
public:
    // Each of Ops is an operator or a set of them.
    template <class... Ops>
    static gradient_rules of() {
        return gradient_rules{}.with<Ops...>();
    }
    template <class... Ops>
    [[nodiscard]] gradient_rules with() const {
        gradient_rules more = *this;
        more.add(typename op_set<>::with<Ops...>{});
        return more;
    }

private:
    friend class detail::differentiator;

    using rule = void (*)(const void*, backward_step&);

    struct entry {
        const char* tag;
        rule call;
    };

    // Null if there is none.
    [[nodiscard]] rule find(const operation& op) const {
        for (const entry& each : entries_) {
            if (each.tag == detail::table_of(op).tag) return each.call;
        }
        return nullptr;
    }

    template <class Op>
    static void call(const void* op, backward_step& node) {
        constexpr bool is_declared = requires(const Op& own) { gradient(own, node); };
        static_assert(is_declared,
                      "xq::gradient_rules: declare `void gradient(const Op&, xq::backward_step&)` beside the operator");
        if constexpr (is_declared) gradient(*static_cast<const Op*>(op), node);
    }
    template <class... Ops>
    void add(op_set<Ops...> /*set*/) {
        for (const entry& each : std::initializer_list<entry>{{&detail::op_tag<Ops>, &call<Ops>}...})
            entries_.push_back(each);
    }

    std::vector<entry> entries_;
};

}  // namespace xq
