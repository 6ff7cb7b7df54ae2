// Places buffers in one arena, so that those which are never alive together share bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "xquant/core/rounding.hpp"
#include "xquant/core/shape.hpp"
#include "xquant/core/view.hpp"

namespace xq::detail {

struct lifetime {
    std::size_t first = 0;  // the steps at which it is alive, both included
    std::size_t last = 0;
    std::size_t bytes = 0;
    std::size_t offset = 0;  // what planning gives
};

// At each step. No arena is smaller than the largest of these.
template <class = void>
std::vector<std::size_t> bytes_alive(std::span<const lifetime> buffers, std::size_t alignment = 1) {
    std::vector<std::size_t> alive(1);
    for (const lifetime& each : buffers) {
        alive.resize(std::max(alive.size(), each.last + 2));
        alive[each.first] += divide_up(each.bytes, alignment) * alignment;
        alive[each.last + 1] -= divide_up(each.bytes, alignment) * alignment;
    }
    for (std::size_t step = 1; step < alive.size(); ++step) alive[step] += alive[step - 1];
    return alive;
}

// Each in the lowest gap that its neighbours in time leave. Gives the arena's size.
template <class = void>
std::size_t place_in_order(std::span<lifetime* const> order, std::size_t alignment) {
    constexpr std::size_t period = 32;  // Neighbours are looked up by period, so a long chain takes linear time.
    std::vector<std::vector<const lifetime*>> placed;
    constexpr std::size_t crowd = 1024;  // Where more are alive, a search for gaps would take quadratic time.
    std::vector<lifetime*> on_top;
    std::vector<const lifetime*> neighbours;
    std::size_t arena = 0;
    for (lifetime* next : order) {
        placed.resize(std::max(placed.size(), next->last / period + 1));
        bool is_crowded = false;
        for (std::size_t at = next->first / period; !is_crowded && at <= next->last / period; ++at)
            is_crowded = placed[at].size() >= crowd;
        if (is_crowded) {
            on_top.push_back(next);
            continue;
        }
        neighbours.clear();
        for (std::size_t at = next->first / period; at <= next->last / period; ++at) {
            for (const lifetime* other : placed[at]) {
                const std::size_t meet = std::max(other->first, next->first);
                if (meet <= std::min(other->last, next->last) && meet / period == at) neighbours.push_back(other);
            }
            placed[at].push_back(next);
        }
        std::sort(neighbours.begin(), neighbours.end(),
                  [](const lifetime* a, const lifetime* b) { return a->offset < b->offset; });
        next->offset = 0;
        for (const lifetime* other : neighbours) {
            if (next->offset + next->bytes <= other->offset) break;
            next->offset = std::max(next->offset, divide_up(other->offset + other->bytes, alignment) * alignment);
        }
        arena = std::max(arena, next->offset + next->bytes);
    }
    for (lifetime* next : on_top) {
        next->offset = divide_up(arena, alignment) * alignment;
        arena = next->offset + next->bytes;
    }
    return arena;
}

// Some order gives the smallest arena. This moves a buffer that sticks out to an earlier place in the order, and keeps
// the change unless more then sticks out. The same buffers always give the same plan.
template <class = void>
std::size_t improve_order(std::vector<lifetime*> order, std::size_t alignment, std::size_t least, std::size_t tries) {
    std::vector<lifetime*> best = order;
    std::vector<lifetime*> kept;
    std::vector<std::size_t> too_high;  // places in `kept`
    std::size_t smallest = SIZE_MAX;
    std::size_t kept_excess = SIZE_MAX;
    for (std::uint64_t turn = 0; turn < tries; ++turn) {
        const std::size_t arena = place_in_order(span_of(order), alignment);
        if (arena <= least) return arena;
        if (arena < smallest) best = order;
        smallest = std::min(smallest, arena);

        std::vector<std::size_t> places;
        std::size_t excess = 0;
        for (std::size_t i = 0; i < order.size(); ++i) {
            if (order[i]->offset + order[i]->bytes <= least) continue;
            places.push_back(i);
            excess += order[i]->offset + order[i]->bytes - least;
        }
        const std::uint64_t chance = draw::key_of(turn);
        if (excess <= kept_excess || chance % 16 == 0) {  // A step for the worse leads out of a dead end.
            kept = order;
            kept_excess = excess;
            too_high = std::move(places);
        }
        order = kept;
        std::size_t at = too_high[(chance >> 8U) % too_high.size()];
        for (const std::size_t to = (chance >> 32U) % std::max<std::size_t>(at, 1); at > to; --at)
            std::swap(order[at], order[at - 1]);
    }
    return place_in_order(span_of(best), alignment);
}

// The largest first, and then up to `tries` other orders. Gives the arena's size.
template <class = void>
std::size_t plan_memory(std::span<lifetime> buffers, std::size_t alignment, std::size_t tries = 0) {
    std::vector<lifetime*> by_size;
    for (lifetime& each : buffers) {
        if (each.bytes != 0) by_size.push_back(&each);
    }
    std::sort(by_size.begin(), by_size.end(),
              [](const lifetime* a, const lifetime* b) { return a->bytes != b->bytes ? a->bytes > b->bytes : a < b; });
    if (tries == 0) return place_in_order(span_of(by_size), alignment);
    const std::vector<std::size_t> alive = bytes_alive(buffers, alignment);
    return improve_order(std::move(by_size), alignment, *std::max_element(alive.begin(), alive.end()), tries);
}

}  // namespace xq::detail
