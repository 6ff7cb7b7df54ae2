// Prints the results as one Markdown table, a line at a time, and keeps the tally.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "race.hpp"
#include "rows.hpp"

namespace bench {

enum class residence : std::uint8_t { cache, memory };

// xquant's speed over that of a row's fastest peer.
struct standing {
    std::string work;
    residence where{};
    std::string peer;
    double ratio = 0;
};

std::string decimal(double value, int digits = 2);

class table {
public:
    explicit table(std::span<const column> peers);

    void add_speeds(const std::string& work, std::span<const target> targets, residence where, const scores& results);
    void add_compile_time(const std::string& name, double seconds, double allowed, double xsimd_seconds = 0);
    void print_totals() const;

    [[nodiscard]] bool all_correct() const { return wrong_ == 0; }
    [[nodiscard]] std::span<const standing> standings() const { return standings_; }

private:
    static void print_line(const std::string& work, std::string_view where, const std::vector<std::string>& cells,
                           const std::string& verdicts);
    [[nodiscard]] std::string_view best_peer(const scores& results) const;
    [[nodiscard]] static double speed_of(std::string_view name, const scores& results);
    std::string verdict(bool met);

    std::span<const column> peers_;
    std::vector<std::string_view> columns_;
    std::vector<standing> standings_;
    int met_ = 0;
    int missed_ = 0;
    int unjudged_ = 0;
    int wrong_ = 0;
};

}  // namespace bench
