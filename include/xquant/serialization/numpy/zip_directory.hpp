// The list of a zip archive's members, which is at its end. Zip64 included.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "xquant/host/error.hpp"
#include "xquant/host/file_limits.hpp"
#include "xquant/platform/input_file.hpp"
#include "xquant/serialization/checkpoint/foreign_file.hpp"

namespace xq::detail {

struct zip_member {
    std::string name;
    std::uint64_t start = 0;  // of its bytes in the file
    std::uint64_t stored_size = 0;
    std::uint64_t size = 0;
    std::uint32_t checksum = 0;
    bool deflated = false;
};

namespace zip {

inline constexpr std::string_view member_signature = "PK\3\4";
inline constexpr std::string_view entry_signature = "PK\1\2";
inline constexpr std::string_view end_signature = "PK\5\6";
inline constexpr std::string_view end64_signature = "PK\6\6";
inline constexpr std::string_view locator_signature = "PK\6\7";
inline constexpr std::size_t member_bytes = 30;
inline constexpr std::size_t entry_bytes = 46;
inline constexpr std::size_t end_bytes = 22;
inline constexpr std::size_t end64_bytes = 56;
inline constexpr std::size_t locator_bytes = 20;

// Bytes that the record lacks count as zeros.
inline std::uint64_t number(std::string_view record, std::size_t at, std::size_t width) {
    std::uint64_t value = 0;
    if (at < record.size()) std::memcpy(&value, &record[at], std::min(width, record.size() - at));
    return value;
}

inline error damaged(const input_file& file) { return file.failure("is damaged: its list of members is wrong"); }

inline result<std::string, error> record_at(const input_file& file, std::uint64_t at, std::uint64_t size,
                                            std::string_view signature) {
    auto record = file.text(at, size);
    if (record.ok() && (record.value().size() != size || !record.value().starts_with(signature))) return damaged(file);
    return record;
}

struct directory {
    std::uint64_t count = 0;
    std::uint64_t size = 0;
    std::uint64_t start = 0;
    bool is_split = false;
};

inline result<directory, error> find_directory(const input_file& file) {
    constexpr std::uint64_t longest_tail = locator_bytes + end_bytes + 0xFFFF;  // a comment may follow
    const auto read = file.text(file.size() - std::min(file.size(), longest_tail), longest_tail);
    if (!read.ok()) return read.status();
    const std::string_view tail = read.value();
    const std::size_t end = tail.rfind(end_signature, std::max(tail.size(), end_bytes) - end_bytes);
    if (end == std::string_view::npos || tail.size() < end_bytes) {
        if (!record_at(file, 0, 4, member_signature).ok()) {
            return not_a_file_of(".npz", file, "is not .npz: it is no zip archive");
        }
        return file.failure("is cut short: it lacks the list of members that ends a zip archive");
    }

    if (end < locator_bytes || !tail.substr(end - locator_bytes).starts_with(locator_signature)) {
        return directory{number(tail, end + 10, 2), number(tail, end + 12, 4), number(tail, end + 16, 4),
                         number(tail, end + 4, 4) != 0};
    }
    const auto end64 = record_at(file, number(tail, end - locator_bytes + 8, 8), end64_bytes, end64_signature);
    if (!end64.ok()) return end64.status();
    const std::string_view wide = end64.value();
    return directory{number(wide, 32, 8), number(wide, 40, 8), number(wide, 48, 8), number(wide, 16, 8) != 0};
}

inline result<std::string, error> entries_of(const input_file& file, const directory& list) {
    if (list.is_split) return file.failure("is one part of a split archive");
    if (list.count > file_limits::entries) return file.failure("is " + over_limit(file_limits::entries, "members"));
    if (list.size > file_limits::header_bytes)
        return file.failure("its list of members is " + over_limit(file_limits::header_bytes, "bytes"));
    return record_at(file, list.start, list.size, list.size == 0 ? "" : entry_signature);
}

// A number that is too large for its 32 bits is all ones there, and follows in the extra field 1. If that field
// does not hold it, the number is what it says.
inline void widen(zip_member& member, std::string_view extras) {
    while (!extras.empty() && number(extras, 0, 2) != 1) {
        extras.remove_prefix(std::min<std::size_t>(extras.size(), 4 + number(extras, 2, 2)));
    }
    extras = extras.substr(0, 4 + number(extras, 2, 2));
    std::size_t at = 4;
    for (std::uint64_t* field : {&member.size, &member.stored_size, &member.start}) {
        if (*field == 0xFFFFFFFF && at + 8 <= extras.size()) *field = number(extras, std::exchange(at, at + 8), 8);
    }
}

// Takes one entry off the front.
inline result<zip_member, error> take_member(const input_file& file, std::string_view& entries) {
    const std::size_t name_bytes = number(entries, 28, 2);
    const std::size_t extra_bytes = number(entries, 30, 2);
    const std::size_t size = entry_bytes + name_bytes + extra_bytes + number(entries, 32, 2);
    if (size > entries.size() || !entries.starts_with(entry_signature)) return damaged(file);
    const std::string_view entry = std::exchange(entries, entries.substr(size));

    const std::uint64_t method = number(entry, 10, 2);
    zip_member member{.name = std::string{entry.substr(entry_bytes, name_bytes)},
                      .start = number(entry, 42, 4),
                      .stored_size = number(entry, 20, 4),
                      .size = number(entry, 24, 4),
                      .checksum = static_cast<std::uint32_t>(number(entry, 16, 4)),
                      .deflated = method == 8};
    widen(member, entry.substr(entry_bytes + name_bytes, extra_bytes));
    const auto refusal = [&](const char* cause) {
        return file.failure("its member " + in_quotes(member.name) + cause);
    };
    if ((number(entry, 8, 2) & 1U) != 0) return refusal(" is encrypted");
    if (method != 0 && !member.deflated) return refusal(" is compressed with something other than deflate");

    const auto header = record_at(file, member.start, member_bytes + name_bytes, member_signature);
    if (!header.ok()) return header.status();
    if (number(header.value(), 26, 2) != name_bytes || !header.value().ends_with(member.name))
        return refusal(" has another name in its own header");
    member.start += member_bytes + name_bytes + number(header.value(), 28, 2);
    constexpr std::uint64_t best_deflate_ratio = 1032;
    const bool in_file = member.start <= file.size() && member.stored_size <= file.size() - member.start;
    const bool possible =
        member.deflated ? member.size / best_deflate_ratio <= member.stored_size : member.size == member.stored_size;
    if (!in_file || !possible) return refusal(" claims more bytes than it has");
    return member;
}

// Members that shared their bytes could unpack to any size.
inline bool overlap(const std::vector<zip_member>& members) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    ranges.reserve(members.size());
    for (const zip_member& each : members) ranges.emplace_back(each.start, each.start + each.stored_size);
    std::sort(ranges.begin(), ranges.end());
    for (std::size_t i = 1; i < ranges.size(); ++i) {
        if (ranges[i].first < ranges[i - 1].second) return true;
    }
    return false;
}

}  // namespace zip

inline result<std::vector<zip_member>, error> read_zip_directory(const input_file& file) {
    const auto list = zip::find_directory(file);
    if (!list.ok()) return list.status();
    const auto entries = zip::entries_of(file, list.value());
    if (!entries.ok()) return entries.status();
    std::vector<zip_member> members;
    std::string_view rest = entries.value();
    while (members.size() < list.value().count) {
        auto member = zip::take_member(file, rest);
        if (!member.ok()) return member.status();
        members.push_back(std::move(member).value());
    }
    if (!rest.empty()) return zip::damaged(file);
    if (zip::overlap(members)) return file.failure("is damaged: its members overlap");
    return members;
}

}  // namespace xq::detail
