// Draws the headline rows as an SVG: xquant's speed over that of the fastest peer.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "table.hpp"

namespace bench {

void draw_chart(const std::filesystem::path& file, std::span<const standing> standings, const std::string& machine);

}  // namespace bench
