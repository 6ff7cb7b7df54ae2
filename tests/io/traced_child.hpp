// Steps a child process through its system calls, to observe their order or to kill it at a chosen one. Linux only.
#pragma once

#ifdef __linux__
#include <doctest/doctest.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <format>
#include <functional>

namespace files {

struct system_call {
    pid_t process_id = 0;
    std::uint64_t number = 0;
    std::uint64_t first_argument = 0;

    // The file whose descriptor is the first argument.
    [[nodiscard]] std::filesystem::path get_file() const {
        return std::format("/proc/{}/fd/{}", process_id, first_argument);
    }
    [[nodiscard]] bool is_rename() const {
#ifdef SYS_rename
        if (number == SYS_rename) return true;
#endif
        return number == SYS_renameat || number == SYS_renameat2;
    }
    // One of the frequent calls that only resolve a path.
    [[nodiscard]] bool is_query() const {
#ifdef SYS_readlink
        if (number == SYS_readlink) return true;
#endif
        return number == SYS_readlinkat || number == SYS_newfstatat;
    }
};

// Runs `work`, which must return true, in a child process, and calls `may_continue` before each of its system calls.
// If that returns false the child gets SIGKILL instead. Returns whether it was killed.
inline bool trace_child(const std::function<bool()>& work,
                        const std::function<bool(const system_call&)>& may_continue) {
    const pid_t process_id = ::fork();
    REQUIRE(process_id >= 0);
    if (process_id == 0) {
        const bool is_traced = ::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && std::raise(SIGSTOP) == 0;
        ::_exit(is_traced && work() ? 0 : 1);
    }
    int status = 0;
    REQUIRE(::waitpid(process_id, &status, 0) == process_id);
    REQUIRE(::ptrace(PTRACE_SETOPTIONS, process_id, nullptr, long{PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL}) == 0);
    while (WIFSTOPPED(status)) {
        __ptrace_syscall_info call{};
        REQUIRE(::ptrace(PTRACE_GET_SYSCALL_INFO, process_id, sizeof call, &call) > 0);
        if (call.op != PTRACE_SYSCALL_INFO_ENTRY || may_continue({process_id, call.entry.nr, call.entry.args[0]})) {
            ::ptrace(PTRACE_SYSCALL, process_id, nullptr, nullptr);
        } else {
            ::kill(process_id, SIGKILL);
        }
        REQUIRE(::waitpid(process_id, &status, 0) == process_id);
    }
    REQUIRE((WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 0));
    return WIFSIGNALED(status);
}

}  // namespace files
#endif
