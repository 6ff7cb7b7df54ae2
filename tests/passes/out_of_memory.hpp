// Fails each allocation of a pass in turn. Like heap.hpp, it is for one translation unit of a program.
#pragma once

#include "passes/harness.hpp"
#include "support/heap.hpp"

namespace harness {

// The pass either fails and leaves the graph as it was, or does without and is still right.
inline void check_out_of_memory(const any_pass& pass, const xq::any_graph& before, const promise& promised = {}) {
    const std::string original = fingerprint(before);
    xq::any_graph g = before;
    xq::pass_trace trace;
    const std::size_t steps = heap::allocations_of([&] { static_cast<void>(pass(g, &trace)); });
    const std::string finished = fingerprint(g);
    REQUIRE_MESSAGE((finished != original), "the pass has nothing to do");
    g = before;
    for (std::size_t step = 1; step <= steps; ++step) {
        trace = xq::pass_trace{};
        heap::refused = heap::allocations + step;
        const xq::error failed = pass(g, &trace);
        heap::refused = 0;
        if (failed.ok()) {
            if (fingerprint(g) != finished) check_same_outputs(g, before, promised.tolerance);
            g = before;
        } else if (!failed.message().ends_with("out of memory") || fingerprint(g) != original) {
            FAIL("allocation ", step, " of ", steps, " changed the graph or gave ", failed.message());
        }
    }
}

}  // namespace harness
