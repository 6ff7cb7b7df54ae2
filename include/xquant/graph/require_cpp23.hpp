// Stops the compiler below C++23, in the same way as core/require_cpp20.hpp.
#pragma once

#if __cplusplus <= 202002L
#include <xquant requires C++23 for the graph, files and training: compile with -std=c++23 or later>
#endif
