// Eager mode: the graph's builder, running each node as it is added. The graph that it leaves is what `backward`
// differentiates, so eager layers and graphs share every operator and gradient. A tape serves one step.
//
// As in building, the first mistake is kept, and `values` or `backward` reports it.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "xquant/graph/session.hpp"
#include "xquant/train/decompose.hpp"
#include "xquant/train/eager/node_copier.hpp"
#include "xquant/train/standard_gradients.hpp"

namespace xq::nn {

// A weight, or a statistic that a layer keeps. Its tensor is replaced, never written, so graphs may share it.
struct parameter {
    tensor values;
    bool trainable = true;
    tensor gradient{};  // from the last `backward`, until `update` uses it
};

class tape;

// A value on a tape. The default one is an input that is left out.
struct variable {
    nn::tape* tape = nullptr;
    value_id id;
};

struct tape_options {
    bool decomposes = false;  // runs primitives in place of the operators that `decompose` knows
    estimator straight_through = estimator::unmasked;
    bool only_traces = false;  // runs nothing
    job_options job{};
};

class tape {
public:
    explicit tape(tape_options options = {}) : options_{std::move(options)} {}
    tape(const tape&) = delete;
    tape& operator=(const tape&) = delete;
    ~tape() = default;

    // Data, or any other tensor that is given.
    variable input(const tensor& values) { return {this, g_.constant(scoped("input"), values)}; }

    variable use(parameter& kept, const std::string& name) {
        if (!kept.values.defined()) return {this, {}};
        const auto [found, is_new] = places_.try_emplace(&kept, used_.size());
        if (is_new) used_.emplace_back(&kept, value_id{});
        value_id& id = used_[found->second].second;
        if (!id || g_.values(id).bytes().data() != kept.values.bytes().data()) {
            kept.values = kept.values.owned();
            id = g_.constant(scoped(name), kept.values);
        }
        return {this, id};
    }

    std::vector<variable> add(const operation& op, const std::vector<variable>& inputs, std::size_t results = 1) {
        node_spec spec{.op = op, .results = std::vector(results, scoped(std::string{op.name()})), .name = scope_};
        for (const variable& each : inputs) {
            if (each.tape != this && each.tape != nullptr) g_.fail(error{"a variable is of another tape"});
            spec.inputs.push_back(each.id);
        }
        std::vector<value_id> made;
        if (options_.decomposes && !options_.only_traces) made = detail::decomposer{g_, spec.inputs}.of(op);
        if (made.empty()) {
            const std::span<const value_id> own = g_.results(g_.add(std::move(spec)));
            made.assign(own.begin(), own.end());
        }
        made.resize(results);
        catch_up();
        std::vector<variable> variables;
        for (const value_id id : made) variables.push_back({this, id});
        return variables;
    }

    [[nodiscard]] result<tensor, error> values(variable of) {
        catch_up();
        if (!g_.mistake().ok()) return g_.mistake();
        if (of.tape != this || !known(of.id).defined()) return error{"the variable has no values on this tape"};
        return known(of.id);
    }

    // Sets the gradient of each trainable parameter that was used, and gives those of `also`.
    result<std::vector<tensor>, error> backward(variable loss, const std::vector<variable>& also = {}) {
        XQUANT_TRY(check_loss(loss));
        std::vector<value_id> wanted;
        for (const variable& each : also) wanted.push_back(each.tape == this ? each.id : value_id{});
        std::vector<parameter*> owners;
        for (const auto& [kept, id] : used_) {
            if (!kept->trainable) continue;
            owners.push_back(kept);
            wanted.push_back(id);
        }
        const auto found = add_gradients(g_, loss.id, wanted, {.straight_through = options_.straight_through});
        if (!found.ok()) return found.status();
        catch_up();
        if (!g_.mistake().ok()) return g_.mistake();

        std::vector<tensor> gradients;
        for (const value_id each : found.value()) gradients.push_back(known(each));
        for (std::size_t i = 0; i < owners.size(); ++i) owners[i]->gradient = gradients[also.size() + i];
        gradients.resize(also.size());
        return gradients;
    }

    [[nodiscard]] bool runs() const { return !options_.only_traces; }
    // All that was run or traced. Nodes may be added to it directly.
    [[nodiscard]] any_graph& graph() { return g_; }

private:
    friend class layer;

    [[nodiscard]] std::string scoped(const std::string& name) const {
        return scope_.empty() || name.empty() ? scope_ + name : scope_ + "." + name;
    }

    [[nodiscard]] const tensor& known(value_id id) const {
        return id.index < results_.size() && results_[id.index].defined() ? results_[id.index] : g_.values(id);
    }

    error check_loss(variable loss) {
        const auto found = values(loss);
        if (!found.ok()) return found.status();
        if (found.value().type() != element_type::float32) return error{"the loss is not float32"};
        for (const float each : found.value().values<float>()) {
            if (!std::isfinite(each)) return error{"the loss is not finite: training has diverged"};
        }
        return {};
    }

    // Nodes are numbered as they are added, which is an order in which they can run.
    void catch_up() {
        for (; runs() && g_.mistake().ok() && next_.index < detail::store_of(g_).nodes.size(); ++next_.index) {
            if (g_.block(next_) == detail::root_block && !g_.results(next_).empty()) g_.fail(run(next_));
        }
    }

    error run(node_id node) {
        any_graph alone;
        detail::node_copier copier{g_, alone, [&](value_id id) { return alone.constant(g_.name(id), known(id)); }};
        copier.copy(node);
        for (const value_id each : g_.results(node)) alone.output(g_.name(each), copier[each]);
        auto opened = session::open(std::move(alone), options_.job);
        if (!opened.ok()) return opened.status();
        XQUANT_TRY(opened.value().run());
        results_.resize(detail::store_of(g_).values.size());
        for (std::size_t i = 0; i < g_.results(node).size(); ++i)
            results_[g_.result(node, i).index] = opened.value().outputs()[i];
        return {};
    }

    tape_options options_;
    any_graph g_;
    node_id next_;
    std::vector<tensor> results_;
    std::vector<std::pair<parameter*, value_id>> used_;
    std::map<const parameter*, std::size_t> places_;
    std::string scope_;  // the path of the layer that is running
};

// Any operator, on the tape of its first input.
variable apply(const operation& op, variable first, std::same_as<variable> auto... more) {
    return first.tape == nullptr ? variable{} : first.tape->add(op, {first, more...})[0];
}

inline variable operator+(variable a, variable b) { return apply(ops::add{}, a, b); }
inline variable operator-(variable a, variable b) { return apply(ops::sub{}, a, b); }
inline variable operator*(variable a, variable b) { return apply(ops::mul{}, a, b); }
inline variable operator*(variable a, float b) { return a.tape == nullptr ? a : a * a.tape->input(tensor::scalar(b)); }

}  // namespace xq::nn
