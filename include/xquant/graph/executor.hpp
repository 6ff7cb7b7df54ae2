// Runs a graph's nodes in order. Each infers its results from the real inputs, gets their room, and computes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "xquant/graph/arena.hpp"
#include "xquant/graph/memory_budget.hpp"
#include "xquant/graph/runnable.hpp"
#include "xquant/graph/schedule.hpp"

namespace xq {

// Sees each input and each result as it is made, in bodies too. The tensor is good for that call. A failure ends the
// run.
using watcher = std::function<error(value_id, const tensor&)>;

namespace detail {

// NOLINTBEGIN(misc-no-recursion): as deep as graphs are nested
template <class = void>
class executor {
public:
    executor(any_graph g, job_options job)
        : g_{std::move(g)}, job_{std::move(job)}, memory_{store_of(g_).values.size()}, sizes_(g_.symbols().size()) {
        const schedule lives{g_};
        for (const value_record& value : store_of(g_).values) slots_.push_back(value.known);
        steps_.resize(store_of(g_).blocks.size());
        std::vector<std::vector<value_id>> dying(lives.order.size() + 1);
        for (value_id id; id.index < slots_.size(); ++id.index) {
            const auto [holder, first, last] = lives.values[id.index];
            memory_.life_of(id.index) = {.first = first, .last = last};
            if (g_.producer(id) && holder == id && !is_kept(id)) dying[last].push_back(id);
        }
        for (std::size_t at = 0; at < lives.order.size(); ++at) {
            const node_id node = lives.order[at];
            step& made = steps_[g_.block(node).index].emplace_back(g_, node);
            for (std::size_t i = 0; i < g_.inputs(node).size(); ++i) {
                if (const value_id input = g_.input(node, i)) made.operands.inputs[i] = &slots_[input.index];
            }
            for (const value_id result : g_.results(node)) made.results.push_back(&slots_[result.index]);
            made.shares_input = lives.values[g_.result(node).index].holder != g_.result(node);
            made.dying = std::move(dying[at]);
        }
        outputs_.resize(g_.outputs().size());
    }

    [[nodiscard]] const any_graph& graph() const { return g_; }
    [[nodiscard]] std::span<const tensor> outputs() const { return outputs_; }
    [[nodiscard]] std::size_t arena_bytes() const { return memory_.bytes(); }

    error run(std::span<const tensor> inputs, const watcher& watch) {
        XQUANT_TRY(feed(inputs));
        std::fill(outputs_.begin(), outputs_.end(), tensor{});
        watch_ = &watch;
        error failed = run_block(root_block);
        for (std::size_t i = 0; failed.ok() && i < outputs_.size(); ++i)
            outputs_[i] = slots_[g_.outputs()[i].index].values;
        for (const value_id input : g_.inputs()) slots_[input.index].values = {};
        memory_.plan();
        return failed;
    }

private:
    struct step {
        step(const any_graph& g, node_id id) : node{id}, operands{store_of(g), id} {}

        node_id node;
        node_operands operands;
        std::vector<operand*> results;
        std::vector<value_id> dying;
        bool shares_input = false;
        std::shared_ptr<void> state;
    };

    class step_evaluation final : public evaluation {
    public:
        step_evaluation(executor& owner, step& now)
            : evaluation{span_of(now.operands.inputs), span_of(now.results), now.state, owner.job_},
              owner_{&owner},
              node_{now.node},
              bodies_{span_of(now.operands.bodies)} {}

        [[nodiscard]] bool is_constant(std::size_t index) const override {
            return owner_->g_.is_constant(owner_->g_.input(node_, index));
        }
        void resize(std::size_t index, element_type type, const shape& extents) override {
            owner_->allocate_result(owner_->g_.result(node_, index), type, extents);
        }
        void will_hold(std::size_t bytes) const override {
            owner_->budget_.hold(owner_->slots_.size() + node_.index, bytes);
        }
        error run_body(std::size_t body, std::span<const tensor> inputs) override {
            const block_id block = owner_->g_.bodies(node_)[body];
            const std::span<const value_id> wanted = owner_->g_.inputs(block);
            if (inputs.size() != wanted.size()) return check_count(wanted.size(), {inputs.size()}, "body's inputs");
            for (std::size_t i = 0; i < inputs.size(); ++i) owner_->set(wanted[i], inputs[i].borrowed());
            return owner_->run_block(block);
        }
        [[nodiscard]] tensor body_output(std::size_t body, std::size_t index) const override {
            return owner_->slots_[owner_->g_.outputs(owner_->g_.bodies(node_)[body])[index].index].values.borrowed();
        }
        [[nodiscard]] inference::body_types body_types(std::size_t body) const override { return bodies_[body]; }

    private:
        std::byte* scratch_bytes(std::size_t count) override {
            owner_->budget_.check(count);
            return owner_->scratch_.at_least(count).get();
        }

        executor* owner_;
        node_id node_;
        std::span<const inference::body_types> bodies_;
    };

    [[nodiscard]] bool is_kept(value_id value) const { return g_.is_output(value) && g_.block(value) == root_block; }

    void set(value_id value, tensor values) {
        operand& slot = slots_[value.index];
        slot.type.element = values.type();
        slot.type.shape = values.shape();
        slot.values = std::move(values);
    }

    void allocate_result(value_id value, element_type type, const shape& extents) {
        slots_[value.index].values = {};
        budget_.hold(value.index, bytes_of(type, extents));
        set(value, is_kept(value) ? memory_.shared_room(value.index, type, extents)
                                  : memory_.room(value.index, type, extents));
    }

    error feed(std::span<const tensor> inputs) {
        if (inputs.size() > g_.inputs().size())
            return check_count(inputs.size(), {g_.inputs().size()}, "inputs").within("the run");
        std::fill(sizes_.begin(), sizes_.end(), dim{});
        std::size_t given_bytes = store_of(g_).given_bytes;
        for (std::size_t i = 0; i < g_.inputs().size(); ++i) {
            const value_id input = g_.inputs()[i];
            const tensor& given = i < inputs.size() && inputs[i].defined() ? inputs[i] : g_.default_of(input);
            XQUANT_TRY(check_input(g_, input, given, span_of(sizes_)));
            set(input, given);
            given_bytes += given.bytes().size();
        }
        budget_.start(slots_.size() + store_of(g_).nodes.size(),
                      job_.memory_limit != 0 ? job_.memory_limit : file_limits::results.bytes_for(given_bytes));
        return {};
    }

    [[nodiscard]] error show(std::span<const value_id> values) const {
        for (std::size_t i = 0; *watch_ && i < values.size(); ++i) {
            XQUANT_TRY((*watch_)(values[i], slots_[values[i].index].values));
        }
        return {};
    }

    error run_block(block_id block) {
        XQUANT_TRY(show(g_.inputs(block)));
        for (step& next : steps_[block.index]) {
            const error failed = catch_bad_alloc([&] { return run_step(next); });
            if (!failed.ok()) return budget_.explain(failed).within(g_.text(next.node));
            XQUANT_TRY(show(g_.results(next.node)));
            for (const value_id value : next.dying) {
                memory_.release(value.index);
                budget_.hold(value.index, 0);
            }
        }
        return {};
    }

    error run_step(step& now) {
        const operation& op = g_.op(now.node);
        inference context = now.operands.context();
        XQUANT_TRY(infer(op, context));
        if (const std::string why = obstacle(needs_of(context)); !why.empty()) return error{why};

        bool has_work = false;
        for (std::size_t i = 0; i < now.results.size(); ++i) {
            const tensor_type& type = now.operands.outputs[i];
            const value_id result = g_.result(now.node, i);
            if (!type.shape.known()) {
                now.results[i]->values = {};
            } else if (i == 0 && now.shares_input) {
                set(result, now.operands.inputs[0]->values.borrowed().reshaped(type.shape.shape()));
            } else {
                allocate_result(result, type.element, type.shape.shape());
            }
            has_work = has_work || !now.results[i]->values.defined() || now.results[i]->values.size() != 0;
        }
        if (has_work && !now.shares_input) {
            XQUANT_TRY(compute(op, now));
        }
        for (const operand* result : now.results) {
            if (!result->values.valid()) return error{"a result has over 8 axes, or no shape can be given to it"};
        }
        return {};
    }

    error compute(const operation& op, step& now) {
        step_evaluation context{*this, now};
        if (table_of(op).forward != nullptr) return table_of(op).forward(fields_of(op), context);
        const std::span<const std::byte> from = context.input(0).bytes();
        if (context.output().bytes().size() != from.size()) return error{errc::shape_mismatch};
        std::copy(from.begin(), from.end(), context.output().writable_bytes().begin());
        return {};
    }

    any_graph g_;
    job_options job_;
    std::vector<operand> slots_;
    std::vector<std::vector<step>> steps_;  // of each block
    arena memory_;
    memory_budget budget_;
    growing_buffer scratch_;
    std::vector<dim> sizes_;
    std::vector<tensor> outputs_;
    const watcher* watch_ = nullptr;
};
// NOLINTEND(misc-no-recursion)

}  // namespace detail
}  // namespace xq
