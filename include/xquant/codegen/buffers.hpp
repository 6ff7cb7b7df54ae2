// Where each tensor of a program lies. The inputs and outputs are the caller's, but each also has a place in the arena,
// which the run on floats uses and a caller may.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

#include "xquant/codegen/program.hpp"
#include "xquant/graph/memory_plan.hpp"

namespace xq::detail::firmware {

class buffer_plan {
public:
    explicit buffer_plan(const program& code) : code_{&code} {
        for (std::size_t time = 0; time < code.steps.size(); ++time) {
            for (const value_id read : code.steps[time].reads) last_reads_[read] = time;
        }
        for (const value_id output : code.outputs) last_reads_[output] = code.steps.size();
        for (const value_id input : code.g->inputs()) add_buffer(input, 0);
        for (std::size_t time = 0; time < code.steps.size(); ++time) add_result(code.steps[time], time);

        constexpr std::size_t alignment = 4;       // All that any kernel's loads need.
        constexpr std::size_t effort = 2'000'000;  // placements of a buffer: about a second at the most
        arena_bytes = plan_memory(buffers_, alignment, std::min<std::size_t>(effort / buffers_.size(), 20'000));
        alive = bytes_alive(buffers_);
    }

    std::size_t arena_bytes = 0;
    std::vector<std::size_t> alive;  // during each step

    // Of a value that holds its own bytes.
    [[nodiscard]] const lifetime& buffer_of(value_id value) const { return buffers_[places_.at(value)]; }

private:
    [[nodiscard]] std::size_t bytes_of(value_id value) const {
        return detail::bytes_of(code_->g->element(value), code_->shape_of(value));
    }

    void add_buffer(value_id value, std::size_t time) {
        places_[value] = buffers_.size();
        buffers_.push_back({time, std::max(time, last_reads_[value]), bytes_of(value)});
    }

    void add_result(const step& next, std::size_t time) {
        const graph_view& g = *code_->g;
        if (const auto begun = places_.find(next.writes); begun != places_.end()) {
            buffers_[begun->second].last = std::max(buffers_[begun->second].last, time);
            return;
        }
        for (const value_id read : next.reads) {
            const bool is_free = g.producer(read) && last_reads_[read] == time;
            const bool fits =
                bytes_of(read) == bytes_of(next.writes) && bits_of(g.element(read)) == bits_of(g.element(next.writes));
            if (!next.in_place || !is_free || !fits) continue;
            const std::size_t place = places_[next.writes] = places_.at(read);
            buffers_[place].last = std::max(time, last_reads_[next.writes]);
            return;
        }
        add_buffer(next.writes, time);
    }

    const program* code_;
    std::map<value_id, std::size_t> last_reads_;
    std::map<value_id, std::size_t> places_;  // in buffers_
    std::vector<lifetime> buffers_;
};

}  // namespace xq::detail::firmware
