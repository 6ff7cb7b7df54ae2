// Small models and arrays for the program's tests.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "cli/program.hpp"
#include "xquant/io/arrays.hpp"
#include "xquant/io/onnx.hpp"

namespace program {

using floats = std::vector<float>;

template <class T = float>
xq::tensor array_of(const xq::shape& extents, const std::vector<T>& values) {
    return xq::tensor::copy_of(values).reshaped(extents);
}

inline void save(const files::path& file, const xq::tensor& values) { REQUIRE(xq::save_npy(values, file).ok()); }
inline void save(const files::path& file, const xq::any_graph& g) { REQUIRE(xq::save_onnx(g, file).message() == ""); }

inline xq::tensor load(const files::path& file) {
    auto arrays = xq::open_arrays(file);
    REQUIRE(arrays.status().message() == "");
    return arrays.value().front().read().value();
}

// y = x. A dimension that is unknown is written as a symbol.
template <class T = float>
xq::any_graph echo(xq::dims extents) {
    xq::any_graph g;
    if (extents.rank() != 0 && !extents[0].known()) extents[0] = g.symbol("batch");
    g.output("y", g.apply(xq::ops::identity{}, g.input<T>("x", extents)));
    return g;
}

inline std::string demo_file(const std::string& name) { return XQUANT_TESTS_DIR "/../examples/demo/" + name; }

}  // namespace program
