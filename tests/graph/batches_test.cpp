// Batches in memory, and what padding leaves behind.
#include "xquant/graph/batches.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace batches_test {
namespace {

xq::tensor floats(const xq::shape& extents, const std::vector<float>& values) {
    return xq::tensor::copy_of(values).reshaped(extents);
}

TEST_CASE("padding is cut from whichever axis holds the samples") {
    const xq::batch fed{.inputs{}, .samples = 2, .padding = 1};
    CHECK(fed.without_padding(floats({3, 2}, {1, 2, 3, 4, 3, 4})) == floats({2, 2}, {1, 2, 3, 4}));
    // Time first, with as many steps as the batch has rows.
    CHECK(fed.without_padding(floats({3, 3}, {1, 2, 2, 3, 4, 4, 5, 6, 6})) == floats({3, 2}, {1, 2, 3, 4, 5, 6}));
    CHECK(fed.without_padding(floats({6}, {1, 2, 3, 4, 3, 4})) == floats({4}, {1, 2, 3, 4}));
    CHECK(fed.without_padding(floats({6}, {1, 2, 2, 3, 4, 4})) == floats({4}, {1, 2, 3, 4}));
    // Rows that differ although their samples do not, as after a running sum.
    CHECK(fed.without_padding(floats({3}, {1, 3, 5})) == floats({2}, {1, 3}));
    CHECK(fed.without_padding(floats({2}, {7, 8})) == floats({2}, {7, 8}));
    CHECK(fed.without_padding(floats({3, 0}, {})) == floats({3, 0}, {}));
    CHECK(xq::batch{.inputs{}, .samples = 3}.without_padding(floats({3}, {1, 1, 1})) == floats({3}, {1, 1, 1}));
}

TEST_CASE("a list of batches counts its samples") {
    const xq::batch_list list{{{floats({2, 1}, {1, 2})}, {floats({1, 1}, {3})}}};
    CHECK(list.batch_count() == 2);
    CHECK(list.sample_count() == 3);
    CHECK(list.read(1).value().inputs[0] == floats({1, 1}, {3}));
    CHECK(list.read(2).status().message() == "there is no batch 2");
}

}  // namespace
}  // namespace batches_test
