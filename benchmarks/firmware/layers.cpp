// Runs each layer from a constexpr plan, and prints its index, name, instructions, stack and output's checksum.
// ONLY, if defined, is a list of the indices to build.
#include "layers.hpp"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "board.hpp"

namespace bench {

template <std::size_t Index>
constexpr xq::integer_weights weights_of() noexcept {
    constexpr layer given = layers[Index];
    const bool is_depthwise = given.does == kind::depthwise;
    const std::size_t bytes = given.channels() * given.depth() * static_cast<std::size_t>(given.weight_bits) / 8;
    return {.codes = std::span{pool.codes}.first(bytes),
            .shape = given.does == kind::fully_connected
                         ? xq::shape{given.channels(), given.depth()}
                         : xq::shape{given.channels(), given.taps[0], given.taps[1], is_depthwise ? 1 : given.input[2]},
            .bits = given.weight_bits,
            .groups = is_depthwise ? given.channels() : 1,
            .multipliers = constants_of<Index>.factors,
            .bias = constants_of<Index>.bias};
}

// `xquant emit` puts the input's zero point into the bias wherever no tap meets padding. Here only layers of one tap
// get that, so none is quicker than its emitted form.
template <std::size_t Index>
inline constexpr auto folded_bias = [] {
    std::array<std::int32_t, layers[Index].channels()> bias{};
    if (!xq::fold_zero_point(weights_of<Index>(), layers[Index].x().zero_point, bias).ok()) std::abort();
    return bias;
}();

constexpr auto plan_weighted(const layer& given, xq::integer_weights weights,
                             std::span<const std::int32_t> folded = {}) noexcept {
    xq::activation x = given.x();
    if (!folded.empty()) {
        weights.bias = folded;
        x.zero_point = 0;
    }
    return given.does == kind::fully_connected
               ? xq::plan_fully_connected(given.input_shape(), x, weights, given.y())
               : xq::plan_convolution(given.input_shape(), x, weights, given.y(), given.window());
}

template <std::size_t Index>
constexpr auto plan_for([[maybe_unused]] std::size_t input) noexcept {
    constexpr layer given = layers[Index];
    constexpr xq::shape shape = given.input_shape();
    if constexpr (given.does <= kind::fully_connected) {
        if constexpr (given.taps[0] * given.taps[1] == 1 && given.x().zero_point != 0)
            return plan_weighted(given, weights_of<Index>(), folded_bias<Index>);
        else
            return plan_weighted(given, weights_of<Index>());
    } else if constexpr (given.does == kind::add) {
        return xq::plan_add(shape, given.x(), shape, given.second_x(), given.y());
    } else if constexpr (given.does == kind::multiply) {
        return xq::plan_multiply(shape, given.x(), shape, given.second_x(), given.y());
    } else if constexpr (given.does == kind::softmax) {
        return xq::plan_softmax(shape, given.x(), given.y());
    } else if constexpr (given.does == kind::concatenate) {
        return xq::plan_concatenate(std::array{shape, shape}, -1, input, given.x(), given.y());
    } else {
        return xq::plan_pool(given.does == kind::max_pool ? xq::pooling::max : xq::pooling::average, shape, given.x(),
                             {given.taps[0], given.taps[1]}, given.y(), given.window());
    }
}

template <std::size_t Index, std::size_t Input = 0>
inline constexpr auto plan_of = plan_for<Index>(Input).value();

template <std::size_t Index>
inline constexpr std::size_t output_bytes = plan_of<Index>.output_shape().size() * layers[Index].code_bytes();

// A layer's code is what the linker keeps for this function.
template <std::size_t Index>
[[gnu::noinline, gnu::used]] bool run_layer(std::byte* memory) noexcept {
    constexpr layer given = layers[Index];
    constexpr std::size_t input_bytes = given.input_shape().size() * given.code_bytes();
    const std::span<const std::byte, input_bytes> x{memory + first_input * buffer_bytes, input_bytes};
    const std::span<const std::byte, input_bytes> second_x{memory + second_input * buffer_bytes, input_bytes};
    const std::span<std::byte, output_bytes<Index>> y{memory + output * buffer_bytes, output_bytes<Index>};
    if constexpr (given.does == kind::add || given.does == kind::multiply)
        return xq::run_static<plan_of<Index>>(x, second_x, y).ok();
    else if constexpr (given.does == kind::concatenate)
        return xq::run_static<plan_of<Index>>(x, y).ok() && xq::run_static<plan_of<Index, 1>>(second_x, y).ok();
    else
        return xq::run_static<plan_of<Index>>(x, y).ok();
}

namespace {

bool measure(std::size_t index, bool (*run)(std::byte*), std::size_t bytes) noexcept {
    alignas(16) static std::byte memory[buffers * buffer_bytes];
    fill(memory);
    bool ran = false;
    const auto instructions = board::instructions([&] { ran = run(memory); });
    const auto stack = board::stack_bytes([&] { run(memory); });
    std::printf("%u %s %u %u %08x\n", static_cast<unsigned>(index), layers[index].name,
                static_cast<unsigned>(instructions), static_cast<unsigned>(stack),
                static_cast<unsigned>(checksum({memory + output * buffer_bytes, bytes})));
    return ran;
}

template <std::size_t... Indices>
bool measure_all(std::index_sequence<Indices...> /*indices*/) noexcept {
    return (measure(Indices, run_layer<Indices>, output_bytes<Indices>) && ...);
}

}  // namespace
}  // namespace bench

int main() {
#ifdef ONLY
    return bench::measure_all(std::index_sequence<ONLY>{}) ? 0 : 1;
#else
    return bench::measure_all(std::make_index_sequence<std::size(bench::layers)>{}) ? 0 : 1;
#endif
}
