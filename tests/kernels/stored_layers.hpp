// Seeded layers of any shape and type, run from their stored weights and compared with the textbook's sums. It is light
// enough for the smallest board, and every input has an allocation of its exact size.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <span>
#include <xquant/kernels/convolution.hpp>

namespace stored_layers {

template <class T>
struct buffer : std::span<T> {
    explicit buffer(std::size_t count) : std::span<T>{static_cast<T*>(std::malloc(count * sizeof(T))), count} {
        REQUIRE((count == 0 || this->data() != nullptr));
    }
    buffer(const buffer&) = delete;
    buffer& operator=(const buffer&) = delete;
    ~buffer() { std::free(this->data()); }

    [[nodiscard]] std::span<T> all() const { return *this; }
};

struct random_generator {
    std::uint32_t state;

    [[gnu::noinline]] std::size_t below(std::size_t count) {
        state = state * 1664525 + 1013904223;
        return (state >> 8) % count;
    }
    // A quarter are at an end.
    [[gnu::noinline]] std::int32_t code(std::int32_t least, std::int32_t most) {
        if (below(4) == 0) return below(2) == 0 ? least : most;
        return least + static_cast<std::int32_t>(below(static_cast<std::size_t>(most - least) + 1));
    }
    [[gnu::noinline]] std::size_t one_of(std::initializer_list<std::size_t> choices) {
        return choices.begin()[below(choices.size())];
    }
};

struct code_type {
    explicit code_type(std::size_t index)
        : type{static_cast<xq::integer_type>(index)},
          bytes{std::size_t{1} << index / 2},
          lowest{index % 2 == 0 && bytes < 4 ? -(1 << (8 * bytes - 1)) : 0},
          highest{lowest + (bytes == 1 ? 255 : 65535)} {}

    [[nodiscard]] std::int32_t read(const std::byte* codes, std::size_t index) const {
        std::int32_t code = 0;
        std::memcpy(&code, codes + index * bytes, bytes);
        return bytes < 4 && code > highest ? code - (highest - lowest + 1) : code;
    }

    xq::integer_type type;
    std::size_t bytes;
    std::int32_t lowest, highest;
};

struct axis {
    axis(random_generator& rng, bool is_flat) : inputs{1 + rng.below(7)} {
        if (!is_flat) {
            taps = rng.one_of({1, 2, 3, 3, 3, 3, 4, 5, 7, 11});
            stride = rng.one_of({1, 1, 1, 2, 3});
            dilation = rng.one_of({1, 1, 1, 1, 2, 3});
            before = rng.one_of({0, taps / 2, taps / 2, taps + 1});
            after = rng.one_of({0, taps / 2, taps / 2, taps + 1});
        }
        const std::size_t span = (taps - 1) * dilation + 1;
        while (before + inputs + after < span) ++inputs;
        outputs = (before + inputs + after - span) / stride + 1;
    }

    // At least `inputs` in the padding.
    [[nodiscard]] std::size_t input_at(std::size_t output, std::size_t tap) const {
        return output * stride + tap * dilation - before;
    }

    std::size_t inputs, outputs = 0, taps = 1, stride = 1, dilation = 1, before = 0, after = 0;
};

struct geometry {
    enum : std::uint8_t { fully_connected, pointwise, dense, grouped, depthwise };

    explicit geometry(random_generator& rng, std::size_t of_kind)
        : kind{of_kind}, y{rng, kind <= pointwise}, x{rng, kind <= pointwise}, batch{rng.one_of({1, 1, 2})} {
        if (kind == depthwise) {
            groups = rng.one_of({2, 4, 7, 8, 9, 16, 20, 24, 33, 48, 70});
            return;
        }
        groups = kind == grouped ? 2 + rng.below(3) : 1;
        group_inputs = kind <= pointwise && rng.below(2) == 0 ? 1 + rng.below(300)
                                                              : rng.one_of({1, 2, 3, 4, 6, 8, 16, 17, 32, 64});
        group_outputs = rng.one_of({1, 2, 3, 5, 8, 12, 16, 19, 32, 35, 70});
        if (kind == fully_connected) y.inputs = y.outputs = x.inputs = x.outputs = 1;
    }

    [[nodiscard]] std::size_t channels() const { return groups * group_outputs; }
    [[nodiscard]] std::size_t depth() const { return y.taps * x.taps * group_inputs; }
    [[nodiscard]] std::size_t inputs() const { return batch * y.inputs * x.inputs * groups * group_inputs; }
    [[nodiscard]] std::size_t outputs() const { return batch * y.outputs * x.outputs * channels(); }

    std::size_t kind;
    axis y, x;
    std::size_t batch, groups = 1, group_inputs = 1, group_outputs = 1;
};

// Rounding::apply is always inlined, so it cannot be called through a pointer.
template <class Rounding>
std::int32_t round_with(std::int32_t sum, xq::fixed_multiplier factor) {
    return Rounding::apply(sum, factor);
}

class layer {
public:
    layer(random_generator& rng, const geometry& shape, const code_type& in, const code_type& out)
        : shape_{shape},
          in_{in},
          out_{out},
          bits_{rng.below(3) == 0 ? 4 : 8},
          x_{shape.inputs() * in.bytes},
          codes_{(shape.channels() * shape.depth() * static_cast<std::size_t>(bits_) + 7) / 8},
          bias_{rng.below(4) == 0 ? 0 : shape.channels()},
          zero_points_{rng.below(12) == 0 ? rng.one_of({1, shape.channels()}) : 0},
          factors_{out.bytes == 4 ? 0 : rng.one_of({1, shape.channels(), shape.channels()})},
          input_{in.type, 1, rng.below(4) == 0 ? (in.lowest + in.highest + 1) / 2 : rng.code(in.lowest, in.highest)},
          output_{out.type} {
        for (std::size_t i = 0; i < shape.inputs(); ++i) {
            const std::int32_t code = rng.code(in.lowest, in.highest);
            std::memcpy(&x_[i * in.bytes], &code, in.bytes);
        }
        const bool is_long = in.bytes == 2 && bits_ == 8 && shape.depth() > 200;  // and would overflow
        for (std::int8_t& code : codes_)
            code = static_cast<std::int8_t>(is_long ? rng.code(-4, 4) : rng.code(-128, 127));
        for (std::int32_t& bias : bias_) bias = rng.code(-30000, 30000);
        for (std::int32_t& zero_point : zero_points_) zero_point = rng.code(-3, 3);
        if (out.bytes != 4) select_requantization(rng, is_long ? 3 : bits_);
    }

    template <class Rounding>
    void check(std::size_t parts) const {
        const geometry& g = shape_;
        const xq::integer_weights weights{.codes = codes_.all(),
                                          .shape = {g.channels(), g.y.taps, g.x.taps, g.group_inputs},
                                          .bits = bits_,
                                          .groups = g.groups,
                                          .multipliers = factors_.all(),
                                          .bias = bias_.all(),
                                          .zero_points = zero_points_.all()};
        const xq::window window{
            {g.y.stride, g.x.stride}, {g.y.dilation, g.x.dilation}, {g.y.before, g.x.before}, {g.y.after, g.x.after}};
        const auto plan = xq::plan_convolution<Rounding>({g.batch, g.y.inputs, g.x.inputs, g.groups * g.group_inputs},
                                                         input_, weights, output_, window);
        REQUIRE(plan.ok());

        constexpr std::size_t guard = 32;
        const buffer<std::byte> memory{g.outputs() * out_.bytes + 2 * guard};
        std::memset(memory.data(), 0x5A, memory.size());
        const std::span<std::byte> y = memory.subspan(guard, g.outputs() * out_.bytes);
        for (std::size_t index = parts; index-- > 0;) REQUIRE(plan.value().run(x_.all(), y, {}, {index, parts}).ok());
        std::size_t wrong = 0;
        for (std::size_t i = 0; i < guard; ++i)
            wrong += memory[i] != std::byte{0x5A} || memory[guard + y.size() + i] != std::byte{0x5A} ? 1U : 0U;
        for (std::size_t i = 0; i < g.outputs(); ++i)
            wrong += out_.read(y.data(), i) != expected(i, round_with<Rounding>) ? 1U : 0U;
        REQUIRE(wrong == 0);
    }

private:
    // Most factors spread the sums over the output's codes. The rest are anything, or zero.
    void select_requantization(random_generator& rng, int weight_bits) {
        int usual = 8 * (static_cast<int>(out_.bytes) - static_cast<int>(in_.bytes)) - weight_bits;
        for (std::size_t depth = shape_.depth(); depth > 1; depth /= 4) --usual;
        for (xq::fixed_multiplier& factor : factors_) {
            factor = {rng.code(0x400000, 0x7FFFFF) << 8 | rng.code(0, 255),
                      rng.below(8) == 0 ? rng.code(-31, 30) : usual + rng.code(-2, 2)};
            if (rng.below(30) == 0) factor = {};
        }
        output_.zero_point = rng.code(out_.lowest, out_.highest);
        if (rng.below(2) == 0) return;
        output_.min = rng.code(out_.lowest, (out_.lowest + out_.highest) / 2);
        output_.max = rng.code((out_.lowest + out_.highest) / 2, out_.highest);
    }

    [[nodiscard]] std::int32_t weight(std::size_t index) const {
        if (bits_ == 8) return codes_[index];
        return (((codes_[index / 2] >> (index % 2 * 4)) & 15) ^ 8) - 8;
    }

    [[nodiscard]] std::int32_t sum(std::size_t pixel, std::size_t channel) const {
        const geometry& g = shape_;
        const std::int32_t zero = zero_points_.empty() ? 0 : zero_points_[channel % zero_points_.size()];
        std::int32_t total = bias_.empty() ? 0 : bias_[channel];
        for (std::size_t tap = 0; tap < g.y.taps * g.x.taps; ++tap) {
            const std::size_t row = g.y.input_at(pixel / g.x.outputs % g.y.outputs, tap / g.x.taps);
            const std::size_t column = g.x.input_at(pixel % g.x.outputs, tap % g.x.taps);
            if (row >= g.y.inputs || column >= g.x.inputs) continue;
            const std::size_t source = (pixel / g.x.outputs / g.y.outputs * g.y.inputs + row) * g.x.inputs + column;
            const std::size_t from = (source * g.groups + channel / g.group_outputs) * g.group_inputs;
            const std::size_t first = channel * g.depth() + tap * g.group_inputs;
            for (std::size_t k = 0; k < g.group_inputs; ++k)
                total += (in_.read(x_.data(), from + k) - input_.zero_point) * (weight(first + k) - zero);
        }
        return total;
    }

    [[nodiscard]] std::int32_t expected(std::size_t index,
                                        std::int32_t (*round)(std::int32_t, xq::fixed_multiplier)) const {
        const std::size_t channel = index % shape_.channels();
        const std::int32_t total = sum(index / shape_.channels(), channel);
        if (factors_.empty()) return total;
        std::int64_t code = std::int64_t{round(total, factors_[channel % factors_.size()])} + output_.zero_point;
        for (const std::int32_t least : {out_.lowest, output_.min}) code = code < least ? least : code;
        for (const std::int32_t most : {out_.highest, output_.max}) code = code > most ? most : code;
        return static_cast<std::int32_t>(code);
    }

    geometry shape_;
    code_type in_, out_;
    int bits_;
    buffer<std::byte> x_;
    buffer<std::int8_t> codes_;
    buffer<std::int32_t> bias_, zero_points_;
    buffer<xq::fixed_multiplier> factors_;
    xq::activation input_, output_;
};

// Layers that take more than so many bytes or products are passed over.
template <class Rounding>
void check_layers(std::uint32_t count, std::size_t max_bytes, std::size_t max_products) {
    for (std::uint32_t seed = 0; seed < count; ++seed) {
        CAPTURE(seed);
        random_generator rng{seed * 2654435761U};
        const std::size_t kind = rng.one_of({0, 1, 2, 2, 2, 3, 4, 4});
        const code_type in{rng.one_of({0, 0, 0, 1, 1, 2, 3})};
        const code_type out{rng.one_of({0, 0, 1, 1, 2, 3, 4})};
        const auto fits = [&](const geometry& g) {
            return g.inputs() * in.bytes + g.outputs() * out.bytes + g.channels() * (g.depth() + 16) <= max_bytes &&
                   g.outputs() * g.depth() <= max_products;
        };
        geometry shape{rng, kind};
        while (!fits(shape)) shape = geometry{rng, kind};
        layer{rng, shape, in, out}.check<Rounding>(rng.one_of({1, 1, 2, 5}));
    }
}

}  // namespace stored_layers
