// Before: a lookup's table, and another weight that equals it or its transpose, as exporters write a tied output layer.
// After: the table alone, with a Transpose where one is needed. Conditions: no glob of `skip` names either layer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "xquant/graph/pass.hpp"
#include "xquant/passes/weights/weight_uses.hpp"

namespace xq::detail {

// `matrix` has two axes and elements of whole bytes.
inline bool is_transpose_of(const tensor& candidate, const tensor& matrix) {
    const std::size_t row_count = matrix.shape()[0];
    const std::size_t column_count = matrix.shape()[1];
    if (candidate.type() != matrix.type() || candidate.shape() != shape{column_count, row_count}) return false;
    const std::size_t element_bytes = bits_of(matrix.type()) / 8;
    for (std::size_t row = 0; row < row_count; ++row) {
        for (std::size_t column = 0; column < column_count; ++column) {
            if (std::memcmp(&matrix.bytes()[(row * column_count + column) * element_bytes],
                            &candidate.bytes()[(column * row_count + row) * element_bytes], element_bytes) != 0)
                return false;
        }
    }
    return true;
}

struct tie_weights {
    static constexpr auto name = "tie_weights";

    std::vector<std::string> skip{};

    template <class = void>
    void run(rewriter& edit) const {
        const any_graph& g = edit.graph();
        std::vector<weight_use> uses = find_weight_uses(g);
        std::erase_if(uses, [&](const weight_use& use) {
            const auto is_match = [&](const std::string& glob) { return names_weight(glob, g, use); };
            return std::ranges::any_of(skip, is_match) || g.is_output(use.weight);
        });
        const auto is_read = [&](const weight_use& use) { return g.use_count(use.weight) != 0; };
        for (const weight_use& table : uses) {
            if (!table.is_table || !is_read(table) || g.shape(table.weight).rank() != 2) continue;
            for (const weight_use& copy : uses) {
                if (copy.weight == table.weight || !is_read(copy)) continue;
                edit.after(table.weight);
                if (g.values(copy.weight) == g.values(table.weight)) {
                    edit.replace(copy.weight, table.weight);
                } else if (is_transpose_of(g.values(copy.weight), g.values(table.weight))) {
                    edit.replace(copy.weight, edit.apply(ops::transpose{}, table.weight));
                }
            }
        }
    }

    error operator()(auto& g, pass_trace* trace = nullptr) const { return run_pass(*this, g, trace); }
};

}  // namespace xq::detail
