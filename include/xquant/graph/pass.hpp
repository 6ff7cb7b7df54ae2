// Passes, and how they compose. A pass is a value of one of four kinds:
//
//   a rule       match(const any_graph&, node_id) gives a bool or an optional, and only reads;
//                rewrite(rewriter&, node_id) takes what the optional holds as a third argument.
//                It is applied at every depth until nothing matches.
//   a whole job  run(rewriter&)
//   a pipeline   run_parts(graph, pass_trace*) runs other passes, and gives an `error`
//   a callable   takes the graph
//
// `rewrite`, `run` and the callable return nothing or an `error`. A static `name` is for messages and the trace.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "xquant/graph/rewriter.hpp"
#include "xquant/graph/trace.hpp"
#include "xquant/graph/verify.hpp"

namespace xq {

template <class Pass, class Graph>
error run_pass(const Pass& pass, Graph& g, pass_trace* trace = nullptr);

namespace detail {

inline constexpr std::size_t max_rounds = 64;

template <class Pass>
concept rule = requires(const Pass& pass, const any_graph& g) { pass.match(g, node_id{}); };
template <class Pass>
concept whole_job = requires(const Pass& pass, rewriter& edit) { pass.run(edit); };
template <class Pass>
concept compound = requires(const Pass& pass, any_graph& g, pass_trace* trace) { pass.run_parts(g, trace); };
template <class Pass>
concept pass_struct = rule<Pass> || whole_job<Pass> || compound<Pass>;

template <class Pass>
inline constexpr std::string_view pass_name = "a pass";
template <class Pass>
    requires requires { Pass::name; }
inline constexpr std::string_view pass_name<Pass> = Pass::name;

inline error about_tensor(const std::string& name, const error& cause) {
    return cause.within("tensor " + in_quotes(name));
}

inline std::size_t edit_count(const any_graph& g) {
    const edit_counts& edits = store_of(g).edits;
    return edits.added + edits.removed + edits.changed;
}

template <class Call>
error outcome_of(const Call& call) {
    if constexpr (std::is_void_v<decltype(call())>) {
        call();
        return {};
    } else {
        return error{call()};
    }
}

// Calls `round` until it fails or changes nothing.
template <class Round>
error repeat(const any_graph& g, const Round& round) {
    for (std::size_t done = 0; done < max_rounds; ++done) {
        const std::size_t before = edit_count(g);
        if (error failed = round(); !failed.ok() || edit_count(g) == before) return failed;
    }
    return error{"the graph still changes after " + std::to_string(max_rounds) + " rounds"};
}

template <class Rule>
error apply_rule(const Rule& pass, rewriter& edit) {
    const any_graph& g = edit.graph();
    error failed;
    const auto visit = [&](node_id node) {
        const auto found = pass.match(g, node);
        if (!found) return;
        edit.fail(outcome_of([&] {
            if constexpr (std::is_same_v<decltype(found), const bool>) {
                return pass.rewrite(edit, node);
            } else {
                return pass.rewrite(edit, node, *found);
            }
        }));
        if (!g.mistake().ok()) failed = g.mistake().within(g.text(node));
    };
    return repeat(g, [&] {
        edit.for_each_node(visit);
        return failed.ok() ? g.mistake() : failed;
    });
}

inline error finish_pass(rewriter& edit, const edit_counts& before, std::string_view name, pass_trace* trace) {
    const any_graph& g = edit.graph();
    edit.finish();
    if (edit_count(g) == before.added + before.removed + before.changed && edit.notes().empty()) return g.mistake();
    const edit_counts& now = store_of(g).edits;
    if (trace != nullptr) {
        trace->push_back({std::string{name}, now.added - before.added, now.removed - before.removed,
                          now.changed - before.changed, edit.notes()});
    }
    return verify(g);
}

// A failure may leave the graph half changed.
template <class Pass, class Graph>
error run_in_place(const Pass& pass, Graph& g, pass_trace* trace) {
    if constexpr (compound<Pass>) {
        return pass.run_parts(g, trace);
    } else {
        constexpr std::string_view name = pass_name<Pass>;
        const edit_counts before = store_of(g).edits;
        rewriter edit{g};
        error failed;
        if constexpr (rule<Pass>) {
            failed = apply_rule(pass, edit);
        } else if constexpr (whole_job<Pass>) {
            failed = outcome_of([&] { return pass.run(edit); });
        } else {
            failed = outcome_of([&] { return pass(g); });
        }
        return (failed.ok() ? finish_pass(edit, before, name, trace) : failed).within(name);
    }
}

}  // namespace detail

template <class First, class Second>
struct pass_sequence {
    First first;
    Second second;

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
    error run_parts(auto& g, pass_trace* trace) const {
        const error failed = detail::run_in_place(first, g, trace);
        return failed.ok() ? detail::run_in_place(second, g, trace) : failed;
    }
};

template <class Pass>
struct until_stable {
    Pass pass;

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
    error run_parts(auto& g, pass_trace* trace) const {
        return detail::repeat(g, [&] { return detail::run_in_place(pass, g, trace); });
    }
};
template <class Pass>
until_stable(Pass) -> until_stable<Pass>;

// One side may be a lambda.
template <class First, class Second>
    requires detail::pass_struct<First> || detail::pass_struct<Second>
constexpr pass_sequence<First, Second> operator|(First first, Second second) {
    return {std::move(first), std::move(second)};
}

// Works on a copy, which shares the constants, so that a failure of any kind leaves the graph as it was.
template <class Pass, class Graph>
error run_pass(const Pass& pass, Graph& g, pass_trace* trace) {
    return detail::catch_bad_alloc([&] {
        XQUANT_TRY(verify(g));
        Graph copy = g;
        error failed = detail::run_in_place(pass, copy, trace);
        if (failed.ok()) g = std::move(copy);
        return failed;
    });
}

}  // namespace xq

// A user's two passes have nothing of xq in their types for lookup to follow.
using xq::operator|;  // NOLINT(misc-unused-using-decls)
