// Fuzzes the readers of checkpoints. A file that opens can be read to its end, and what a job writes from it opens.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/npy_seeds.hpp"
#include "fuzz/target.hpp"
#include "io/files.hpp"
#include "xquant/io/compress_file.hpp"
#include "xquant/io/decompress_file.hpp"
#include "xquant/io/inspect_file.hpp"
#include "xquant/io/load_file.hpp"

namespace fuzz {

inline xq::error compress(const files::path& in, const files::path& out, const std::string& scheme) {
    return xq::compress_file(in, out, {xq::parse_scheme(scheme).value()}).status();
}

// Adds a plain file, and what each scheme makes of it.
inline void add_compressed(strings& seeds, const std::string& name, const std::string& plain, const strings& schemes) {
    const files::folder folder;
    seeds.push_back(plain);
    for (const std::string& scheme : schemes) {
        expect_ok(compress(folder.write(name, plain), folder / name, scheme), scheme);
        seeds.push_back(files::read(folder / name));
    }
}

inline strings safetensors_seeds() {
    const std::string values = files::bytes_of(files::noise(256));
    strings seeds{files::safetensors({})};
    const std::string mixed = files::safetensors({{"a.w", "F32", "2,3,4", values.substr(0, 96)},
                                                  {"b\\u00e9", "BF16", "2,2", "ab?>cd?="},
                                                  {"steps", "I64", "", "12345678"},
                                                  {"none", "F4", "0,2", ""}},
                                                 R"({"format":"pt"})");
    add_compressed(seeds, "a.safetensors", mixed,
                   {"int8", "uint3,group=4,scale=f16", "int11,tensor", "nf4", "fp8_e4m3", "mxfp6_e2m3", "binary",
                    "int4,channel=1"});
    add_compressed(seeds, "a.safetensors", files::safetensors({{"w", "F32", "1,256", values}}), {"q4_0", "q4_k"});
    return seeds;
}

inline strings gguf_seeds() {
    using files::gguf_key;
    using files::gguf_list;
    using files::gguf_text;
    const std::string values = files::bytes_of(files::noise(256));
    const strings keys{gguf_key("general.alignment", 8),
                       gguf_key("general.name", 8, gguf_text("tiny")),
                       gguf_key("split.count", 2, files::bytes_of_one<std::uint16_t>(1)),
                       gguf_key("scale", 6, values.substr(0, 4)),
                       gguf_key("words", 9, gguf_list(8, 2, gguf_text("a") + gguf_text("bc"))),
                       gguf_key("nested", 9, gguf_list(9, 1, gguf_list(7, 1, "\1")))};
    strings seeds{files::gguf({}, {}), files::gguf({}, {{"carried", 10, {256}, values.substr(0, 84)}})};
    add_compressed(seeds, "a.gguf",
                   files::gguf(keys, {{"a.weight", 0, {32, 2}, values.substr(0, 256)}, {"n", 26, {1}, "abcd"}}, 8),
                   {"q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl", "mxfp4"});
    add_compressed(seeds, "a.gguf", files::gguf({}, {{"a.weight", 0, {256, 2}, values + values}}),
                   {"q4_k", "q5_k", "q6_k"});
    return seeds;
}

inline bool feed_checkpoint(const std::string& name, const std::string& bytes, const strings& outputs) {
    static const files::folder folder;
    const files::path in = folder.write(name, bytes);
    const auto report = xq::inspect_file(in);
    if (!succeeded(report.status())) return false;
    const xq::checkpoint& contents = report.value().contents;
    expect(xq::totals_of(contents).all.bytes <= bytes.size(), "the tensors take more than the file holds");
    expect_ok(xq::load_file(in).status(), "loading what was inspected");
    for (const std::string& output : outputs) {
        const files::path out = folder / output;
        const xq::error failed = contents.is_compressed ? xq::decompress_file(in, out, {std::nullopt}).status()
                                                        : compress(in, out, output == "o.gguf" ? "q8_0" : "int4");
        if (!succeeded(failed)) continue;
        const auto written = xq::inspect_file(out);
        expect_ok(written.status(), "opening the output");
        expect(xq::totals_of(written.value().contents).all.elements == xq::totals_of(contents).all.elements,
               "the output has other elements");
    }
    return true;
}

inline bool feed_safetensors(const std::string& bytes) {
    return feed_checkpoint("i.safetensors", bytes, {"o.safetensors", "o.gguf"});
}
inline bool feed_gguf(const std::string& bytes) {
    return feed_checkpoint("i.gguf", bytes, {"o.gguf", "o.safetensors"});
}
inline bool feed_npy(const std::string& bytes) { return feed_checkpoint("i.npy", bytes, {"o.safetensors"}); }

inline constexpr std::array checkpoints_targets{target{"safetensors", safetensors_seeds, feed_safetensors},
                                                target{"gguf", gguf_seeds, feed_gguf},
                                                target{"npy", npy_seeds, feed_npy}};

}  // namespace fuzz
