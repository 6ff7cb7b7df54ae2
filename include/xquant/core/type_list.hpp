// Lists of types.
#pragma once

#include <type_traits>

namespace xq::detail {

template <class... Types>
struct type_list {};

// Joins lists, inside decltype.
template <class... A, class... B>
type_list<A..., B...> operator+(type_list<A...>, type_list<B...>);

// Wrap<T> for each T, inside decltype.
template <template <class> class Wrap, class... Types>
type_list<Wrap<Types>...> each_in(type_list<Types...>);

// The place of T among the types, or their number.
template <class T, class... Types>
inline constexpr int index_among = [] {
    constexpr bool found[]{std::is_same_v<T, Types>..., true};
    int place = 0;
    while (!found[place]) ++place;
    return place;
}();

}  // namespace xq::detail
