// With math.hpp alone: quantizes one value and derives a fixed-point multiplier, both at compile time.
#include <cstdio>
#include <xquant/math.hpp>

using activations = xq::scheme<xq::asymmetric, xq::uints<8>, xq::per_tensor>;

constexpr xq::params parameters = xq::choose_params<activations>({-1.0F, 4.1F}).value();
constexpr xq::fixed_multiplier sixteenth = xq::to_fixed_multiplier(0.5F, 0.25F, 2.0F).value();

int main() { std::printf("%d %d\n", xq::quantize<activations>(2.0F, parameters), xq::requantize(100, sixteenth)); }
