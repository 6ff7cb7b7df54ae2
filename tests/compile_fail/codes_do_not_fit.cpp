// error: xq::scheme: a format needs q_min < q_max, and both must fit its 1 to 16 bits
#include <xquant/freestanding.hpp>

struct too_wide {
    static constexpr int bits = 2, q_min = -4, q_max = 3;
};
constexpr xq::scheme<xq::symmetric, too_wide, xq::per_tensor> scheme;
