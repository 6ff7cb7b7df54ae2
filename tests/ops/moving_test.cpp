#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>

#include "ops/general_ops.hpp"
#include "xquant/ops/dropout.hpp"
#include "xquant/ops/gather.hpp"
#include "xquant/ops/pad.hpp"
#include "xquant/ops/rearrange.hpp"
#include "xquant/ops/reshape.hpp"
#include "xquant/ops/slice.hpp"

namespace general_ops::moving {

namespace ops = xq::ops;

// One of each size.
xq::tensor any_tensor(rng& random_generator, std::int64_t min_extent = 0) {
    const type element =
        random_generator.among({type::uint4, type::uint8, type::int16, type::float32, type::float32, type::int64});
    const xq::shape extents =
        random_generator.extents(1 + random_generator.below(4), random_generator.below(5) == 0 ? min_extent : 1);
    return random_generator.values(element, extents, 0, element == type::uint4 ? 15 : 255);
}

// `source` turns an index of y into that of x, or clears it for a 7.
void check_moved(const xq::tensor& x, const xq::tensor& y, const xq::shape& extents,
                 const std::function<void(integers&)>& source) {
    const numbers values = numbers_of(x);
    numbers wanted;
    for (std::size_t i = 0; i < extents.size(); ++i) {
        integers index = index_of(i, extents);
        source(index);
        wanted.push_back(index.empty() ? 7 : values.at(number_of(index, x.shape())));
    }
    CHECK(y == of(x.type(), extents, wanted));
}

std::int64_t extent_of(const xq::tensor& x, std::size_t axis) { return static_cast<std::int64_t>(x.shape()[axis]); }

TEST_CASE("Transpose and Tile move what a naive loop moves") {
    rng random_generator{2};
    for (int round = 0; round < 80; ++round) {
        const xq::tensor x = round == 0 ? ramp({2, 19, 35}) : any_tensor(random_generator);
        const std::size_t rank = x.shape().rank();
        integers perm;
        for (std::size_t axis = 0; axis < rank; ++axis)
            perm.insert(perm.begin() + random_generator.between(0, std::ssize(perm)), static_cast<std::int64_t>(axis));
        if (round == 0) perm = {2, 0, 1};
        xq::shape extents;
        for (const std::int64_t axis : perm) extents.push_back(x.shape()[axis]);
        check_moved(x, run(ops::transpose{perm}, {x}), extents, [&](integers& index) {
            const integers own = index;
            for (std::size_t axis = 0; axis < rank; ++axis) index[static_cast<std::size_t>(perm[axis])] = own[axis];
        });

        integers repeats(rank);
        for (std::size_t axis = 0; axis < rank; ++axis)
            extents[axis] = x.shape()[axis] * static_cast<std::size_t>(repeats[axis] = random_generator.between(1, 2));
        check_moved(x, run(ops::tile{}, {x, list(repeats)}), extents, [&](integers& index) {
            for (std::size_t axis = 0; axis < rank; ++axis) index[axis] %= extent_of(x, axis);
        });
    }
}

// The places that a slice takes, as the standard words it.
integers sliced(std::int64_t extent, std::int64_t start, std::int64_t end, std::int64_t step) {
    if (extent == 0) return {};
    start = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, step > 0 ? extent : extent - 1);
    end = std::clamp<std::int64_t>(end < 0 ? end + extent : end, step > 0 ? 0 : -1, step > 0 ? extent : extent - 1);
    integers places;
    for (step = std::clamp<std::int64_t>(step, -9, 9); step > 0 ? start < end : start > end; start += step)
        places.push_back(start);
    return places;
}

TEST_CASE("Slice takes what a naive loop takes") {
    rng random_generator{3};
    for (int round = 0; round < 150; ++round) {
        const xq::tensor x = any_tensor(random_generator);
        integers given[3];
        std::vector<integers> places;
        xq::shape extents;
        for (std::size_t axis = 0; axis < x.shape().rank(); ++axis) {
            const auto step = random_generator.among<std::int64_t>({1, 1, 2, -1, -2, INT64_MAX, INT64_MIN});
            given[0].push_back(random_generator.among<std::int64_t>(
                {random_generator.between(-5, 5), step > 0 ? 0 : -1, step > 0 ? INT64_MIN : INT64_MAX}));
            given[1].push_back(random_generator.among<std::int64_t>(
                {random_generator.between(-5, 5), step > 0 ? INT64_MAX : INT64_MIN}));
            given[2].push_back(step);
            places.push_back(sliced(extent_of(x, axis), given[0][axis], given[1][axis], step));
            extents.push_back(places.back().size());
        }
        check_moved(x, run(ops::slice{}, {x, list(given[0]), list(given[1]), {}, list(given[2])}), extents,
                    [&](integers& index) {
                        for (std::size_t axis = 0; axis < index.size(); ++axis)
                            index[axis] = places[axis][static_cast<std::size_t>(index[axis])];
                    });
    }
}

// -1 for the constant.
std::int64_t padded_from(ops::pad_mode mode, std::int64_t place, std::int64_t extent) {
    while (place < 0 || place >= extent) {
        if (mode == ops::pad_mode::constant) return -1;
        if (mode == ops::pad_mode::edge || extent == 1) return place < 0 ? 0 : extent - 1;
        if (mode == ops::pad_mode::wrap) place += place < 0 ? extent : -extent;
        if (mode == ops::pad_mode::reflect) place = place < 0 ? -place : 2 * (extent - 1) - place;
    }
    return place;
}

TEST_CASE("Pad crops and pads as a naive loop does, in every mode") {
    rng random_generator{4};
    for (int round = 0; round < 80; ++round) {
        const xq::tensor x = any_tensor(random_generator, 1);
        const auto mode = static_cast<ops::pad_mode>(round % 4);
        const std::size_t rank = x.shape().rank();
        integers pads(2 * rank);
        xq::shape extents;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            for (const std::size_t at : {axis, rank + axis})
                pads[at] = random_generator.between(extent_of(x, axis) > 2 ? -1 : 0, rank > 2 ? 1 : 9);
            extents.push_back(extent_of(x, axis) + pads[axis] + pads[rank + axis]);
        }
        check_moved(x, run(ops::pad{mode}, {x, list(pads), of(x.type(), {}, {7})}), extents, [&](integers& index) {
            for (std::size_t axis = 0; axis < index.size(); ++axis) {
                const std::int64_t cropped = std::max<std::int64_t>(-pads[axis], 0);
                const std::int64_t kept = extent_of(x, axis) - cropped + std::min<std::int64_t>(pads[rank + axis], 0);
                const std::int64_t place = padded_from(mode, index[axis] - pads[axis] - cropped, kept);
                index[axis] = place + cropped;
                if (place < 0) return index.clear();
            }
        });
    }
    CHECK(run(ops::pad{}, {floats({1, 2}), list({-3, 4})}) == floats({0, 0, 0}));
    CHECK(run(ops::pad{}, {ramp({0}), list({1, 1})}) == floats({0, 0}));
    check_refused(attempt(ops::pad{ops::pad_mode::edge}, {ramp({0}), list({1, 1})}), "no elements to pad with");
    check_refused(attempt(ops::pad{}, {ramp({2}), list({-2, -1})}), "negative dimension");
    check_refused(attempt(ops::pad{}, {ramp({2}), list({INT64_MAX, 1})}), "too large");
}

TEST_CASE("Concat undoes Split, and the gathers read what a naive loop reads") {
    rng random_generator{5};
    for (int round = 0; round < 60; ++round) {
        const xq::tensor x = any_tensor(random_generator, 1);
        const std::size_t axis = random_generator.below(x.shape().rank());
        const auto named = static_cast<std::int64_t>(axis - random_generator.below(2) * x.shape().rank());
        const std::int64_t extent = extent_of(x, axis);
        const std::int64_t cut = random_generator.between(0, extent);
        const tensors parts = results_of(attempt(ops::split{named}, {x, list({cut, 0, extent - cut})}, 3));
        xq::shape extents = x.shape();
        extents[axis] = static_cast<std::size_t>(extent - cut);
        check_moved(x, parts[2], extents, [&](integers& index) { index[axis] += cut; });
        CHECK(run(ops::concat{named}, parts) == x);

        extents[axis] = 3;
        for (const bool by_element : {false, true}) {
            if (by_element && x.type() == type::uint4) continue;
            const xq::tensor indices =
                random_generator.values(type::int32, by_element ? extents : xq::shape{3}, -extent, extent - 1);
            const xq::tensor y =
                run(by_element ? xq::operation{ops::gather_elements{named}} : ops::gather{named}, {x, indices});
            check_moved(x, y, extents, [&](integers& index) {
                const std::size_t which =
                    by_element ? number_of(index, extents) : static_cast<std::size_t>(index[axis]);
                index[axis] = (indices.values<std::int32_t>()[which] + extent) % extent;
            });
        }
    }
}

TEST_CASE("tuples of indices, triangles and blocks of pixels") {
    const xq::tensor cube = ramp({2, 2, 2});
    const xq::tensor pairs = of(type::int64, {2, 2}, {0, 1, -1, 0});
    CHECK(run(ops::gather_nd{}, {cube, pairs}) == floats({2, 2}, {2, 3, 4, 5}));
    CHECK(run(ops::gather_nd{1}, {cube, pairs}) == floats({1, 6}));
    const xq::tensor twice = of(type::int64, {2, 1}, {1, 1});
    CHECK(run(ops::scatter_nd{}, {ramp({3}), twice, floats({5, 6})}) == floats({0, 6, 2}));
    CHECK(run(ops::scatter_nd{ops::scatter_nd::merging::add}, {ramp({3}), twice, floats({5, 6})}) ==
          floats({0, 12, 2}));

    CHECK(run(ops::trilu{}, {ramp({2, 3}), whole(1)}) == floats({2, 3}, {0, 1, 2, 0, 0, 5}));
    CHECK(run(ops::trilu{false}, {cube}) == floats({2, 2, 2}, {0, 0, 2, 3, 4, 0, 6, 7}));
    CHECK(run(ops::trilu{false}, {cube, whole(INT64_MAX)}) == cube);

    const xq::tensor deep = ramp({1, 8, 1, 1});
    CHECK(run(ops::depth_to_space{2, ops::depth_to_space::order::crd}, {deep}) == ramp({1, 2, 2, 2}));
    CHECK(run(ops::depth_to_space{2}, {deep}) == floats({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7}));
    CHECK(run(ops::space_to_depth{2}, {run(ops::depth_to_space{2}, {deep})}) == deep);
}

TEST_CASE("tensors made from a few numbers, and Dropout") {
    CHECK(run(ops::arange{}, {whole(10), whole(3), whole(-3)}) == list({10, 7, 4}));
    CHECK(run(ops::arange{}, {whole(INT64_MIN), whole(INT64_MAX), whole(INT64_MAX)}) ==
          list({INT64_MIN, -1, INT64_MAX - 1}));
    CHECK(run(ops::arange{}, {floats({}, {1}), floats({}, {2.1}), floats({}, {0.5})}) == floats({1, 1.5, 2}));
    CHECK(run(ops::arange{}, {whole(3), whole(1), whole(1)}) == list({}));
    CHECK(run(ops::size_of{}, {ramp({2, 3})}) == whole(6));
    CHECK(run(ops::constant_of_shape{}, {list({})}) == floats({}, {0}));
    CHECK(results_of(attempt(ops::dropout{}, {ramp({2}), floats({}, {0.5})}, 2)) ==
          tensors{ramp({2}), of(type::boolean, {1, 1})});
    for (const bool constant : {true, false})
        check_refused(attempt(ops::dropout{}, {ramp({2}), {}, xq::tensor::scalar(true)}, 1, constant), "training mode");
}

TEST_CASE("shapes, axes and indices that do not fit are refused") {
    const xq::tensor x = ramp({2, 3});
    check_refused(attempt(ops::gather{}, {x, list({2})}), "the index 2 is outside an axis of 2");
    check_refused(attempt(ops::gather{1}, {x, list({-4})}), "the index -4 is outside");
    check_refused(attempt(ops::gather{2}, {x, list({0})}), "there is no axis 2 among 2");
    check_refused(attempt(ops::gather{}, {x, floats({0})}), "must be int32 or int64");
    check_refused(attempt(ops::gather_elements{}, {x, ramp({1, 4}, type::int64)}), "reach past the input on axis 1");
    check_refused(attempt(ops::gather_nd{}, {x, list({0, 0, 0})}), "3 indices for 2 axes");
    check_refused(attempt(ops::reshape{}, {x, list({4, -1})}), "no extent in place of -1");
    check_refused(attempt(ops::reshape{}, {x, list({-1, -1})}), "one -1");
    check_refused(attempt(ops::reshape{}, {x, list({7})}), "the shape has 7 elements, and the input 6");
    check_refused(attempt(ops::squeeze{}, {x, list({0})}), "the extent 2");
    check_refused(attempt(ops::unsqueeze{}, {x, list({0, -4})}), "named twice");
    check_refused(attempt(ops::unsqueeze{}, {x, list({0, 1, 2, 3, 4, 5, 6})}), "over 8 axes");
    check_refused(attempt(ops::transpose{{0, 0}}, {x}), "named twice");
    check_refused(attempt(ops::expand{}, {x, list({2})}), "does not broadcast");
    check_refused(attempt(ops::tile{}, {x, list({INT64_MAX, 1})}), "too large");
    check_refused(attempt(ops::slice{}, {x, list({0}), list({1}), list({0}), list({0})}), "a step is 0");
    check_refused(attempt(ops::split{1}, {x}, 2), "does not fit");
    check_refused(attempt(ops::split{1}, {x, list({1, 1})}, 2), "leave 1 of 3");
    check_refused(attempt(ops::concat{}, {x, ramp({2, 2})}), "differs");
    check_refused(attempt(ops::arange{}, {whole(0), whole(1), whole(0)}), "the step is 0");
}

}  // namespace general_ops::moving
