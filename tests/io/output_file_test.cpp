// Outputs appear whole and together, or not at all.
#include "xquant/platform/output_file.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <filesystem>
#include <format>
#include <span>
#include <string>
#include <vector>

#include "io/child.hpp"
#include "io/traced_child.hpp"

namespace files::outputs {

using xq::detail::new_directory;
using xq::detail::output_file;
using xq::detail::temporary_path;

std::vector<output_file> staged(const folder& here, const std::vector<std::string>& names) {
    std::vector<output_file> made;
    for (const std::string& name : names) {
        made.push_back(output_file::create(here / name).value());
        CHECK(made.back().write(0, std::as_bytes(std::span{name})).ok());
    }
    return made;
}

// As an output has on a file system without nameless files.
temporary_path temporary_in(const path& where) {
    return temporary_path::beside(where / "out", [](const char* name) { return ::mkdir(name, 0700) == 0; });
}

TEST_CASE("pieces are written one after another, however many and however empty") {
    const folder here;
    const std::string all = bytes_of(noise(1000));
    std::vector<std::span<const std::byte>> pieces(300);
    for (std::size_t at = 0; at < all.size(); at += pieces.back().size())
        pieces.push_back(std::as_bytes(std::span{all}).subspan(at, std::min(pieces.size() % 7, all.size() - at)));
    auto file = output_file::create(here / "a").value();
    file.expect(9999);
    REQUIRE(file.write_all(1, pieces).ok());
    REQUIRE(file.commit(1 + all.size()).ok());
    CHECK((read(here / "a") == '\0' + all));
}

TEST_CASE("when one of several outputs is refused its name, the others give theirs back") {
    const folder here;
    here.write("old", "precious");
    {
        auto three = staged(here, {"old", "new", "blocked"});
        std::filesystem::create_directory(here / "blocked");
        CHECK(commit_together(three).message().starts_with((here / "blocked: cannot write").string()));
    }
    CHECK(read(here / "old") == "precious");
    CHECK(here.entries() == 2);

    auto two = staged(here, {"old", "new"});
    CHECK(commit_together(two).ok());
    CHECK(read(here / "old") + read(here / "new") == "oldnew");
    CHECK(here.entries() == 3);
}

#ifdef __linux__
TEST_CASE("every output is synced before the first rename, and the directory after each") {
    const folder here;
    std::string events;
    const auto commit_two = [&] {
        auto outputs = staged(here, {"a", "b"});
        return commit_together(outputs).ok();
    };
    trace_child(commit_two, [&](const system_call& call) {
        if (call.number == SYS_fsync) events += std::filesystem::is_directory(call.get_file()) ? "directory " : "file ";
        if (call.is_rename()) events += "rename ";
        return true;
    });
    CHECK(events == "file file rename directory rename directory ");
}
#endif

constexpr uid_t other_user = 12345;
constexpr gid_t other_group = 23456;

std::string format_ownership(const path& file) {
    struct stat attributes{};
    REQUIRE(::stat(file.c_str(), &attributes) == 0);
    return std::format("{}:{} {:o}", attributes.st_uid, attributes.st_gid, attributes.st_mode & 0777U);
}

TEST_CASE("a replaced file keeps its owner, group and mode" * doctest::skip(::geteuid() != 0)) {
    const folder here;
    const path target = here.write("a", "old");
    REQUIRE(::chown(target.c_str(), other_user, other_group) == 0);
    REQUIRE(::chmod(target.c_str(), 0662) == 0);
    REQUIRE(staged(here, {"a"}).front().commit(1).ok());
    CHECK(read(target) == "a");
    CHECK(format_ownership(target) == "12345:23456 662");
}

TEST_CASE("a group that cannot be kept does not pass on its permissions" * doctest::skip(::geteuid() != 0)) {
    const folder here;
    const path target = here.write("a", "old");
    std::filesystem::permissions(here / ".", std::filesystem::perms::all);
    REQUIRE(::chown(target.c_str(), other_user, other_group) == 0);
    REQUIRE(::chmod(target.c_str(), 0664) == 0);
    const child_end end = in_child([&]() -> std::string {
        if (::setgid(other_group + 1) != 0 || ::setuid(other_user) != 0) return "cannot change the user";
        return output_file::create(target).value().commit(0).message();
    });
    CHECK(end.err == "");
    CHECK(format_ownership(target) == "12345:23457 644");
}

TEST_CASE("only the folders that were made vanish, and only unless kept") {
    const folder here;
    CHECK(new_directory::make(here / "a/b/c/").ok());
    CHECK(here.entries() == 0);
    new_directory::make(here / "a").value().keep();
    CHECK(new_directory::make(here / "a/b").ok());
    CHECK(std::filesystem::is_empty(here / "a"));
    CHECK(new_directory::make(here.write("file", "") / "b").status().message().find("cannot make") !=
          std::string::npos);
}

TEST_CASE("a signal removes what is unfinished, and then ends the program") {
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        const folder here;
        const child_end end = in_child([&] {
            const auto made = new_directory::make(here / "a/b");
            const temporary_path inside = temporary_in(here / "a/b");
            const temporary_path beside = temporary_in(here / ".");
            if (inside && beside) static_cast<void>(std::raise(number));
            return "went on";
        });
        CHECK(end.status == -number);
        CHECK(here.entries() == 0);
    }
}

TEST_CASE("a signal waits for steps that belong together") {
    const folder here;
    const child_end end = in_child([&] {
        {
            const xq::detail::signal_hold hold;
            static_cast<void>(std::raise(SIGINT));
            temporary_in(here / ".").keep();
            here.write("second", "");
        }
        return "went on";
    });
    CHECK(end.status == -SIGINT);
    CHECK(here.entries() == 2);
}

TEST_CASE("a signal that waited ends the program even from a thread that blocks it") {
    const child_end end = in_child([] {
        {
            const xq::detail::signal_hold hold;
            static_cast<void>(std::raise(SIGINT));
            sigset_t all;
            sigfillset(&all);
            ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
        }
        return "went on";
    });
    CHECK(end.status == -SIGINT);
}

TEST_CASE("a signal that was ignored stays so") {
    const child_end end = in_child([] {
        static_cast<void>(std::signal(SIGHUP, SIG_IGN));
        xq::handle_signals("test");
        static_cast<void>(std::raise(SIGHUP));
        return "went on";
    });
    CHECK(end.err == "went on");
}

}  // namespace files::outputs
