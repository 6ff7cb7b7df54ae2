// What a program does when a signal ends it: it removes its unfinished files, but never between steps that belong
// together. `handle_signals` installs these handlers.
#pragma once

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace xq::detail {

struct watched_file {
    std::string name;                     // of a file or a folder to remove, unless it is mapped
    std::span<const std::byte> mapped{};  // and then `name` is the line to print if these bytes vanish
    watched_file* next = nullptr;
};

struct signal_state {
    std::atomic<bool> taken = false;  // by a signal_hold, or for good by a handler
    std::atomic<int> pending = 0;
    watched_file* newest = nullptr;
    const char* program = nullptr;  // its name, once it handles signals
};

inline constinit signal_state signals;

inline void remove_name(const char* name) {
    if (::unlink(name) != 0) ::rmdir(name);
}

inline void remove_unfinished() {
    for (const watched_file* file = signals.newest; file != nullptr; file = file->next) {
        if (file->mapped.empty()) remove_name(file->name.c_str());
    }
}

[[noreturn]] inline void end_by(int number) {
    static_cast<void>(std::signal(number, SIG_DFL));
    sigset_t blocked;  // The signal may have come to another thread, and be blocked in this one.
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    ::pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
    static_cast<void>(std::raise(number));
    ::_exit(128 + number);  // A container's first process outlives its own signal.
}

inline void on_interruption(int number) {
    signals.pending = number;
    if (signals.taken.exchange(true)) return;
    remove_unfinished();
    end_by(number);
}

inline void on_bus_error(int number, siginfo_t* facts, void* /*context*/) {
    const auto place = reinterpret_cast<std::uintptr_t>(facts->si_addr);
    if (signals.taken.exchange(true)) end_by(number);
    remove_unfinished();
    for (const watched_file* file = signals.newest; file != nullptr; file = file->next) {
        if (place - reinterpret_cast<std::uintptr_t>(file->mapped.data()) >= file->mapped.size()) continue;
        [[maybe_unused]] const auto said = ::write(STDERR_FILENO, file->name.data(), file->name.size());
        ::_exit(1);
    }
    end_by(number);
}

// While one lasts, an interruption waits, whichever thread it comes to, and so do other threads' holds. Keep it short.
class signal_hold {
public:
    signal_hold() {
        if (depth()++ != 0) return;
        while (signals.taken.exchange(true)) ::sched_yield();
    }
    signal_hold(const signal_hold&) = delete;
    signal_hold& operator=(const signal_hold&) = delete;
    ~signal_hold() {
        if (--depth() != 0) return;
        signals.taken = false;
        if (const int number = signals.pending; number != 0) on_interruption(number);
    }

private:
    static int& depth() {
        static thread_local int holds = 0;
        return holds;
    }
};

// The handlers know of the file for as long as this lasts.
class signal_watch {
public:
    explicit signal_watch(watched_file file) : file_{std::move(file)} {
        const signal_hold hold;
        file_.next = std::exchange(signals.newest, &file_);
    }
    signal_watch(const signal_watch&) = delete;
    signal_watch& operator=(const signal_watch&) = delete;
    ~signal_watch() {
        const signal_hold hold;
        watched_file** link = &signals.newest;
        while (*link != &file_) link = &(*link)->next;
        *link = file_.next;
    }

    [[nodiscard]] const watched_file* operator->() const { return &file_; }

private:
    watched_file file_;
};

}  // namespace xq::detail
