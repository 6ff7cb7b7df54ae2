#include <doctest/doctest.h>

#include <cstdint>
#include <string>

#include "ops/general_ops.hpp"
#include "xquant/ops/arithmetic.hpp"
#include "xquant/ops/cast.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/logic.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/reduce.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/slice.hpp"

namespace general_ops::symbolic {

namespace ops = xq::ops;

struct model {
    xq::any_graph g;
    xq::value_id x = g.input<float>("x", {g.symbol("batch"), g.symbol("sequence"), 384});
    xq::value_id extents = g.apply(ops::shape_of{}, x);

    xq::value_id of(const integers& values) { return g.constant("", values); }
    xq::value_id scalar(std::int64_t value) { return g.constant("", whole(value)); }
    xq::value_id extent(std::int64_t axis) {
        return g.apply(ops::unsqueeze{}, g.apply(ops::gather{}, extents, scalar(axis)), of({0}));
    }
    [[nodiscard]] std::string shape(xq::value_id value) const { return g.mistake().message() + g.text(g.shape(value)); }
    std::string reshaped(xq::value_id to) { return shape(g.apply(ops::reshape{}, x, to)); }
};

TEST_CASE_FIXTURE(model, "a shape that is computed from shapes keeps its symbols") {
    CHECK(reshaped(g.apply(ops::concat{}, extent(0), extent(1), of({12, 32}))) == "[batch, sequence, 12, 32]");
    const xq::value_id leading = g.apply(ops::slice{}, extents, of({0}), of({-1}));
    const xq::value_id narrow = g.apply(ops::cast{type::int64}, g.apply(ops::cast{type::int32}, leading));
    const xq::value_id width = g.apply(ops::div{}, extent(-1), of({12}));
    CHECK(reshaped(g.apply(ops::concat{}, narrow, of({-1}), width)) == "[batch, sequence, 12, 32]");
    CHECK(reshaped(g.apply(ops::slice{}, extents, of({-1}), of({INT64_MIN}), of({0}), of({-1}))) ==
          "[384, sequence, batch]");
    CHECK(reshaped(g.apply(ops::mul{}, extents, of({1, 2, 1}))) == "[batch, ?, 384]");
    CHECK(shape(g.apply(ops::constant_of_shape{}, leading)) == "[batch, sequence]");
    CHECK(shape(g.apply(ops::arange{}, scalar(0), g.apply(ops::squeeze{}, extent(1)), scalar(1))) == "[sequence]");
}

TEST_CASE_FIXTURE(model, "a -1 is what cancelling leaves") {
    CHECK(reshaped(of({0, 0, -1, 32})) == "[batch, sequence, 12, 32]");
    CHECK(reshaped(of({0, -1, 12, 32})) == "[batch, sequence, 12, 32]");
    CHECK(reshaped(g.apply(ops::concat{}, extent(1), of({-1, 384}))) == "[sequence, batch, 384]");
    CHECK(reshaped(of({-1, 384})) == "[?, 384]");
    CHECK(reshaped(of({0, -1, 5})) == "[batch, ?, 5]");
    CHECK(shape(g.apply(ops::flatten{}, g.apply(ops::reduce_mean{}, x, of({1})))) == "[batch, 384]");
    CHECK(reshaped(of({0, 0, -1, 5})).find("no extent in place of -1") != std::string::npos);
}

TEST_CASE_FIXTURE(model, "a table of positions that is cut to the sequence broadcasts back to it") {
    const xq::value_id table = g.input<float>("positions", {512, 384});
    const xq::value_id cut = g.apply(ops::slice{}, table, of({0}), extent(1));
    CHECK(shape(cut) == "[?, 384]");
    CHECK(!same(g.shape(cut), g.shape(cut)));
    CHECK(shape(g.apply(ops::add{}, x, cut)) == "[batch, sequence, 384]");
    CHECK(shape(g.apply(ops::add{}, x, g.apply(ops::slice{}, table, of({0}), extent(0)))) == "[batch, ?, 384]");
    CHECK(shape(g.apply(ops::slice{}, x, of({0, 0}), of({INT64_MAX, 7}))) == "[batch, ?, 384]");
}

TEST_CASE_FIXTURE(model, "PyTorch's way to spell expand keeps its symbols") {
    const xq::value_id wanted = g.apply(ops::concat{}, extent(0), of({-1, -1}));
    const xq::value_id ones = g.apply(ops::constant_of_shape{list({1})}, g.apply(ops::shape_of{}, wanted));
    const xq::value_id is_kept = g.apply(ops::equal{}, wanted, g.apply(ops::mul{}, ones, scalar(-1)));
    const xq::value_id token = g.input<float>("token", {1, 1, 384});
    CHECK(shape(g.apply(ops::expand{}, token, g.apply(ops::where{}, is_kept, ones, wanted))) == "[batch, 1, 384]");
}

TEST_CASE_FIXTURE(model, "what cannot be proved stays unknown") {
    CHECK(shape(g.apply(ops::add{}, x, g.apply(ops::transpose{{1, 0, 2}}, x))) == "[?, ?, 384]");
    CHECK(shape(g.apply(ops::add{}, x, g.input<float>("five", {5, 1}))) == "[batch, 5, 384]");
    CHECK(shape(g.apply(ops::squeeze{}, x)) == "[...]");
    CHECK(shape(g.apply(ops::concat{1}, x, x)) == "[batch, ?, 384]");
    const xq::value_id fed = g.input<std::int64_t>("axes", {1});
    CHECK(shape(g.apply(ops::reduce_sum{}, x, fed)) == "[?, ?, ?]");
    CHECK(shape(g.apply(ops::unsqueeze{}, x, fed)) == "[?, ?, ?, ?]");
    const xq::value_id large = g.apply(ops::mul{}, extent(2), of({std::int64_t{1} << 32}));
    CHECK(g.type(g.apply(ops::cast{type::int32}, large)).contents == xq::dims{0});
    CHECK(!g.type(g.apply(ops::cast{type::float32}, large)).contents.ranked());
    CHECK(!g.type(g.apply(ops::div{}, large, of({0}))).contents.known());
}

}  // namespace general_ops::symbolic
