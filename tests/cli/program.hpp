// Runs the xquant program as a user's shell does.
#pragma once

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "io/files.hpp"

namespace program {

struct outcome {
    int status = -1;  // negative: ended by that signal
    std::string out;
    std::string err;

    [[nodiscard]] bool failed_with(int expected, const std::string& cause) const {
        return status == expected && out.empty() && err.starts_with("xquant: ") && std::ranges::count(err, '\n') == 1 &&
               err.contains(cause);
    }
};

class process {
public:
    // `prepare` runs in the new process, just before the program.
    process(const files::folder& where, std::vector<std::string> words, const std::function<void()>& prepare = {}) {
        words.insert(words.begin(), XQUANT_PROGRAM);
        std::vector<char*> pointers(words.size() + 1);
        std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
        id_ = ::fork();
        REQUIRE(id_ >= 0);
        if (id_ != 0) return;
        ::dup2(::creat((streams_ / "out").c_str(), 0600), STDOUT_FILENO);
        ::dup2(::creat((streams_ / "err").c_str(), 0600), STDERR_FILENO);
        if (prepare) prepare();
        if (::chdir((where / ".").c_str()) == 0) ::execv(pointers[0], pointers.data());
        ::_exit(127);
    }

    [[nodiscard]] pid_t id() const { return id_; }

    [[nodiscard]] outcome wait() const {
        int status = 0;
        REQUIRE(::waitpid(id_, &status, 0) == id_);
        return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), files::read(streams_ / "out"),
                files::read(streams_ / "err")};
    }

private:
    files::folder streams_;
    pid_t id_ = -1;
};

inline outcome run(const files::folder& where, const std::vector<std::string>& words,
                   const std::function<void()>& prepare = {}) {
    return process{where, words, prepare}.wait();
}

// What a call that must succeed prints.
inline std::string output_of(const files::folder& where, const std::vector<std::string>& words) {
    const outcome ended = run(where, words);
    REQUIRE(ended.err == "");
    REQUIRE(ended.status == 0);
    return ended.out;
}

}  // namespace program
