// The search for a small arena, on the lifetimes of seeded graphs.
#include "xquant/graph/memory_plan.hpp"

#include <doctest/doctest.h>

#include "support/values.hpp"

namespace memory_plan_test {
namespace {

using xq::detail::lifetime;

// Each step makes a tensor from the one before, and perhaps from others up to `reach` steps back.
std::vector<lifetime> any_graph(test::random_generator& rng, std::size_t steps, std::size_t reach) {
    std::vector<lifetime> tensors;
    for (std::size_t step = 0; step < steps; ++step) {
        if (step != 0) tensors.back().last = step;
        while (step != 0 && rng.below(3) == 0) tensors[step - 1 - rng.below(std::min(step, reach))].last = step;
        tensors.push_back({step, step, 50 + rng.below(rng.below(2) == 0 ? 1000 : 4000)});
    }
    return tensors;
}

TEST_CASE("a searched arena is within 15% of the most that is alive at once") {
    test::random_generator rng{5};
    std::size_t beyond_greed = 0;
    for (std::size_t round = 0; round < 120; ++round) {
        std::vector<lifetime> tensors = any_graph(rng, 4 + rng.below(28), 1 + round % 12);
        const std::size_t greedy = xq::detail::plan_memory(tensors, 4);
        const std::size_t arena = xq::detail::plan_memory(tensors, 4, 300);
        std::size_t peak = 0;
        std::size_t faults = 0;
        for (const lifetime& a : tensors) {
            std::size_t alive = a.bytes;  // as it is made
            faults += a.offset % 4 != 0 || a.offset + a.bytes > arena ? 1U : 0U;
            for (const lifetime& b : tensors) {
                if (b.first >= a.first || b.last < a.first) continue;
                alive += b.bytes;
                faults += a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes ? 1U : 0U;
            }
            peak = std::max(peak, alive);
        }
        CHECK(faults == 0);
        CHECK(arena <= greedy);
        CHECK(arena * 100 <= peak * 115);
        beyond_greed += greedy * 100 > peak * 115 ? 1U : 0U;
    }
    CHECK(beyond_greed != 0);  // The first order alone would fail.
}

}  // namespace
}  // namespace memory_plan_test
