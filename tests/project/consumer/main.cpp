// consumer ISA: passes if xquant runs on that instruction set, and values come back within half a step.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <string_view>
#include <xquant/xquant.hpp>

#include "routines.hpp"

#ifdef EXPECTED_STANDARD
static_assert(__cplusplus == EXPECTED_STANDARD);
#endif

namespace {

bool comes_back(decltype(through_int4_groups) round_trip, float step) {
    constexpr std::size_t rows = 3;
    constexpr std::size_t columns = 70;
    std::array<float, rows * columns> values{};
    std::array<float, rows * columns> back{};
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
    bool close = round_trip(values.data(), rows, columns, back.data());
    for (std::size_t i = 0; i < values.size(); ++i) close = close && std::abs(back[i] - values[i]) <= 0.501F * step;
    return close;
}

}  // namespace

int main(int argc, char** argv) {
    const bool close = comes_back(through_int4_groups, 1.0F / 7) && comes_back(through_uint8_codes, 2.0F / 255) &&
                       comes_back(through_fake_int8, 1.0F / 127);
    std::printf("%s on %s\n", close ? "right values" : "WRONG VALUES", xq::isa_name());
    return close && argc == 2 && std::string_view{argv[1]} == xq::isa_name() ? 0 : 1;
}
