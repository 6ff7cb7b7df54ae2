// The arrays that a routine reads and writes. Leaf loops take floats and whole fields; anything else passes through a
// tile on the stack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/status.hpp"
#include "xquant/core/view.hpp"
#include "xquant/formats/bf16.hpp"
#include "xquant/formats/f16.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <class T>
constexpr void require_real() noexcept {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, f16> || std::is_same_v<T, bf16>,
                  "xquant: values must be float, xq::f16 or xq::bf16");
}

class value_reader {
public:
    template <class T>
    explicit constexpr value_reader(const T* values) noexcept {
        require_real<T>();
        if constexpr (std::is_same_v<T, float>) {
            floats_ = values;
        } else if constexpr (short_float<T>) {
            shorts_ = reinterpret_cast<const std::byte*>(values);
            widen_ = pick<widen_loop<T>>();
            converts_ = true;
        }
    }

    [[nodiscard]] constexpr bool is_direct() const noexcept { return !converts_; }

    // For a routine that writes where it reads.
    constexpr void copy_first() noexcept { converts_ = true; }

    // `tile` has room for `count` floats, unless the reader is direct.
    constexpr const float* read(std::size_t first, std::size_t count, float* tile) const noexcept {
        if (is_direct()) return floats_ + first;
        if (shorts_ != nullptr)
            widen_(shorts_ + 2 * first, count, tile);
        else
            __builtin_memcpy(tile, floats_ + first, count * sizeof(float));
        return tile;
    }

    // Names the first element that is not finite, if any.
    constexpr status check_finite(interval elements) const noexcept {
        float tile[tile_size];
        for (std::size_t first = elements.first; first < elements.last; first += tile_size) {
            const std::size_t count = min(tile_size, elements.last - first);
            const float* const values = read(first, count, tile);
            for (std::size_t i = 0; i < count; ++i) {
                if (is_non_finite(values[i])) return {errc::non_finite, first + i};
            }
        }
        return {};
    }

private:
    const float* floats_ = nullptr;
    const std::byte* shorts_ = nullptr;
    pointer_to<widen_loop<f16>> widen_ = nullptr;
    bool converts_ = false;
};

class value_writer {
public:
    // `values` holds the `count` elements from `first` on.
    template <class T>
    constexpr value_writer(T* values, std::size_t first, std::size_t count) noexcept : first_{first} {
        require_real<T>();
        if constexpr (std::is_same_v<T, float>) {
            floats_ = values;
            streams_ = should_stream(count);
        } else if constexpr (short_float<T>) {
            shorts_ = reinterpret_cast<std::byte*>(values);
            narrow_ = pick<narrow_loop<T>>();
        }
    }
    value_writer(const value_writer&) = delete;
    value_writer& operator=(const value_writer&) = delete;
    constexpr ~value_writer() { finish_streaming(streams_); }

    [[nodiscard]] constexpr bool is_direct() const noexcept { return shorts_ == nullptr; }

    // fill(floats, stream) makes the elements: at most a tile of them, unless the writer is direct.
    template <class Fill>
    constexpr void write(std::size_t first, std::size_t count, Fill fill) const noexcept {
        alignas(64) float tile[tile_size];
        fill(is_direct() ? floats_ + (first - first_) : tile, streams_);
        if (!is_direct()) narrow_(tile, count, shorts_ + 2 * (first - first_));
    }

private:
    float* floats_ = nullptr;
    std::byte* shorts_ = nullptr;
    pointer_to<narrow_loop<f16>> narrow_ = nullptr;
    std::size_t first_;
    bool streams_ = false;
};

// For a routine that may work in place. Its input then passes through a tile, and its output is in cache.
template <class In, class Out>
value_reader reader_beside(const view<In>& input, const view<Out>& output) noexcept {
    value_reader values{input.data()};
    if (static_cast<const void*>(input.data()) == output.data()) values.copy_first();
    return values;
}

template <class In, class Out>
value_writer writer_beside(const view<In>& input, const view<Out>& output) noexcept {
    return {output.data(), 0, static_cast<const void*>(input.data()) == output.data() ? 0 : output.size()};
}

// Codes of `bits` each, with no padding.
struct packing {
    int bits;
    bool is_signed;

    // Lanes take nibbles only in pairs.
    [[nodiscard]] constexpr bool is_direct(const piece& codes) const noexcept {
        const bool paired =
            (codes.first | codes.count) % 2 == 0 && (codes.run % 2 == 0 || codes.run == 1 || codes.run >= codes.count);
        return bits % 8 == 0 || (bits == 4 && paired);
    }
    // False for nibbles that had to be staged as bytes.
    [[nodiscard]] constexpr bool is_usual(any_field kind) const noexcept { return bits != 4 || kind.bits == 4; }

    [[nodiscard]] constexpr any_field direct() const noexcept { return {bits, is_signed}; }
    [[nodiscard]] constexpr any_field staged() const noexcept { return {bits <= 8 ? 8 : 16, is_signed}; }
};

struct code_reader : packing {
    const std::byte* bytes;
    pointer_to<unpack_loop<8>> unpack;

    // use(fields, kind) reads the codes: at most a tile of them, unless they are direct. `output`, if not null, is
    // where it will write.
    template <class Use>
    constexpr void read(const piece& codes, const void* output, Use use) const noexcept {
        alignas(64) std::byte tile[2 * tile_size];
        const bool stages = !is_direct(codes);
        if (stages) unpack(bytes, codes.first, codes.count, bits, is_signed, tile, output);
        use(stages ? tile : bytes + bit_position{codes.first, bits}.byte, stages ? staged() : direct());
    }
};

struct code_writer : packing {
    std::byte* bytes;
    pointer_to<pack_loop<8>> pack;

    template <class Fill>
    constexpr void write(const piece& codes, Fill fill) const noexcept {
        alignas(64) std::byte tile[2 * tile_size];
        const bool stages = !is_direct(codes);
        fill(stages ? tile : bytes + bit_position{codes.first, bits}.byte, stages ? staged() : direct());
        if (stages) pack(tile, codes.count, bits, bytes, codes.first);
    }

    // Call before the last of `count` codes is written.
    constexpr void clear_padding_bits(std::size_t count) const noexcept {
        if (const bit_position end{count, bits}; end.shift != 0) bytes[end.byte] = std::byte{0};
    }
};

template <class Scheme>
constexpr code_reader packed_reader(const Scheme& scheme, const std::byte* bytes) noexcept {
    return {{scheme.bits, scheme.q_min < 0}, bytes, select_for_packing<unpack_loop>(scheme)};
}

template <class Scheme>
constexpr code_writer packed_writer(const Scheme& scheme, std::byte* bytes) noexcept {
    return {{scheme.bits, scheme.q_min < 0}, bytes, select_for_packing<pack_loop>(scheme)};
}

}  // namespace xq::detail::inline XQUANT_ISA
