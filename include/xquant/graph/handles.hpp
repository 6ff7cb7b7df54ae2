// Indices into a graph. They stay good through edits and in the graph's copies. The default one is "none".
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace xq {
namespace detail {

template <class Tag>
struct handle {
    std::uint32_t index = 0;

    constexpr explicit operator bool() const { return index != 0; }
    friend constexpr auto operator<=>(handle, handle) = default;
};

}  // namespace detail

using value_id = detail::handle<struct value_tag>;
using node_id = detail::handle<struct node_tag>;
// A list of nodes with inputs and outputs: the graph's own, or a body of a branch or a loop.
using block_id = detail::handle<struct block_tag>;

// One input of one node.
struct use {
    node_id node;
    std::uint32_t input = 0;
};

class any_graph;

}  // namespace xq
