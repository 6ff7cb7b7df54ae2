#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "io/jobs.hpp"

namespace files {
namespace {

// It ends with a tensor's last byte.
std::string small_gguf() {
    return gguf(
        {gguf_key("tokens", 9, gguf_list(8, 2, gguf_text("a") + gguf_text("bc"))), gguf_key("general.alignment", 8)},
        {{"q", 8, {32, 1}, std::string(34, '\1')}, {"w", 0, {2, 2}, bytes_of(noise(4))}}, 8);
}

TEST_CASE("a GGUF may be of version 2, and its tensors may lie in any order, with gaps") {
    const folder here;
    std::string bytes = gguf({}, {{"a", 24, {1}, "1", 64}, {"b", 24, {1}, "2", 0}}) + "3";
    bytes[4] = 2;
    CHECK(bytes_by_name(here.write("a.gguf", bytes)) == std::map<std::string, std::string>{{"a", "3"}, {"b", "1"}});
}

TEST_CASE("a malformed GGUF is refused by name and cause") {
    const auto of_version = [](std::uint32_t version) { return small_gguf().replace(4, 4, bytes_of_one(version)); };
    const auto of_key = [](const std::string& key) { return gguf({key}, {}); };
    const auto of_tensor = [](const gguf_tensor& given) { return gguf({}, {given}); };
    constexpr std::uint64_t huge = ~std::uint64_t{0};
    std::string deep;
    for (int i = 0; i < 999; ++i) deep += gguf_list(9, 1, "");
    const folder here;
    for (const auto& [bytes, cause] : refusals{
             {"", "is empty"},
             {"GGUG\3\1", "lacks the signature"},
             {"tjgg\3\1", "a GGML file, which is too old"},
             {of_version(1), "version 1, which is too old"},
             {of_version(4), "version 4, and this xquant reads"},
             {of_version(3U << 24U), "is big-endian"},
             {of_key(gguf_key("split.count", 2, {"\3\0", 2})), "one of the 3 parts of a split GGUF"},
             {of_key(gguf_key("general.alignment", 0)), "general.alignment is not a u32 above 0"},
             {of_key(gguf_key("general.alignment", 8, gguf_text("32"))), "general.alignment is not a u32"},
             {of_key(gguf_key("general.alignment", 12)), "neither a multiple of 8 nor a power of 2"},
             {of_key(gguf_key("general.alignment", 1U << 31U)), "general.alignment is over the limit"},
             {of_key(gguf_key("k", 7, "\2")), R"(key "k": a bool is neither 0 nor 1)"},
             {of_key(gguf_key("k", 9, gguf_list(7, 2, "\1\3"))), "a bool is neither 0 nor 1"},
             {of_key(gguf_key("k", 13, "")), R"(key "k": its type 13 is unknown)"},
             {of_key(gguf_key("k", 9, gguf_list(99, 0, ""))), R"(key "k": its type 99 is unknown)"},
             {of_key(gguf_key("k", 9, deep)), "nested too deeply"},
             {of_key(gguf_key("k", 8, bytes_of_one(huge))), "is cut short"},
             {of_key(gguf_key("k", 9, gguf_list(10, (huge >> 3U) + 1, ""))), "is cut short"},
             {of_key(bytes_of_one(huge)), "the name of a key claims"},
             {gguf({gguf_key("k", 1), gguf_key("k", 1)}, {}), R"(names the key "k" twice)"},
             {gguf({}, {}).replace(8, 8, bytes_of_one(huge)), "is cut short"},
             {gguf({}, {{"w", 24, {1}, "1"}, {"w", 24, {1}, "1"}}), R"(names the tensor "w" twice)"},
             {gguf({}, {{"v", 24, {1}, "1"}, {"w", 24, {1}, "1", 0}}), R"("w" overlaps another)"},
             {of_tensor({"w", 4, {32}, ""}), R"(tensor "w": its ggml type 4 is unknown)"},
             {of_tensor({"w", 2, {48, 2}, ""}), "its rows of 48 are not whole blocks of Q4_0"},
             {of_tensor({"w", 2, {}, ""}), "its rows of 1 are not whole blocks"},
             {of_tensor({"w", 0, {huge, 2}, ""}), "its shape is too large"},
             {of_tensor({"w", 0, std::vector<std::uint64_t>(65, 1), "1234"}), "claims 65 axes"},
             {of_tensor({"w", 24, {1}, "12", 1}), "is not aligned to 32 bytes"},
             {of_tensor({"w", 24, {64}, "", huge - 31}), R"(is cut short: tensor "w")"},
         }) {
        check_refused(here.write("bad.gguf", bytes), cause);
    }
}

TEST_CASE("a GGUF cut at any byte says so") {
    const folder here;
    const std::string whole = small_gguf();
    CHECK(xq::inspect_file(here.write("a.gguf", whole)).ok());
    for (std::size_t size = 1; size < whole.size(); ++size)
        check_refused(here.write("a.gguf", whole.substr(0, size)), "is cut short");
}

TEST_CASE("a GGUF with a changed byte is decoded or refused by name") {
    const folder here;
    const std::string whole = small_gguf();
    std::minstd_rand random{5};
    std::size_t refused = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
        std::string changed = whole;
        changed[at] = "\1\2\10\11\100\x7C\xFF"[random() % 7];
        const auto file = here.write("a.gguf", changed);
        const xq::error outcome = xq::decompress_file(file, here / "b.gguf").status();
        if (outcome.ok()) REQUIRE(xq::inspect_file(here / "b.gguf").ok());
        std::filesystem::remove(here / "b.gguf");
        if (outcome.ok()) continue;
        REQUIRE(outcome.message().starts_with(file.string() + ": "));
        ++refused;
    }
    CHECK(refused > whole.size() / 3);
}

}  // namespace
}  // namespace files
