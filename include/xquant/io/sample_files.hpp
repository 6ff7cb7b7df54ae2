// The samples of .npy and .npz files, for the passes that take a batch_source. Needs zlib.
#pragma once

#include "xquant/graph/require_cpp23.hpp"

#include <cstddef>
#include <utility>

#include "xquant/io/models/sample_reader.hpp"

namespace xq {

// Only the batch that is asked for is in memory. One thread at a time may read.
class sample_files final : public batch_source {
public:
    static result<sample_files, error> open(const graph_view& g, const data_options& data) {
        auto opened = detail::sample_reader::open(g, data);
        if (!opened.ok()) return opened.status();
        return sample_files{std::move(opened).value()};
    }

    [[nodiscard]] std::size_t batch_count() const override { return reader_.batch_count(); }
    [[nodiscard]] std::size_t sample_count() const override { return reader_.sample_count(); }
    result<batch, error> read(std::size_t index) const override { return reader_.read(index); }

private:
    explicit sample_files(detail::sample_reader reader) : reader_{std::move(reader)} {}

    detail::sample_reader reader_;
};

}  // namespace xq
