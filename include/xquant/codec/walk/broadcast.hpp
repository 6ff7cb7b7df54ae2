// A small tensor, read as if NumPy had broadcast it to a larger shape.
#pragma once

#include <cstddef>
#include <type_traits>

#include "xquant/codec/selection/select_microkernel.hpp"
#include "xquant/codec/walk/walk.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/core/view.hpp"

namespace xq::detail::inline XQUANT_ISA {

// The extent of `small` on an axis of a shape of that rank. The last axes are aligned.
constexpr std::size_t aligned_extent(const shape& small, std::size_t axis, std::size_t rank) noexcept {
    return axis + small.rank() < rank ? 1 : small[axis + small.rank() - rank];
}

// Whether `small` can be broadcast to `whole` without changing that. A graph's extents may if they are not known.
template <class Extents>
constexpr bool broadcasts_to(const Extents& small, const Extents& whole) noexcept {
    bool fits = small.rank() <= whole.rank();
    for (std::size_t back = 1; fits && back <= small.rank(); ++back) {
        const auto from = small[small.rank() - back];
        const auto to = whole[whole.rank() - back];
        if constexpr (std::is_same_v<Extents, shape>)
            fits = from == 1 || from == to;
        else
            fits = from == 1 || !differ(from, to);
    }
    return fits;
}

// Four of these lie on the stack at a time.
inline constexpr std::size_t broadcast_tile = tile_size / 2;

// Each of the small tensor's values covers a block of the whole, which has elements.
template <class = void>
class broadcast_reader {
public:
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): read() fills the tile
    broadcast_reader(const view<const float>& small, const shape& whole) noexcept
        : values_{small.data()}, cut_{whole, whole, whole} {
        for (std::size_t axis = whole.rank(), inner = 1; axis-- > 0; inner *= whole[axis]) {
            const bool varies = aligned_extent(small.shape(), axis, whole.rank()) != 1;
            (varies ? cut_.block_shape : cut_.param_shape)[axis] = 1;
            if (!varies && run_ == inner) run_ = line_ = inner * whole[axis];
            if (varies && line_ == inner) line_ = inner * whole[axis];
            if (varies) period_ = inner * whole[axis];
        }
    }

    // The values repeat after so many elements.
    [[nodiscard]] std::size_t period() const noexcept { return period_; }

    // The values at up to a broadcast_tile of elements.
    const float* read(std::size_t first, std::size_t count) noexcept {
        if (run_ == 1 && first % line_ + count <= line_) return values_ + cut_.block_at(first);
        // Within one run, every start gives what the run's own does.
        const std::size_t start = (first % run_ + count <= run_ ? first - first % run_ : first) % period_;
        if (start == start_ && count <= filled_) return tile_;
        for (std::size_t done = 0; done < count;) done += fill(first + done, count - done, tile_ + done);
        start_ = start;
        filled_ = count;
        return tile_;
    }

private:
    // Part of one run, or whole runs of one line. Returns how many elements it wrote.
    std::size_t fill(std::size_t first, std::size_t most, float* to) const noexcept {
        const bool is_part = first % run_ != 0 || most < run_;
        const std::size_t each = is_part ? min(most, run_ - first % run_) : run_;
        const std::size_t runs = is_part ? 1 : min(most, line_ - first % line_) / run_;
        spread_(values_ + cut_.block_at(first), runs, each, to);
        return runs * each;
    }

    const float* values_;
    layout cut_;
    pointer_to<spread_loop<float>> spread_ = pick<spread_loop<float>>();
    std::size_t run_ = 1;   // elements in a row that share a value
    std::size_t line_ = 1;  // elements in a row whose values follow one another
    std::size_t period_ = 1;
    std::size_t start_ = 0;  // what the tile holds
    std::size_t filled_ = 0;
    alignas(64) float tile_[broadcast_tile + spread_slack];
};

}  // namespace xq::detail::inline XQUANT_ISA
