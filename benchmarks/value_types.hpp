// From a job's value type to the C++ type.
#pragma once

#include <xquant/formats/bf16.hpp>
#include <xquant/formats/f16.hpp>

#include "job.hpp"

namespace bench {

auto with_value_type(value_type values, auto use) {
    if (values == value_type::f16) return use(xq::f16{});
    if (values == value_type::bf16) return use(xq::bf16{});
    return use(float{});
}

}  // namespace bench
