// error: xq::scheme: give each kind of option at most once
#include <xquant/freestanding.hpp>

constexpr xq::scheme<xq::symmetric, xq::ints<8>, xq::per_tensor, xq::ties_away, xq::ties_to_even> scheme;
