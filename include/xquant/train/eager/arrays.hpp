// xtensor's arrays into a tape and out of it.
#pragma once

#include <algorithm>
#include <type_traits>

#include "xquant/host/xtensor_adapter.hpp"
#include "xquant/train/eager/layer.hpp"

namespace xq::nn {

// A copy of any container, view or expression. Doubles are rounded to float, and integers keep their type.
template <detail::expression Values>
tensor to_tensor(const Values& x) {
    using given = typename Values::value_type;
    using kept = std::conditional_t<std::is_integral_v<given> && !std::is_same_v<given, bool>, given, float>;
    return detail::with_view<kept>(x, [](view<const kept> values) { return tensor::copy_of(values); });
}

template <class T = float>
result<xt::xarray<T>, error> to_array(const tensor& values) {
    if (values.type() != element_type_of<T> || !values.valid())
        return error{"the tensor is " + std::string{name_of(values.type())} + ", not " +
                     std::string{name_of(element_type_of<T>)}};
    return detail::filled_array<T>(values.shape(),
                                   [&](view<T> array) {
                                       std::copy_n(values.values<T>().data(), array.size(), array.data());
                                       return status{};
                                   })
        .value();
}

template <class T = float>
result<xt::xarray<T>, error> to_array(variable of) {
    if (of.tape == nullptr) return error{"the variable is on no tape"};
    const auto values = of.tape->values(of);
    if (!values.ok()) return values.status();
    return to_array<T>(values.value());
}

template <detail::expression Values>
variable input(tape& on, const Values& x) {
    return on.input(to_tensor(x));
}

// model(x), in the mode that the model is in.
template <detail::expression Values>
result<xt::xarray<float>, error> predict(layer& model, const Values& x) {
    tape on;
    return to_array(model(input(on, x)));
}

}  // namespace xq::nn
