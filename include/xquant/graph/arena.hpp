// A session's memory for results. A buffer that outgrows its planned place is allocated apart for the rest of that run,
// and the arena is then planned again for the largest sizes seen. So shapes may depend on values, and a run allocates
// only if it needs more than any before it.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "xquant/graph/memory_plan.hpp"
#include "xquant/graph/tensor.hpp"

namespace xq::detail {

// Bytes that are reused unless they are too few or someone still holds them.
class growing_buffer {
public:
    const std::shared_ptr<std::byte>& at_least(std::size_t count) {
        if (count > capacity_ || bytes_.use_count() != 1) {
            *this = {};
            bytes_ = aligned_bytes(count);
            capacity_ = count;
        }
        return bytes_;
    }

private:
    std::shared_ptr<std::byte> bytes_;
    std::size_t capacity_ = 0;
};

class arena {
public:
    explicit arena(std::size_t buffers) : places_(buffers), wanted_(buffers), apart_(buffers) {}

    lifetime& life_of(std::size_t buffer) { return places_[buffer]; }
    [[nodiscard]] std::size_t bytes() const { return size_; }

    tensor room(std::size_t buffer, element_type type, const shape& extents) {
        const std::size_t count = bytes_of(type, extents);
        if (count <= places_[buffer].bytes) return {type, extents, {bytes_.get() + places_[buffer].offset, count}};
        std::byte* bytes = apart_[buffer].at_least(count).get();
        wanted_[buffer] = std::max(wanted_[buffer], count);
        outgrown_ = true;
        return {type, extents, {bytes, count}};
    }

    // For a result that outlives the run.
    tensor shared_room(std::size_t buffer, element_type type, const shape& extents) {
        const std::size_t count = bytes_of(type, extents);
        const std::shared_ptr<std::byte>& bytes = apart_[buffer].at_least(count);
        return {type, extents, {bytes.get(), count}, bytes};
    }

    // Keeps a first run's memory near the plan's.
    void release(std::size_t buffer) {
        if (outgrown_) apart_[buffer] = {};
    }

    // Between runs.
    template <class = void>
    void plan() {
        if (!outgrown_) return;
        std::vector<lifetime> next = places_;
        for (std::size_t buffer = 0; buffer < next.size(); ++buffer) {
            next[buffer].bytes = wanted_[buffer];
            if (wanted_[buffer] != 0) apart_[buffer] = {};
        }
        const std::size_t size = plan_memory(span_of(next), tensor_alignment);
        bytes_ = aligned_bytes(size);
        places_ = std::move(next);
        size_ = size;
        outgrown_ = false;
    }

private:
    std::vector<lifetime> places_;
    std::vector<std::size_t> wanted_;
    std::vector<growing_buffer> apart_;
    std::shared_ptr<std::byte> bytes_;
    std::size_t size_ = 0;
    bool outgrown_ = false;
};

}  // namespace xq::detail
