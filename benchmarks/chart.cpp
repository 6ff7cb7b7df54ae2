#include "chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace bench {
namespace {

constexpr auto headlines = std::to_array<std::string_view>(
    {"fake_quantize int8,tensor", "quantize int8,tensor", "dequantize int8,tensor", "compress q8_0", "compress q4_0",
     "compress q4_k", "decompress q4_0", "matvec q4_0 repacked", "matvec q8_0 repacked", "matvec q4_k repacked",
     "matmul q4_0 x128 repacked", "matmul q4_0 x128 repacked f32", "matmul int8 512x512x512",
     "convolutions int8 MobileNetV2", "convolutions int8 ResNet-18"});

// The axis is logarithmic, so a loss runs to the left as far as the like win runs to the right.
constexpr std::array ticks{0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0};
constexpr int chart_width = 820;
constexpr int names_end = 250;
constexpr int axis_start = 270;
constexpr int doubling = 68;
constexpr int bars_top = 58;
constexpr int bar_pitch = 17;
constexpr int row_gap = 7;

constexpr std::array bar_colours{"#7fb2e5", "#1f5fa8"};  // by residence

int place_of(double ratio) {
    const double doublings = std::log2(std::clamp(ratio, ticks.front(), ticks.back()) / ticks.front());
    return axis_start + static_cast<int>(std::lround(doubling * doublings));
}

void draw_text(std::ostream& svg, int x, int y, std::string_view anchor, std::string_view words) {
    svg << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>";
    for (const char letter : words) {
        if (letter == '<' || letter == '>' || letter == '&')
            svg << "&#" << int{letter} << ';';
        else
            svg << letter;
    }
    svg << "</text>\n";
}

void draw_box(std::ostream& svg, int x, int y, int width, int height, std::string_view colour) {
    svg << "<rect x='" << x << "' y='" << y << "' width='" << width << "' height='" << height << "' fill='" << colour
        << "'/>\n";
}

void draw_bar(std::ostream& svg, int y, const standing& row) {
    const int level = place_of(1);
    const int end = place_of(row.ratio);
    draw_box(svg, std::min(level, end), y, std::abs(end - level), bar_pitch - 3,
             bar_colours.at(static_cast<std::size_t>(row.where)));
    draw_text(svg, std::max(level, end) + 6, y + 11, "start", decimal(row.ratio) + "x " + row.peer);
}

// Gives the height at which they end.
int draw_rows(std::ostream& svg, std::span<const standing> standings) {
    int y = bars_top;
    for (const std::string_view work : headlines) {
        const int top = y;
        for (const standing& row : standings) {
            if (row.work != work) continue;
            draw_bar(svg, y, row);
            y += bar_pitch;
        }
        if (y == top) continue;
        draw_text(svg, names_end, ((top + y) / 2) + 3, "end", work);
        y += row_gap;
    }
    return y;
}

void draw_frame(std::ostream& svg, int bottom, const std::string& machine) {
    draw_text(svg, 12, 20, "start", "xquant's speed over the fastest peer's. " + machine);
    int x = place_of(1);
    for (const residence where : {residence::cache, residence::memory}) {
        draw_box(svg, x, 32, 12, 12, bar_colours.at(static_cast<std::size_t>(where)));
        draw_text(svg, x + 17, 42, "start", where == residence::cache ? "in cache" : "from memory");
        x += 100;
    }
    for (const double tick : ticks) {
        draw_box(svg, place_of(tick), bars_top - 4, 1, bottom - bars_top + 4, tick == 1 ? "#555" : "#e4e4e4");
        draw_text(svg, place_of(tick), bottom + 14, "middle", decimal(tick, tick < 1 ? 1 : 0) + "x");
    }
}

}  // namespace

void draw_chart(const std::filesystem::path& file, std::span<const standing> standings, const std::string& machine) {
    std::ostringstream bars;
    const int bottom = draw_rows(bars, standings);
    if (bottom == bars_top) throw std::runtime_error{"no row of the chart was measured beside a peer"};

    const int height = bottom + 24;
    std::ofstream svg{file};
    svg << "<svg xmlns='http://www.w3.org/2000/svg' width='" << chart_width << "' height='" << height
        << "' font-family='sans-serif' font-size='12' fill='#222'>\n";
    draw_box(svg, 0, 0, chart_width, height, "#fff");
    draw_frame(svg, bottom, machine);
    svg << bars.str() << "</svg>\n";
    svg.close();
    if (!svg) throw std::runtime_error{"cannot write " + file.string()};
}

}  // namespace bench
