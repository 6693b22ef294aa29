#pragma once

#include "os/files.h"

#include <map>

namespace agtsbx {

/// A sandboxed thread that is waiting in a system call. Whatever is read from it may be changed by its
/// other threads afterwards, and is bounded and untrusted.
class BlockedThread {
public:
    explicit BlockedThread(pid_t thread) : thread_(thread) {}

    /// As many of the bytes as can be read; `count` is at most a page.
    [[nodiscard]] std::string read_bytes(std::uint64_t address, std::size_t count);
    /// Nothing if the memory cannot be read.
    [[nodiscard]] std::optional<std::string> read_string(std::uint64_t address);
    /// Up to `most` strings of a null-terminated array.
    [[nodiscard]] std::optional<Strings> read_strings(std::uint64_t address, std::size_t most);
    [[nodiscard]] bool write(std::uint64_t address, std::string_view bytes) const;

    /// The link-free path, inside, of the file that execveat(folder, path) would open. Nothing
    /// if there is none.
    [[nodiscard]] std::optional<std::string> find_program(int folder, const std::string& path) const;
    /// The path made absolute, as it is inside, with its links and ".." still in it.
    [[nodiscard]] std::optional<std::string> whole_path(int folder, const std::string& path) const;
    [[nodiscard]] std::string own_program() const;
    /// The path that the program was started by, which for a script is not the program's.
    [[nodiscard]] std::optional<std::string> started_by();
    [[nodiscard]] std::optional<FileId> standard_error() const;

private:
    /// From the address to the end of its page; empty if it cannot be read.
    [[nodiscard]] std::string_view rest_of_page(std::uint64_t address);
    [[nodiscard]] std::string in_proc(std::string_view name) const;

    pid_t thread_;
    std::map<std::uint64_t, std::string> pages_;
};

} // namespace agtsbx
