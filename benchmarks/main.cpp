// xquant beside its peers and the memory limit. docs/benchmarks.md gives the method.
#include <dlfcn.h>
#include <getopt.h>
#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <optional>
#include <regex>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "chart.hpp"
#include "compile_time.hpp"
#include "kernels/kernel_rows.hpp"
#include "race.hpp"
#include "rows.hpp"
#include "table.hpp"
#include "workload.hpp"

namespace bench {
namespace {

constexpr auto usage =
    R"(Usage: xquant_bench [--filter REGEX] [--from cache|memory] [--rounds N] [--sweeps N]
                    [--chart FILE.svg] [--list]
Example: xquant_bench --filter '^compress int4' --from memory
)";

constexpr std::size_t matrix_columns = 1024;
constexpr std::size_t rows_in_cache = 64;
constexpr std::size_t rows_in_memory = 32768;

struct settings {
    std::regex filter{""};
    int rounds = 5;
    int sweeps = 1;
    std::vector<residence> residences{residence::cache, residence::memory};
    std::string chart;
    bool list = false;
};

std::regex regex_of(const std::string& text) {
    try {
        return std::regex{text};
    } catch (const std::regex_error& failure) {
        throw std::invalid_argument{std::string{"--filter is no regular expression: "} + failure.what()};
    }
}

std::optional<settings> parse(int argc, char** argv) {
    constexpr std::array options{option{"filter", required_argument, nullptr, 'f'},
                                 option{"rounds", required_argument, nullptr, 'r'},
                                 option{"from", required_argument, nullptr, 'm'},
                                 option{"sweeps", required_argument, nullptr, 's'},
                                 option{"chart", required_argument, nullptr, 'c'},
                                 option{"list", no_argument, nullptr, 'l'},
                                 option{}};
    settings chosen;
    for (int key = 0; (key = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
        const std::string value = optarg == nullptr ? "" : optarg;
        if (key == 'f') {
            chosen.filter = regex_of(value);
        } else if ((key == 'r' || key == 's') && std::regex_match(value, std::regex{"[1-9][0-9]{0,5}"})) {
            (key == 'r' ? chosen.rounds : chosen.sweeps) = std::stoi(value);
        } else if (key == 'm' && (value == "cache" || value == "memory")) {
            chosen.residences = {value == "cache" ? residence::cache : residence::memory};
        } else if (key == 'c' && !value.empty()) {
            chosen.chart = value;
        } else if (key == 'l') {
            chosen.list = true;
        } else {
            return std::nullopt;
        }
    }
    return optind == argc ? std::optional{chosen} : std::nullopt;
}

std::string cpu_name() {
    std::ifstream file{"/proc/cpuinfo"};
    std::map<std::string, std::string> facts;
    const std::regex fact{R"((.*\S)\s*: (.*))"};
    std::smatch match;
    for (std::string line; std::getline(file, line) && !line.empty();) {
        if (std::regex_match(line, match, fact)) facts[match[1]] = match[2];
    }
    if (!facts.contains("model name")) return "unknown";
    return facts["model name"] + " (family " + facts["cpu family"] + ", model " + facts["model"] + ")";
}

void level_the_field() {
    setenv("OMP_NUM_THREADS", "1", 1);
#if defined(__GLIBC__)
    // PyTorch allocates its outputs. Freed memory stays mapped, so that it is not charged for page faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
#endif
}

// Each peer is loaded into a scope of its own, since PyTorch carries other versions of XNNPACK and oneDNN.
std::vector<column> load_peers() {
    std::vector<column> peers;
    for (const auto& [name, file] : peer_modules) {
        const std::string path = std::string{BENCH_PEER_DIR "/"} + file + ".so";
        if (void* module = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
            const auto version = reinterpret_cast<decltype(&peer_version)>(dlsym(module, "peer_version"));
            peers.push_back({name, reinterpret_cast<entrant*>(dlsym(module, "enter_peer")), module});
            std::cout << "- " << name << ": " << version() << '\n';
        } else {
            std::cout << "- " << name << ": MISSING (" << dlerror() << ")\n";
        }
    }
    return peers;
}

scores measure(const row& wanted, const task& t, std::span<const column> peers, int rounds) {
    std::vector<column> columns{{"xquant", enter_xquant}, {rival::limit, enter_limit}};
    columns.insert(columns.end(), peers.begin(), peers.end());
    const bool two_passes = std::ranges::count(wanted.targets, rival::two_pass_limit, &target::against) > 0;
    if (two_passes) columns.push_back({rival::two_pass_limit, enter_read_limit});

    scores results = race(t, columns, rounds);
    if (two_passes) {
        score& both = results[rival::two_pass_limit];
        both = {1 / ((1 / both.speed) + (1 / results[rival::limit].speed)), "", both.correct};
    }
    return results;
}

scores measure(const kernel_row& wanted, std::span<const column> peers, int rounds) {
    std::vector<column> columns{{"xquant", wanted.enter_xquant}, {rival::limit, wanted.enter_limit}};
    for (const column& peer : peers)
        columns.push_back({peer.name, reinterpret_cast<entrant*>(dlsym(peer.module, wanted.peer_entry))});
    return race(*wanted.prepare(), columns, rounds);
}

// Measures each row once, and calls tell(name, targets, residence, scores).
void sweep_rows(std::span<const row> rows, std::span<const kernel_row> kernels, std::span<const column> peers,
                const settings& chosen, const auto& tell) {
    std::map<residence, workload> workloads;
    for (const row& next : rows) {
        for (const residence where : chosen.residences) {
            const std::size_t matrix_rows = where == residence::cache ? rows_in_cache : rows_in_memory;
            workload& data = workloads.try_emplace(where, matrix_rows, matrix_columns).first->second;
            tell(next.name(), next.targets, where, measure(next, data.prepare(next.what), peers, chosen.rounds));
        }
    }
    workloads.clear();
    for (const kernel_row& next : kernels)
        tell(next.name, next.targets, next.where, measure(next, peers, chosen.rounds));
}

int run(const settings& chosen) {
    std::vector<row> rows = all_rows();
    std::erase_if(rows, [&](const row& next) { return !std::regex_search(next.name(), chosen.filter); });
    std::vector<kernel_row> kernels = all_kernel_rows();
    std::erase_if(kernels, [&](const kernel_row& next) {
        return !std::regex_search(next.name, chosen.filter) || std::ranges::count(chosen.residences, next.where) == 0;
    });
    std::vector<compile_row> compiles = all_compile_rows();
    std::erase_if(compiles, [&](const compile_row& next) { return !std::regex_search(next.name(), chosen.filter); });
    if (chosen.list) {
        for (const row& next : rows) std::cout << next.name() << '\n';
        for (const kernel_row& next : kernels) std::cout << next.name << '\n';
        for (const compile_row& next : compiles) std::cout << next.name() << '\n';
        return 0;
    }

    if (rows.empty() && kernels.empty() && compiles.empty()) {
        throw std::invalid_argument{"--filter matches no row; --list names them"};
    }

    level_the_field();
    std::cout << "- CPU: " << cpu_name() << ", one thread\n- xquant: " << xquant_build() << '\n';
    const std::vector<column> peers = load_peers();
    std::cout << "\nSpeeds are in 10^9 elements a second; rounds: " << chosen.rounds << ", sweeps: " << chosen.sweeps
              << ". The limit's fastest loop: p prefetches its input, pp its\noutput too, n has non-temporal stores, 4 "
                 "walks four parts at once.\n"
                 "~ multiplies by 1 / scale, so a few of its codes differ from a division's; for ggml, it\n"
                 "rounds or searches otherwise than xquant.\n\n";

    table results{peers};
    std::map<std::pair<std::string, residence>, scores> best;
    for (int sweep = 1; sweep <= chosen.sweeps; ++sweep) {
        sweep_rows(rows, kernels, peers, chosen,
                   [&](const std::string& work, std::span<const target> targets, residence where, const scores& found) {
                       scores& kept = best[{work, where}];
                       keep_best(kept, found);
                       if (sweep == chosen.sweeps) results.add_speeds(work, targets, where, kept);
                   });
    }
    for (const compile_row& next : compiles) add_compile_time(results, next, chosen.rounds);
    results.print_totals();
    if (!chosen.chart.empty() && results.all_correct())
        draw_chart(chosen.chart, results.standings(), "One thread of " + cpu_name() + ".");
    return results.all_correct() ? 0 : 1;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
    try {
        if (const auto chosen = bench::parse(argc, argv)) return bench::run(*chosen);
        std::cerr << bench::usage;
        return 2;
    } catch (const std::exception& failure) {
        std::cerr << "xquant_bench: " << failure.what() << '\n';
        return 1;
    }
}
