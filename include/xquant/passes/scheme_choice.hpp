// A pass's setting that takes a scheme's type, as `filters{}`, or a descriptor.
#pragma once

#include "xquant/core/descriptor.hpp"

namespace xq {

struct scheme_choice {
    descriptor scheme;
    bool is_default = false;  // The caller did not choose it, so a job may replace it.

    // NOLINTBEGIN(google-explicit-constructor): either is a choice
    constexpr scheme_choice(const descriptor& given) : scheme{given} {}
    template <detail::static_scheme Scheme>
    constexpr scheme_choice(Scheme /*given*/) : scheme{describe<Scheme>()} {}
    // NOLINTEND(google-explicit-constructor)

    static constexpr scheme_choice make_default(scheme_choice choice) {
        choice.is_default = true;
        return choice;
    }
};

}  // namespace xq
