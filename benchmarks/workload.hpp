// A Gaussian matrix, and what each job must make of it according to plain scalar code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include "task.hpp"

namespace bench {

class workload {
public:
    workload(std::size_t rows, std::size_t columns);

    // The task is valid until the next call. Jobs of one scheme in a row share the reference's work.
    task prepare(const job& wanted);

private:
    // Page-aligned, and touched so that no timing meets a page fault.
    class buffer {
    public:
        explicit buffer(std::size_t bytes);
        [[nodiscard]] std::span<std::byte> first(std::size_t bytes) const { return {bytes_.get(), bytes}; }
        [[nodiscard]] std::byte* data() const { return bytes_.get(); }

    private:
        static constexpr std::align_val_t page{4096};
        struct release {
            void operator()(std::byte* bytes) const { ::operator delete(bytes, page); }
        };
        std::unique_ptr<std::byte, release> bytes_;
    };

    template <class Value>
    void run_reference(const scheme& format);
    template <class Visit>
    void for_each_element(tile granularity, Visit visit) const;
    template <class Value>
    void choose_params(const scheme& format);
    void run_scalar_xquant(const scheme& format);
    void count_into_bins();

    std::size_t rows_;
    std::size_t columns_;
    std::vector<float> gaussian_;
    std::optional<job> prepared_;
    std::vector<float> scales_;
    std::vector<std::int32_t> zero_points_;
    std::vector<float> range_;
    float bin_width_ = 0;
    std::int32_t bins_below_zero_ = 0;
    std::vector<float> bin_counts_;
    std::size_t code_bytes_ = 0;
    std::size_t compressed_bytes_ = 0;
    buffer values_, codes_, compressed_, restored_, output_;
};

}  // namespace bench
