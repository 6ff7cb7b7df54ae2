// Lets a program that is interrupted remove its unfinished files. The library installs no handler unless it is asked.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <csignal>
#include <initializer_list>

#include "xquant/platform/signals.hpp"

namespace xq {

// Call it before any thread starts. A signal that is ignored, as under nohup, stays so. The name starts the line that
// is printed if a mapped file is cut short, and must last as long as the program.
inline void handle_signals(const char* program) {
    detail::signals.program = program;
    struct sigaction action{};
    action.sa_flags = SA_NODEFER | SA_RESTART;
    action.sa_handler = detail::on_interruption;
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction before{};
        ::sigaction(number, nullptr, &before);
        if (before.sa_handler != SIG_IGN) ::sigaction(number, &action, nullptr);
    }
    action.sa_flags = SA_NODEFER | SA_SIGINFO;
    action.sa_sigaction = detail::on_bus_error;
    ::sigaction(SIGBUS, &action, nullptr);
    // A limit on file size then fails a write, which is reported, rather than ending the program.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

}  // namespace xq
