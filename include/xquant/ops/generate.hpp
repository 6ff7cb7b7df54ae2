// Operators that make a tensor from a shape or a few numbers. Their names avoid `shape` and `range`, which would hide
// the library's own in this namespace.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "xquant/graph/op_set.hpp"
#include "xquant/ops/common/convert.hpp"
#include "xquant/ops/common/copy.hpp"
#include "xquant/ops/common/shapes.hpp"

namespace xq::detail {

// How many of start, start + step, ... lie before `end`. The step is not 0.
constexpr std::uint64_t steps_before(std::int64_t start, std::int64_t end, std::int64_t step) {
    if (step > 0 ? start >= end : start <= end) return 0;
    const std::uint64_t distance = static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start);
    const auto stride = static_cast<std::uint64_t>(step);
    return 1 + (step > 0 ? (distance - 1) / stride : ~distance / (0 - stride));
}

// Counts a negative place from the end, as Python does.
constexpr std::int64_t clamped_place(std::int64_t place, std::int64_t extent, std::int64_t lowest,
                                     std::int64_t highest) {
    return min(max(place < 0 ? place + extent : place, lowest), highest);
}

}  // namespace xq::detail

namespace xq::ops {

struct shape_of {
    static constexpr auto name = "Shape";
    static constexpr op_facts facts{};
    std::int64_t start = 0;
    std::optional<std::int64_t> end{};

    void attributes(attribute_visitor& visit) {
        visit.since(15)("start", start);
        visit.since(15)("end", end);
    }
    static error types(inference& node) {
        node.output() = {.element = element_type::int64, .shape = {dim{}}};
        return {};
    }
    error shapes(inference& node) const {
        const dims extents = chosen(node.shape(0));
        node.output().shape = {extents.rank()};
        detail::give_contents(node, extents);
        return {};
    }
    error forward(evaluation& node) const {
        std::int64_t* y = node.output<std::int64_t>().data();
        for (const dim extent : chosen(node.input(0).shape())) *y++ = extent.value();
        return {};
    }

private:
    [[nodiscard]] dims chosen(const dims& all) const {
        const auto rank = static_cast<std::int64_t>(all.rank());
        dims some;
        detail::append_dims(some, all, static_cast<std::size_t>(detail::clamped_place(start, rank, 0, rank)),
                            static_cast<std::size_t>(detail::clamped_place(end.value_or(rank), rank, 0, rank)));
        return some;
    }
};

struct size_of {
    static constexpr auto name = "Size";
    static constexpr op_facts facts{};

    static error types(inference& node) {
        node.output() = {.element = element_type::int64, .shape = {}};
        return {};
    }
    static error shapes(inference& node) {
        detail::give_contents(node, {node.shape(0).size()});
        return {};
    }
    static error forward(evaluation& node) {
        node.output<std::int64_t>()[0] = static_cast<std::int64_t>(node.input(0).size());
        return {};
    }
};

struct constant_of_shape {
    static constexpr auto name = "ConstantOfShape";
    static constexpr op_facts facts{};
    tensor value{};  // one element; without it, a float32 zero

    void attributes(attribute_visitor& visit) { visit("value", value); }
    error types(inference& node) const {
        if (value.defined() && (value.size() != 1 || !value.valid()))
            return detail::refusal("the value must have one element");
        node.output().element = filler().type();
        node.runs_on(filler().type(), type_sets::sized);
        return detail::require_integers(node, 0);
    }
    error shapes(inference& node) const {
        const std::optional<integer_list> extents = node.integers(0);
        if (!extents) return {};
        error given = detail::give_shape(node, extents->as_dims());
        if (const std::size_t count = detail::followed_count(node); count != 0)
            detail::give_contents(node, dims::filled(count, detail::element_as<std::int64_t>(value)));
        return given;
    }
    error forward(evaluation& node) const {
        detail::copy_from(node, filler(), {}, node.output());
        return {};
    }

private:
    [[nodiscard]] tensor filler() const { return value.defined() ? value : detail::zero_of(element_type::float32); }
};

// Inputs: the start, the limit and the step.
struct arange {
    static constexpr auto name = "Range";
    static constexpr op_facts facts{
        .since = 11, .inputs{3}, .runs_on = type_sets::indices | type_set{element_type::int16} | type_sets::floats};

    static error shapes(inference& node) {
        XQUANT_TRY(detail::require_single_values(node, 0));
        const tensor* start = node.values(0);
        const tensor* limit = node.values(1);
        const tensor* step = node.values(2);
        if (start == nullptr || limit == nullptr || step == nullptr || !facts.runs_on.has(node.element(0))) {
            const auto at = [&](std::size_t input) {
                return detail::content_at(detail::contents_of(node, input), 0, 1);
            };
            dim count = at(0) == 0 && at(2) == 1 && at(1).is_symbol() ? at(1) : dim{};
            if (at(0).known() && at(1).known() && differ(at(2), 0))
                count = detail::steps_before(at(0).value(), at(1).value(), at(2).value());
            node.output().shape = {count};
            return {};
        }
        using detail::element_as;
        if (element_as<double>(*step) == 0) return detail::refusal("the step is 0");
        if (type_sets::integers.has(node.element(0))) {
            const std::uint64_t count = detail::steps_before(
                element_as<std::int64_t>(*start), element_as<std::int64_t>(*limit), element_as<std::int64_t>(*step));
            return detail::give_shape(node, {count <= INT64_MAX ? count : dim{}});
        }
        const double count =
            std::ceil((element_as<double>(*limit) - element_as<double>(*start)) / element_as<double>(*step));
        return detail::give_shape(node, {count < 0x1p62 ? static_cast<std::int64_t>(detail::max(count, 0.0)) : dim{}});
    }

    static error forward(evaluation& node) {
        if (type_sets::integers.has(node.output().type())) return fill<std::uint64_t>(node);
        return fill<double>(node);
    }

private:
    template <class Wide>
    static error fill(evaluation& node) {
        const Wide start = detail::element_as<Wide>(node.input(0));
        const Wide step = detail::element_as<Wide>(node.input(2));
        const tensor& y = node.output();
        Wide* const values = node.scratch<Wide>(y.size()).data();
        for (std::size_t i = 0, count = y.size(); i < count; ++i) values[i] = start + static_cast<Wide>(i) * step;
        detail::convert_elements(detail::tensor_at(values, element_type_of<Wide>, y.shape()), y);
        return {};
    }
};

using generate_ops = op_set<shape_of, size_of, constant_of_shape, arange>;

}  // namespace xq::ops
