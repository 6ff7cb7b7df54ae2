// The routines for xtensor: any expression in, an array out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <vector>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/core/xexpression.hpp>

#include "xquant/codec/compress.hpp"
#include "xquant/codec/min_max.hpp"
#include "xquant/codec/quantize.hpp"
#include "xquant/host/quantized.hpp"

namespace xq {
namespace detail {

template <class T>
using row_major_array = xt::xarray<T, xt::layout_type::row_major>;

template <class Expression>
concept expression = xt::is_xexpression<Expression>::value;

// Doubles and integers are rounded to float.
template <class Expression, class T = typename Expression::value_type>
using real_of = std::conditional_t<std::is_same_v<T, f16> || std::is_same_v<T, bf16>, T, float>;

template <class Expression>
bool is_dense_row_major(const Expression& x) {
    std::ptrdiff_t stride = 1;
    for (std::size_t axis = x.dimension(); axis-- > 0;) {
        if (x.shape()[axis] != 1 && static_cast<std::ptrdiff_t>(x.strides()[axis]) != stride) return false;
        stride *= static_cast<std::ptrdiff_t>(x.shape()[axis]);
    }
    return true;
}

// Calls use(view), on the expression's own memory where that is dense and row-major, and on a copy otherwise.
template <class T, class Expression, class Use>
auto with_view(const Expression& x, Use use) {
    if constexpr (std::is_same_v<typename Expression::value_type, T> && xt::has_data_interface<Expression>::value &&
                  xt::has_strides<Expression>::value) {
        if (is_dense_row_major(x)) return use(view<const T>{x.data() + x.data_offset(), shape{x.shape()}});
    }
    std::vector<T> copy;
    copy.reserve(x.size());
    constexpr auto order = xt::layout_type::row_major;
    std::transform(x.template cbegin<order>(), x.template cend<order>(), std::back_inserter(copy),
                   [](const auto& value) { return static_cast<T>(value); });
    return use(view<const T>{copy.data(), shape{x.shape()}});
}

template <class T, class Fill>
result<row_major_array<T>> filled_array(const shape& extents, Fill fill) {
    if (!extents.valid()) return errc::invalid_shape;
    auto array = row_major_array<T>::from_shape(std::vector<std::size_t>(extents.begin(), extents.end()));
    if (const status done = fill(view<T>{array.data(), extents}); !done.ok()) return done;
    return array;
}

// routine(input, output), from an expression to a new array of its shape.
template <class In, class Out, class Expression, class Routine>
result<row_major_array<Out>> mapped(const Expression& x, Routine routine) {
    return with_view<In>(x, [&](view<const In> input) {
        return filled_array<Out>(input.shape(), [&](view<Out> output) { return routine(input, output); });
    });
}

}  // namespace detail

inline namespace XQUANT_ISA {

template <detail::expression Values>
result<range> min_max(const Values& x) {
    return detail::with_view<detail::real_of<Values>>(x, [](auto input) { return min_max(input); });
}

template <detail::scaled_scheme Scheme, detail::expression Values, detail::given_params Given = params>
auto quantize(const Values& x, const Given& given) {
    return detail::mapped<detail::real_of<Values>, typename Scheme::code_type>(
        x, [&](auto input, auto output) { return quantize<Scheme>(input, given, output); });
}

template <detail::scaled_scheme Scheme, class Real = float, detail::expression Codes,
          detail::given_params Given = params>
auto dequantize(const Codes& codes, const Given& given) {
    // The codes keep their type, so that a wrong one is refused rather than wrapped.
    return detail::mapped<typename Codes::value_type, Real>(
        codes, [&](auto input, auto output) { return dequantize<Scheme>(input, given, output); });
}

template <detail::scaled_scheme Scheme, detail::expression Values, detail::given_params Given = params>
auto fake_quantize(const Values& x, const Given& given) {
    using real = detail::real_of<Values>;
    return detail::mapped<real, real>(
        x, [&](auto input, auto output) { return fake_quantize<Scheme>(input, given, output); });
}

template <detail::any_scheme Scheme, detail::expression Values>
auto fake_quantize(const Scheme& scheme, const Values& x) {
    using real = detail::real_of<Values>;
    return detail::mapped<real, real>(x, [&](auto input, auto output) { return fake_quantize(scheme, input, output); });
}

template <detail::static_scheme Scheme, detail::expression Values>
auto fake_quantize(const Values& x) {
    return fake_quantize(Scheme{}, x);
}

template <detail::any_scheme Scheme, detail::expression Values>
result<quantized<Scheme>> compress(const Scheme& scheme, const Values& x) {
    return detail::with_view<detail::real_of<Values>>(x, [&](auto input) { return compress(scheme, input); });
}

template <detail::static_scheme Scheme, detail::expression Values>
result<quantized<Scheme>> compress(const Values& x) {
    return compress(Scheme{}, x);
}

template <class Real = float, detail::holder Holder>
result<detail::row_major_array<Real>> decompress(const Holder& q) {
    if (!q.status().ok()) return q.status();
    return detail::filled_array<Real>(q.shape(), [&](view<Real> output) { return decompress(q, output); });
}

}  // namespace XQUANT_ISA
}  // namespace xq
