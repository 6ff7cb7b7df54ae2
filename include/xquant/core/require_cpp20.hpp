// Stops the compiler below C++20. After an #error it would go on and report every later line, but a missing file is
// fatal, so the message is spelled as one.
#pragma once

#if __cplusplus < 202002L
#include <xquant requires C++20: compile with -std=c++20 or later>
#endif
