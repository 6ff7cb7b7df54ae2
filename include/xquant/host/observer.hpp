// Any of the observers, picked at run time, with one for each block of a scheme.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "xquant/codec/observers/histogram.hpp"
#include "xquant/codec/observers/observe.hpp"
#include "xquant/codec/observers/percentile.hpp"
#include "xquant/codec/observers/range_observers.hpp"
#include "xquant/codec/observers/range_search.hpp"
#include "xquant/core/config.hpp"
#include "xquant/core/layout.hpp"
#include "xquant/host/observer_settings.hpp"

namespace xq::inline XQUANT_ISA {

// The first batch that has values fixes the number of blocks. A call that fails changes nothing.
template <detail::any_scheme Scheme>
    requires(!block_format<Scheme>)
class observer {
public:
    observer() = default;
    explicit observer(const Scheme& scheme, const observer_settings& settings = {})
        : scheme_{scheme}, settings_{settings} {}
    explicit observer(const observer_settings& settings)
        requires detail::static_scheme<Scheme>
        : settings_{settings} {}

    [[nodiscard]] const Scheme& scheme() const noexcept { return scheme_; }
    [[nodiscard]] const observer_settings& settings() const noexcept { return settings_; }

    template <detail::dense Values>
    status observe(Values&& x) {
        const auto batch = detail::reading(x);
        if (const status usable = check(); !usable.ok()) return usable;
        if (batch.size() == 0) return batch.status();
        const result<layout> cut = layout_of(scheme_, batch.shape());
        if (!cut.ok()) return cut.status();
        return with_blocks(*this, [&]<class One>(std::vector<One>& blocks) {
            const bool is_first = blocks.empty();
            if (is_first) blocks.assign(cut.value().param_shape.size(), fresh<One>());
            const status done = detail::observe_blocks(batch, cut.value().block_shape, std::span{blocks});
            if (is_first && !done.ok()) blocks.clear();
            return done;
        });
    }

    // As if the other's batches had come after this one's.
    status merge(const observer& other) {
        if (const status usable = check(); !usable.ok()) return usable;
        if (settings_ != other.settings_) return errc::invalid_setting;
        if constexpr (!detail::static_scheme<Scheme>) {
            if (scheme_ != other.scheme_) return errc::invalid_scheme;
        }
        return with_blocks(*this, [&]<class One>(std::vector<One>& blocks) -> status {
            const auto& theirs = std::get<std::vector<One>>(other.blocks_);
            if (blocks.empty()) {
                blocks = theirs;
                return {};
            }
            status done = theirs.empty() || theirs.size() == blocks.size() ? errc::ok : errc::parameter_count;
            for (std::size_t i = 0; done.ok() && i < theirs.size(); ++i) done = blocks[i].merge(theirs[i]);
            return done;
        });
    }

    // One for each block, in row-major order.
    result<std::vector<xq::range>> ranges() const {
        if (const status usable = check(); !usable.ok()) return usable;
        std::vector<xq::range> found;
        with_blocks(*this, [&](const auto& blocks) {
            for (const auto& block : blocks) found.push_back(range_of(block).value());
        });
        if (found.empty()) return errc::no_data;
        return found;
    }

    // That of the only block.
    result<xq::range> range() const {
        const result<std::vector<xq::range>> all = ranges();
        if (!all.ok()) return all.status();
        if (all.value().size() != 1) return errc::parameter_count;
        return all.value().front();
    }

private:
    using windowed = windowed_observer<std::vector<float>>;
    template <class... Observers>
    using vectors_of = std::tuple<std::vector<Observers>...>;

    status check() const noexcept {
        if (!detail::is_valid(scheme_) || detail::blocks_of(scheme_).size != 0) return errc::invalid_scheme;
        return settings_.flaw() == nullptr ? errc::ok : errc::invalid_setting;
    }

    template <class Self, class Use>
    static auto with_blocks(Self& self, Use use) {
        switch (self.settings_.kind) {
            case observer_kind::min_max:
                return use(std::get<std::vector<min_max_observer>>(self.blocks_));
            case observer_kind::abs_max:
                return use(std::get<std::vector<abs_max_observer>>(self.blocks_));
            case observer_kind::windowed:
                return use(std::get<std::vector<windowed>>(self.blocks_));
            case observer_kind::moving_average:
                return use(std::get<std::vector<moving_average_observer>>(self.blocks_));
            default:
                return use(std::get<std::vector<histogram<>>>(self.blocks_));
        }
    }

    template <class One>
    [[nodiscard]] One fresh() const {
        if constexpr (std::is_same_v<One, windowed>)
            return One{std::vector<float>(settings_.window)};
        else if constexpr (std::is_same_v<One, moving_average_observer>)
            return One{settings_.rate, settings_.start, settings_.start};
        else
            return {};
    }

    template <class One>
    result<xq::range> range_of(const One& block) const noexcept {
        if constexpr (detail::counts_values<One>) {
            if (settings_.kind == observer_kind::percentile) return percentile_range(scheme_, block, settings_.percent);
            return settings_.kind == observer_kind::mse ? mse_range(scheme_, block) : kl_range(scheme_, block);
        } else {
            return block.range();
        }
    }

    [[no_unique_address]] Scheme scheme_{};
    observer_settings settings_;
    // Only that of the kind is used.
    vectors_of<min_max_observer, abs_max_observer, windowed, moving_average_observer, histogram<>> blocks_;
};

}  // namespace xq::inline XQUANT_ISA
