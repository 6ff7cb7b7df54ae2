// What a routine does to runs of elements once their parameters are known.
#pragma once

#include <cstddef>

#include "xquant/codec/selection/select_fast_path.hpp"
#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/param_arrays.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"

namespace xq::detail::inline XQUANT_ISA {

// Readies a patch's scales for a shortcut that rounds.
struct divisor_maker {
    pointer_to<divisor_loop<>> loop = nullptr;
    bool multiplies = false;

    template <class Scheme>
    static constexpr divisor_maker of(const Scheme& scheme, bool is_needed) noexcept {
        if (!is_needed) return {};
        return {select_fast_path<divisor_loop<>>(scheme, [](const Scheme& its) { return its.bits <= 8; }),
                detail::multiplies(scheme)};
    }

    constexpr void prepare(patch_params& params, std::size_t blocks) const noexcept {
        if (loop != nullptr) loop(params.scales, blocks, multiplies, params.divisors[0], params.divisors[1]);
    }
};

// What the three below have in common. A pointer tells them apart, so that the code that drives them is compiled once.
struct action {
    void (*act)(const action&, runs&);
    divisor_maker divisors;
    bool has_fast_path;
    bool floats_are_direct;
    packing codes;

    // Otherwise a piece must fit a tile.
    [[nodiscard]] constexpr bool is_direct(const piece& next) const noexcept {
        return floats_are_direct && codes.is_direct(next);
    }
    constexpr void operator()(runs&& next) const noexcept { act(*this, next); }
};

class encoding : public action {
public:
    using shortcut = pointer_to<encode_fast_path<format_kind::integer, 8>>;

    template <class Scheme>
    constexpr encoding(const Scheme& scheme, shortcut faster, const value_reader& values, const code_writer& to,
                       std::size_t count) noexcept
        : action{encode,
                 divisor_maker::of(scheme, faster != nullptr),
                 faster != nullptr,
                 values.is_direct(),
                 {to.bits, to.is_signed}},
          values_{values},
          to_{to},
          format_{coding_of(scheme)},
          loop_{select_coding<encode_loop>(scheme)},
          shortcut_{faster},
          streams_{should_stream(count)} {}

    encoding(const encoding&) = delete;
    encoding& operator=(const encoding&) = delete;
    constexpr ~encoding() { finish_streaming(streams_); }

private:
    static constexpr void encode(const action& base, runs& next) noexcept {
        const auto& self = static_cast<const encoding&>(base);
        alignas(64) float tile[tile_size];
        const float* const from = self.values_.read(next.first, next.count, tile);
        if (from == tile) next.ahead = {};
        const piece which{next.first, next.count, 0, next.run};
        self.to_.write(which, [&](std::byte* fields, any_field kind) {
            std::size_t done = 0;
            if (self.shortcut_ && self.to_.is_usual(kind)) {
                const bool stream = self.streams_ && self.to_.is_direct(which);
                done = self.shortcut_(from, next, self.format_, self.divisors.multiplies, fields, stream);
            }
            if (done == next.count) return;
            self.loop_(from + done, next.after(done), self.format_, kind, fields + bit_position{done, kind.bits}.byte);
        });
    }

    value_reader values_;
    code_writer to_;
    coding format_;
    pointer_to<encode_loop<default_arithmetic>> loop_;
    shortcut shortcut_;
    bool streams_;
};

class decoding : public action {
public:
    using shortcut = pointer_to<decode_fast_path<field<8, true>>>;

    // `values` holds the elements in `which`.
    template <class Scheme, class T>
    constexpr decoding(const Scheme& scheme, shortcut faster, const code_reader& from, T* values,
                       interval which) noexcept
        : action{decode, {}, faster != nullptr, std::is_same_v<T, float>, {from.bits, from.is_signed}},
          from_{from},
          values_{values, which.first, which.last - which.first},
          format_{coding_of(scheme)},
          loop_{select_coding<decode_loop_for>(scheme)},
          shortcut_{faster} {}

private:
    static constexpr void decode(const action& base, runs& next) noexcept {
        const auto& self = static_cast<const decoding&>(base);
        self.values_.write(next.first, next.count, [&](float* to, bool stream) {
            const piece which{next.first, next.count, 0, next.run};
            self.from_.read(which, stream ? nullptr : to, [&](const std::byte* fields, any_field kind) {
                const bool takes_shortcut = self.shortcut_ && self.from_.is_usual(kind);
                const std::size_t done =
                    takes_shortcut ? self.shortcut_(fields, next, self.format_.book, to, stream) : 0;
                if (done == next.count) return;
                self.loop_(fields + bit_position{done, kind.bits}.byte, kind, next.after(done), self.format_, to + done,
                           stream);
            });
        });
    }

    code_reader from_;
    value_writer values_;
    coding format_;
    pointer_to<decode_loop<default_arithmetic>> loop_;
    shortcut shortcut_;
};

// From floats to other floats.
struct fake_quant_kernel {
    coding format;
    pointer_to<fake_loop<default_arithmetic>> loop = nullptr;
    pointer_to<fake_fast_path<>> shortcut = nullptr;
    divisor_maker divisors;

    constexpr fake_quant_kernel() noexcept = default;
    template <class Scheme>
    explicit constexpr fake_quant_kernel(const Scheme& scheme) noexcept
        : format{coding_of(scheme)},
          loop{select_coding<fake_loop>(scheme)},
          shortcut{select_fake_fast_path(scheme)},
          divisors{divisor_maker::of(scheme, shortcut != nullptr)} {}

    constexpr void operator()(const float* from, const runs& next, float* to, bool stream) const noexcept {
        const std::size_t done =
            shortcut != nullptr ? shortcut(from, next, format.codes, divisors.multiplies, to, stream) : 0;
        if (done < next.count) loop(from + done, next.after(done), format, to + done, stream);
    }
};

class faking : public action {
public:
    template <class In, class Out>
    faking(const fake_quant_kernel& fake, const view<In>& input, const view<Out>& output) noexcept
        : action{round_trip, fake.divisors, fake.shortcut != nullptr, false, {8, false}},
          fake_{fake},
          values_{reader_beside(input, output)},
          faked_{writer_beside(input, output)} {
        floats_are_direct = values_.is_direct() && faked_.is_direct();
    }

private:
    static void round_trip(const action& base, runs& next) noexcept {
        const auto& self = static_cast<const faking&>(base);
        alignas(64) float tile[tile_size];
        const float* const from = self.values_.read(next.first, next.count, tile);
        if (from == tile) next.ahead = {};
        self.faked_.write(next.first, next.count, [&](float* to, bool stream) { self.fake_(from, next, to, stream); });
    }

    fake_quant_kernel fake_;
    value_reader values_;
    value_writer faked_;
};

}  // namespace xq::detail::inline XQUANT_ISA
