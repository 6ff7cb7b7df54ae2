// For tests that end their process, or change how it takes signals.
#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <string>

#include "io/files.hpp"
#include "xquant/io/handle_signals.hpp"

namespace files {

struct child_end {
    int status = 0;  // negative: ended by that signal
    std::string err;
};

// Runs `work` in a process that handles signals as the program does. What it returns goes to standard error.
inline child_end in_child(const std::function<std::string()>& work) {
    const folder streams;
    const pid_t id = ::fork();
    REQUIRE(id >= 0);
    if (id == 0) {
        ::dup2(::creat((streams / "err").c_str(), 0600), STDERR_FILENO);
        for (const int number : {SIGINT, SIGTERM, SIGHUP}) static_cast<void>(std::signal(number, SIG_DFL));
        xq::handle_signals("test");
        const std::string said = work();
        ::_exit(::write(STDERR_FILENO, said.data(), said.size()) < 0 ? 2 : 0);
    }
    int status = 0;
    REQUIRE(::waitpid(id, &status, 0) == id);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read(streams / "err")};
}

}  // namespace files
