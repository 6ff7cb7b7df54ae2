// A graph that is ready to run, with its memory and whatever its operators prepare. One thread at a time may run it.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "xquant/graph/executor.hpp"

namespace xq {

class session {
public:
    // Refuses a graph that cannot run, naming every node in the way. Later edits to the graph do not reach the session.
    template <class = void>
    static result<session, error> open(any_graph g, job_options job = {}) {
        session made;
        const error failed = detail::catch_bad_alloc([&] {
            error wrong = detail::check_runnable(g);  // NOLINT(misc-const-correctness): the return moves it
            if (wrong.ok()) made.executor_ = std::make_unique<detail::executor<>>(std::move(g), std::move(job));
            return wrong;
        });
        if (!failed.ok()) return failed;
        return made;
    }

    // In the order of the graph's inputs. One that is undefined, or past the end, takes its default.
    template <class = void>
    error run(std::span<const tensor> inputs = {}, const watcher& watch = {}) {
        return detail::catch_bad_alloc([&] { return executor_->run(inputs, watch); });
    }
    template <class = void>
    error run(std::initializer_list<tensor> inputs, const watcher& watch = {}) {
        return run(std::span{inputs.begin(), inputs.size()}, watch);
    }

    // The last run's. A copy of one stays good, and then the next run allocates another.
    [[nodiscard]] std::span<const tensor> outputs() const { return executor_->outputs(); }
    [[nodiscard]] const any_graph& graph() const { return executor_->graph(); }
    [[nodiscard]] std::size_t arena_bytes() const { return executor_->arena_bytes(); }

private:
    session() = default;

    std::unique_ptr<detail::executor<>> executor_;
};

// A graph's outputs, for a single run.
template <class = void>
result<std::vector<tensor>, error> evaluate(any_graph g, const std::vector<tensor>& inputs = {}) {
    auto opened = session::open(std::move(g));
    if (!opened.ok()) return opened.status();
    XQUANT_TRY(opened.value().run(inputs));
    std::vector<tensor> outputs;
    for (const tensor& each : opened.value().outputs()) outputs.push_back(each.owned());
    return outputs;
}

// One operator's results. An input that is undefined is left out.
template <class = void>
result<std::vector<tensor>, error> evaluate(const operation& op, const std::vector<tensor>& inputs,
                                            std::size_t results = 1) {
    any_graph g;
    node_spec node{.op = op, .results = std::vector<std::string>(results)};
    for (const tensor& each : inputs) node.inputs.push_back(each.defined() ? g.constant("", each) : value_id{});
    const node_id made = g.add(std::move(node));
    for (std::size_t i = 0; i < results; ++i) g.output(std::to_string(i), g.result(made, i));
    return evaluate(std::move(g));
}

}  // namespace xq
