// The routines of block formats, whose blocks follow one another in memory and in their bytes.
#pragma once

#include <cstddef>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/arrays.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/facts.hpp"
#include "xquant/core/status.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <class... Formats>
constexpr std::size_t tile_for(type_list<Formats...> /*formats*/) noexcept {
    std::size_t size = tile_size;
    ((size = max(size, Formats::block_size)), ...);
    return size;
}

// The floats that are staged at a time: at least a block.
template <class Scheme>
inline constexpr std::size_t block_tile = tile_for(ggml_formats{});
template <block_format Scheme>
inline constexpr std::size_t block_tile<Scheme> = tile_for(type_list<Scheme>{});

// Runs attempt(first block, count), and after a failure once more block by block, to name the one at fault.
template <class Attempt>
constexpr status naming_the_block(std::size_t first, std::size_t count, Attempt attempt) noexcept {
    const errc fault = attempt(first, count);
    for (std::size_t block = first; fault != errc::ok && block < first + count; ++block) {
        if (const errc its = attempt(block, 1); its != errc::ok) return {its, block};
    }
    return fault;
}

// `bytes` is where the first of the blocks goes.
template <class Scheme>
constexpr status encode_blocks(const Scheme& scheme, const value_reader& values, interval blocks,
                               std::byte* bytes) noexcept {
    const block_extent each = blocks_of(scheme);
    const auto loop = select_for_blocks<encode_blocks_loop>(scheme);
    const std::size_t most = values.is_direct() ? blocks.last - blocks.first : block_tile<Scheme> / each.size;
    alignas(64) float tile[block_tile<Scheme>];
    for (std::size_t next = blocks.first; next < blocks.last; next += most) {
        const status done =
            naming_the_block(next, min(most, blocks.last - next), [&](std::size_t first, std::size_t count) {
                return loop(values.read(first * each.size, count * each.size, tile), count,
                            bytes + (first - blocks.first) * each.bytes);
            });
        if (done.ok()) continue;
        const status finite = values.check_finite({next * each.size, blocks.last * each.size});
        return finite.ok() ? done : finite;
    }
    return {};
}

// `bytes` starts with the block `origin`.
template <class Scheme>
constexpr status decode_blocks(const Scheme& scheme, const std::byte* bytes, std::size_t origin, interval elements,
                               const value_writer& values) noexcept {
    const block_extent each = blocks_of(scheme);
    const auto loop = select_for_blocks<decode_blocks_loop>(scheme);
    const auto decode = [&](std::size_t block, std::size_t blocks, float* to, bool stream) {
        return naming_the_block(block, blocks, [&](std::size_t first, std::size_t count) {
            return loop(bytes + (first - origin) * each.bytes, count, to, stream);
        });
    };

    status done;
    for (std::size_t at = elements.first; at < elements.last && done.ok();) {
        const std::size_t block = at / each.size;
        const std::size_t most = values.is_direct() ? elements.last - at : min(elements.last - at, tile_size);
        const std::size_t whole = at % each.size == 0 ? most / each.size : 0;
        const std::size_t count = whole != 0 ? whole * each.size : min(most, each.size - at % each.size);
        values.write(at, count, [&](float* to, bool stream) {
            if (whole != 0) {
                done = decode(block, whole, to, stream);
                return;
            }
            alignas(64) float tile[block_tile<Scheme>];
            done = decode(block, 1, tile, false);
            for (std::size_t i = 0; i < count; ++i) to[i] = done.ok() ? tile[at % each.size + i] : 0;
        });
        at += count;
    }
    return done;
}

template <class Scheme>
constexpr status fake_blocks(const Scheme& scheme, const value_reader& values, std::size_t size,
                             const value_writer& faked) noexcept {
    const block_extent each = blocks_of(scheme);
    std::byte
        bytes[block_format<Scheme> ? max(2 * block_tile<Scheme>, blocks_of(Scheme{}).bytes) : 2 * block_tile<Scheme>];
    const std::size_t most = sizeof bytes / each.bytes;
    for (std::size_t first = 0, blocks = size / each.size; first < blocks; first += most) {
        const std::size_t last = min(first + most, blocks);
        status done = encode_blocks(scheme, values, {first, last}, bytes);
        if (done.ok()) done = decode_blocks(scheme, bytes, first, {first * each.size, last * each.size}, faked);
        if (!done.ok()) return done;
    }
    return {};
}

// Calls whichever of the two is for this kind of scheme, and compiles the other only for a descriptor.
template <class Scheme, class ForBlocks, class ForScales>
constexpr status by_kind(const Scheme& scheme, ForBlocks for_blocks, ForScales for_scales) noexcept {
    if constexpr (block_format<Scheme>)
        return for_blocks(scheme);
    else if constexpr (scaled_scheme<Scheme>)
        return for_scales(scheme);
    else
        return scheme.blocks == block_kind::none ? for_scales(scheme) : for_blocks(scheme);
}

}  // namespace xq::detail::inline XQUANT_ISA
