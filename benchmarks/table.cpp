#include "table.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace bench {
namespace {

constexpr int work_width = 42;
constexpr int where_width = 6;
constexpr int cell_width = 8;

std::string cell_of(const score& result) {
    if (!result.correct) return "WRONG";
    return decimal(result.speed, result.speed < 1 ? 3 : 2) + " " + result.variant;
}

}  // namespace

std::string decimal(double value, int digits) {
    std::ostringstream text;
    text << std::fixed << std::setprecision(digits) << value;
    return text.str();
}

table::table(std::span<const column> peers) : peers_{peers}, columns_{"xquant", rival::limit, rival::two_pass_limit} {
    for (const column& peer : peers) columns_.push_back(peer.name);
    print_line("Work", "From", {columns_.begin(), columns_.end()}, "Ratio (target)");
    print_line("---", "---", std::vector<std::string>(columns_.size(), "---"), "---");
}

void table::add_speeds(const std::string& work, std::span<const target> targets, residence where,
                       const scores& results) {
    std::vector<std::string> cells;
    for (const std::string_view name : columns_)
        cells.push_back(results.contains(name) ? cell_of(results.at(name)) : "");
    for (const auto& [name, result] : results) wrong_ += result.correct ? 0 : 1;

    const double ours = speed_of("xquant", results);
    const std::string_view best = best_peer(results);
    if (!best.empty()) {
        const bool inexact = results.at(best).variant.contains('~');
        standings_.push_back({work, where, std::string{best} + (inexact ? " ~" : ""), ours / speed_of(best, results)});
    }

    std::string verdicts;
    for (const target& wanted : targets) {
        const double least = where == residence::cache ? wanted.in_cache : wanted.from_memory;
        const double rival_speed = speed_of(wanted.against == rival::best_peer ? best : wanted.against, results);
        if (rival_speed == 0 && least == 0) continue;
        if (!verdicts.empty()) verdicts += "; ";
        if (rival_speed == 0) {
            verdicts += std::string{wanted.against} + " NOT MEASURED";
            ++unjudged_;
            continue;
        }
        const double ratio = ours / rival_speed;
        verdicts += decimal(ratio) + "x " + std::string{wanted.against};
        if (least > 0) verdicts += " (" + decimal(least) + ") " + verdict(ratio >= least);
    }
    print_line(work, where == residence::cache ? "cache" : "memory", cells, verdicts);
}

void table::add_compile_time(const std::string& name, double seconds, double allowed, double xsimd_seconds) {
    std::vector<std::string> cells(columns_.size());
    cells.front() = decimal(seconds) + " s";
    const double own = seconds - xsimd_seconds;
    const std::string beyond = xsimd_seconds > 0 ? " beyond xsimd's " + decimal(xsimd_seconds) + " s" : "";
    print_line(name, "", cells,
               decimal(own) + " s" + beyond + " (" + decimal(allowed) + ") " + verdict(own <= allowed));
}

void table::print_totals() const {
    std::cout << "\nTargets: " << met_ << " met, " << missed_ << " missed, " << unjudged_
              << " not measured. Wrong outputs: " << wrong_ << ".\n";
}

void table::print_line(const std::string& work, std::string_view where, const std::vector<std::string>& cells,
                       const std::string& verdicts) {
    std::cout << std::left << "| " << std::setw(work_width) << work << " | " << std::setw(where_width) << where;
    for (const std::string& cell : cells) std::cout << " | " << std::setw(cell_width) << cell;
    std::cout << " | " << verdicts << " |\n" << std::flush;
}

// Empty if no peer was timed.
std::string_view table::best_peer(const scores& results) const {
    std::string_view best;
    for (const column& peer : peers_) {
        if (speed_of(peer.name, results) > speed_of(best, results)) best = peer.name;
    }
    return best;
}

double table::speed_of(std::string_view name, const scores& results) {
    return results.contains(name) ? results.at(name).speed : 0;
}

std::string table::verdict(bool met) {
    ++(met ? met_ : missed_);
    return met ? "met" : "MISSED";
}

}  // namespace bench
