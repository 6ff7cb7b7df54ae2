// layout_of is always inlined. The routines share this one copy of it.
#pragma once

#include "xquant/core/layout.hpp"
#include "xquant/core/view.hpp"
#include "xquant/simd/target.hpp"

namespace xq::detail::inline XQUANT_ISA {

template <class Scheme>
XQUANT_LOOP constexpr result<layout> layout_for(const Scheme& scheme, const shape& tensor) noexcept {
    return layout_of(scheme, tensor);
}

template <class Scheme, class T>
constexpr result<layout> layout_for(const Scheme& scheme, const view<T>& input) noexcept {
    if (!input.status().ok()) return input.status();
    return layout_for(scheme, input.shape());
}

template <class Holder>
XQUANT_LOOP constexpr result<layout> checked_layout(const Holder& q) noexcept {
    const result<layout> cut = layout_for(q.scheme(), q.shape());
    return cut.ok() && q.bytes().size() < cut.value().bytes() ? errc::buffer_too_small : cut;
}

}  // namespace xq::detail::inline XQUANT_ISA
