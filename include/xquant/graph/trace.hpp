// What a pipeline did, pass by pass.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "xquant/host/printable.hpp"
#include "xquant/host/text.hpp"

namespace xq {

// One run of one pass that changed the graph or had something to say.
struct pass_step {
    std::string pass;
    std::size_t nodes_added = 0;
    std::size_t nodes_removed = 0;
    std::size_t other_edits = 0;
    std::vector<std::string> notes;
};
using pass_trace = std::vector<pass_step>;

// A line for each step, with its notes indented below it.
inline std::string trace_text(const pass_trace& trace) {
    std::string text;
    for (const pass_step& step : trace) {
        std::vector<std::string> counts;
        const auto count = [&](std::size_t number, const char* noun, const char* rest) {
            if (number != 0) counts.push_back(std::to_string(number) + noun + (number == 1 ? "" : "s") + rest);
        };
        count(step.nodes_added, " node", " added");
        count(step.nodes_removed, " node", " removed");
        count(step.other_edits, counts.empty() ? " edit" : " other edit", "");
        text +=
            detail::printable(step.pass) + ": " + (counts.empty() ? "no change" : detail::join(counts, ", ")) + "\n";
        for (const std::string& note : step.notes) text += "  " + detail::printable(note) + "\n";
    }
    return text;
}

}  // namespace xq
