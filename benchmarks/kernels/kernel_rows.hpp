// The rows of the compute kernels. Each brings its own task, which is a type derived from bench::task.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "../rows.hpp"
#include "../table.hpp"
#include "../task.hpp"

namespace bench {

struct kernel_row {
    std::string name;
    residence where{};
    std::vector<target> targets;
    std::function<std::shared_ptr<const task>()> prepare;
    entrant* enter_xquant = nullptr;
    entrant* enter_limit = nullptr;  // may be null
    const char* peer_entry = "";     // an extern "C" entrant, which a peer's module need not have
};

void add_weight_rows(std::vector<kernel_row>& rows);
void add_integer_rows(std::vector<kernel_row>& rows);

inline std::vector<kernel_row> all_kernel_rows() {
    std::vector<kernel_row> rows;
    add_weight_rows(rows);
    add_integer_rows(rows);
    return rows;
}

}  // namespace bench
