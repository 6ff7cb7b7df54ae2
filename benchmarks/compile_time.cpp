#include "compile_time.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {
namespace {

constexpr double seconds_without_xsimd = 1.0;
constexpr double seconds_beyond_xsimd = 1.5;

using arguments = std::vector<std::string>;

double seconds_to_compile(const std::string& sample, const arguments& flags) {
    const std::string source = BENCH_SOURCE_DIR "/samples/" + sample;
    arguments command{BENCH_COMPILER, "-std=c++20", "-I", BENCH_XQUANT_INCLUDE, "-c", source, "-o", "/dev/null"};
    command.insert(command.end(), flags.begin(), flags.end());
    std::vector<char*> pointers;
    for (std::string& argument : command) pointers.push_back(argument.data());
    pointers.push_back(nullptr);

    const auto start = std::chrono::steady_clock::now();
    pid_t compiler = 0;
    int status = 0;
    if (posix_spawnp(&compiler, pointers.front(), nullptr, nullptr, pointers.data(), environ) != 0 ||
        waitpid(compiler, &status, 0) != compiler || status != 0) {
        throw std::runtime_error{BENCH_COMPILER " cannot compile " + source};
    }
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

}  // namespace

std::string compile_row::name() const {
    std::string text = "compile ";
    for (const std::string& flag : flags) text += flag + " ";
    return text + (with_xsimd ? "with xsimd" : "without xsimd");
}

std::vector<compile_row> all_compile_rows() {
    return {{{"-O0"}, false}, {{"-O2"}, false}, {{"-O0"}, true}, {{"-O2"}, true}, {{"-O2", "-march=native"}, true}};
}

void add_compile_time(table& results, const compile_row& wanted, int rounds) {
    arguments flags = wanted.flags;
    flags.emplace_back(wanted.with_xsimd ? "-I" BENCH_XSIMD_INCLUDE : "-DXQUANT_NO_SIMD");
    double ours = std::numeric_limits<double>::infinity();
    double xsimd = wanted.with_xsimd ? ours : 0;
    for (int round = 0; round < rounds; ++round) {
        ours = std::min(ours, seconds_to_compile("one_scheme.cpp", flags));
        if (wanted.with_xsimd) xsimd = std::min(xsimd, seconds_to_compile("xsimd_alone.cpp", flags));
    }
    results.add_compile_time(wanted.name(), ours, wanted.with_xsimd ? seconds_beyond_xsimd : seconds_without_xsimd,
                             xsimd);
}

}  // namespace bench
