// Cuts a tensor along its first axis into slabs that compress on their own. Each section of the whole (codes, scales,
// zero points) is then that section of every slab in turn, so a tensor of any size takes little memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "xquant/core/layout.hpp"
#include "xquant/io/checkpoints/worker_group.hpp"
#include "xquant/serialization/checkpoint/checkpoint.hpp"

namespace xq::detail {

struct slab_section {
    std::size_t offset_in_slab = 0;
    std::size_t offset_in_tensor = 0;
    std::size_t bytes = 0;
};

struct slab {
    element_run elements;
    xq::layout layout;
    std::array<slab_section, 3> sections;
};

// The tensor is not empty. Where a block spans the first axis, as with one scale for the tensor, there is one slab.
class slabs {
public:
    explicit slabs(const tensor_encoding& whole) : whole_{&whole} {
        const std::size_t unit = min_rows();
        slab_rows_ = std::min(rows(), unit * std::max<std::size_t>(piece_elements / row_size() / unit, 1));
    }

    [[nodiscard]] std::size_t size() const { return divide_up(rows(), slab_rows_); }

    slab operator[](std::size_t index) const {
        const std::size_t first_row = index * slab_rows_;
        const layout own = layout_of_rows(std::min(slab_rows_, rows() - first_row));
        const auto own_sizes = section_sizes(own);
        const auto full_sizes = section_sizes(layout_of_rows(slab_rows_));
        const auto whole_sizes = section_sizes(whole_->layout);
        slab made{{first_row * row_size(), own.shape.size()}, own, {}};
        for (std::size_t i = 0, in_slab = 0, in_tensor = 0; i < own_sizes.size(); ++i) {
            made.sections[i] = {in_slab, in_tensor + index * full_sizes[i], own_sizes[i]};
            in_slab += own_sizes[i];
            in_tensor += whole_sizes[i];
        }
        return made;
    }

private:
    static std::array<std::size_t, 3> section_sizes(const layout& cut) {
        return {cut.code_bytes, cut.scale_bytes, cut.zero_point_bytes};
    }

    [[nodiscard]] std::size_t rows() const { return whole_->layout.shape[0]; }
    [[nodiscard]] std::size_t row_size() const { return whole_->layout.shape.size() / rows(); }

    [[nodiscard]] layout layout_of_rows(std::size_t count) const {
        shape extents = whole_->layout.shape;
        extents[0] = count;
        return layout_of(whole_->scheme, extents).value();
    }

    // The fewest rows that are whole blocks and end every section on a byte, as eight rows of blocks always do.
    [[nodiscard]] std::size_t min_rows() const {
        const std::size_t block_rows = whole_->layout.block_shape[0];
        // Stochastic rounding draws by an element's place in the whole.
        if (block_rows == rows() || whole_->scheme.rounding == rounding_kind::stochastic) return rows();
        const std::size_t bytes_of_eight = layout_of_rows(8 * block_rows).bytes();
        std::size_t count = 1;
        while (layout_of_rows(count * block_rows).bytes() * (8 / count) != bytes_of_eight) count *= 2;
        return count * block_rows;
    }

    const tensor_encoding* whole_;
    std::size_t slab_rows_ = 0;
};

}  // namespace xq::detail
