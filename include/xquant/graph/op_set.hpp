// The operators that a graph may hold. A program compiles those that it builds with, and all of the set if it loads
// a file.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <type_traits>

#include "xquant/graph/operation.hpp"

namespace xq {

template <class... Ops>
struct op_set;

namespace detail {

// Joins sets, inside decltype.
template <class... A, class... B>
op_set<A..., B...> operator+(op_set<A...>, op_set<B...>);

template <class Op>
struct as_set {
    using type = op_set<Op>;
};
template <class... Ops>
struct as_set<op_set<Ops...>> {
    using type = op_set<Ops...>;
};

template <class... Parts>
struct joined {
    using type = decltype((typename as_set<Parts>::type{} + ...));
};

template <class Op, class... Dropped>
inline constexpr bool is_among = (std::is_same_v<Op, Dropped> || ...);
template <class Op, class... Dropped>
using unless_among = std::conditional_t<is_among<Op, Dropped...>, op_set<>, op_set<Op>>;

template <class Set, class Dropped>
struct less;
template <class... Ops, class... Dropped>
struct less<op_set<Ops...>, op_set<Dropped...>> : joined<op_set<>, unless_among<Ops, Dropped...>...> {};

template <class Set>
inline constexpr std::array<const char*, 0> tags_of{};
template <class... Ops>
inline constexpr std::array<const char*, sizeof...(Ops)> tags_of<op_set<Ops...>>{&op_tag<Ops>...};

// How a file's reader makes an operator from its attributes.
struct op_maker {
    std::string_view name;
    const op_facts* facts;
    operation (*make)(attribute_visitor&);
};

template <class Op>
operation make_op([[maybe_unused]] attribute_visitor& visit) {
    Op op{};
    if constexpr (requires { &Op::attributes; }) op.attributes(visit);
    return op;
}

template <class Set>
inline constexpr std::array<op_maker, 0> makers_of{};
template <class... Ops>
inline constexpr std::array<op_maker, sizeof...(Ops)> makers_of<op_set<Ops...>>{
    op_maker{Ops::name, &Ops::facts, &make_op<Ops>}...};

}  // namespace detail

template <class... Ops>
struct op_set {
    // Both take operators and sets of them.
    template <class... More>
    using with = typename detail::joined<op_set, More...>::type;
    template <class... Dropped>
    using without = typename detail::less<op_set, typename detail::joined<op_set<>, Dropped...>::type>::type;
};

}  // namespace xq
