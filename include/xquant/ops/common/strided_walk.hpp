// The one walk behind broadcasting, copying and reduction: through several tensors at once, each by strides of its own,
// in runs that are as long as merging axes can make them.
//
// Places and strides count elements, modulo 2^64, so a stride may stand for a step backwards.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/shape.hpp"

namespace xq::detail {

// Where a tensor keeps the elements that a walk visits.
struct placement {
    std::size_t origin = 0;
    std::size_t strides[shape::max_rank]{};
};

// Of a dense tensor, broadcast to that rank.
inline placement placement_of(const shape& extents, std::size_t rank) {
    placement made;
    for (std::size_t axis = extents.rank(), stride = 1; axis-- > 0; stride *= extents[axis])
        made.strides[rank - extents.rank() + axis] = extents[axis] == 1 ? 0 : stride;
    return made;
}

inline placement placement_of(const shape& extents) { return placement_of(extents, extents.rank()); }

// Tensor 0 is the one that is written.
class strided_walk {
public:
    static constexpr std::size_t max_tensors = 4;
    static constexpr std::size_t max_axes = 2 * shape::max_rank;

    struct axis {
        std::size_t extent = 1;
        std::size_t strides[max_tensors]{1, 1, 1, 1};
    };

    strided_walk() = default;
    strided_walk(const shape& extents, std::initializer_list<placement> tensors) {
        for (std::size_t k = 0; k < tensors.size(); ++k) origins_[k] = tensors.begin()[k].origin;
        for (std::size_t along = 0; along < extents.rank(); ++along) {
            axis next{extents[along], {}};
            for (std::size_t k = 0; k < tensors.size(); ++k) next.strides[k] = tensors.begin()[k].strides[along];
            add(next);
        }
    }

    // Outermost first.
    void add(axis next) {
        size_ *= next.extent;
        if (next.extent == 1) return;
        bool merges = rank_ != 0;
        for (std::size_t k = 0; merges && k < max_tensors; ++k)
            merges = inner().strides[k] == next.extent * next.strides[k];
        if (merges) next.extent *= axes_[--rank_].extent;
        axes_[rank_++] = next;
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    // Between the elements of a run.
    [[nodiscard]] std::size_t step(std::size_t tensor) const { return inner().strides[tensor]; }

    // Removes an outer axis along which the tensor is contiguous, for the caller to cover. Its extent is 1 if there is
    // none.
    axis take_contiguous(std::size_t tensor) {
        for (std::size_t along = 0; along + 1 < rank_ && size_ != 0; ++along) {
            const axis found = axes_[along];
            if (found.strides[tensor] != 1) continue;
            axes_[along].extent = 1;
            size_ /= found.extent;
            return found;
        }
        return {};
    }

    // for (strided_walk::cursor run{walk, share}; run.next();)
    class cursor {
    public:
        // Shares write to different elements, also where many elements are reduced into one.
        cursor(const strided_walk& walk, part share) : walk_{&walk} {
            if (walk.size_ == 0) return;
            const interval own = share_of(walk.size_, walk.indivisible(), share);
            left_ = own.last - own.first;
            for (std::size_t k = 0; k < max_tensors; ++k) at[k] = walk.origins_[k];
            for (std::size_t along = walk.last() + 1, rest = own.first; along-- > 0; rest /= walk.axes_[along].extent)
                move(along, rest % walk.axes_[along].extent);
        }

        bool next(std::size_t longest = SIZE_MAX) {
            left_ -= count;
            if (left_ == 0) return false;
            const std::size_t last = walk_->last();
            move(last, count);
            for (std::size_t along = last; index_[along] == walk_->axes_[along].extent; move(--along, 1))
                move(along, 0 - index_[along]);
            count = min(min(walk_->axes_[last].extent - index_[last], left_), longest);
            return true;
        }

        std::size_t at[max_tensors]{};  // where the run starts in each tensor
        std::size_t count = 0;

    private:
        void move(std::size_t along, std::size_t steps) {
            index_[along] += steps;
            for (std::size_t k = 0; k < max_tensors; ++k) at[k] += steps * walk_->axes_[along].strides[k];
        }

        const strided_walk* walk_;
        std::size_t index_[max_axes]{};
        std::size_t left_ = 0;
    };

private:
    [[nodiscard]] std::size_t last() const { return rank_ == 0 ? 0 : rank_ - 1; }
    [[nodiscard]] const axis& inner() const { return axes_[last()]; }

    // So many elements in a row hold all that meet in one element of tensor 0.
    [[nodiscard]] std::size_t indivisible() const {
        std::size_t found = 1;
        for (std::size_t along = rank_, within = 1; along-- > 0;) {
            within *= axes_[along].extent;
            if (axes_[along].strides[0] == 0) found = within;
        }
        return found;
    }

    axis axes_[max_axes];
    std::size_t origins_[max_tensors]{};
    std::size_t rank_ = 0;
    std::size_t size_ = 1;
};

}  // namespace xq::detail
