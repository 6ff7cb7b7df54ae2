// How long it takes to include freestanding.hpp and use one scheme.
#pragma once

#include <string>
#include <vector>

#include "table.hpp"

namespace bench {

struct compile_row {
    std::vector<std::string> flags;
    bool with_xsimd = false;

    [[nodiscard]] std::string name() const;
};

std::vector<compile_row> all_compile_rows();
void add_compile_time(table& results, const compile_row& wanted, int rounds);

}  // namespace bench
