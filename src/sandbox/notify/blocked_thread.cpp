#include "sandbox/notify/blocked_thread.h"

#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"

#include <cstring>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <array>
#include <elf.h>
#include <sys/ptrace.h>

namespace agtsbx {
namespace {

constexpr std::uint64_t page_size = 4 * kib;
// The kernel refuses more than these in an exec.
constexpr std::size_t longest_string = 128 * kib;
constexpr std::size_t most_argument_bytes = 6 * mib;
constexpr std::size_t most_cached_pages = 64;

iovec remote(std::uint64_t address, std::size_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is not this process's memory.
    return {reinterpret_cast<void*>(address), size};
}

// gVisor lacks process_vm_readv and process_vm_writev. There the thread is traced, which gives other ways.

bool read_memory(pid_t thread, std::uint64_t address, std::string& bytes) {
    const iovec here{bytes.data(), bytes.size()};
    const iovec there = remote(address, bytes.size());
    ssize_t count = process_vm_readv(thread, &here, 1, &there, 1, 0);
    if (count < 0 && errno == ENOSYS) {
        const Fd memory(open(fmt::format("/proc/{}/mem", thread).c_str(), O_RDONLY | O_CLOEXEC));
        count = pread(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address));
    }
    return count == static_cast<ssize_t>(bytes.size());
}

bool poke_memory(pid_t thread, std::uint64_t address, std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(long)) {
        long word = at + sizeof word > bytes.size() ? ptrace(PTRACE_PEEKDATA, thread, address + at, 0L) : 0;
        bytes.copy(reinterpret_cast<char*>(&word), sizeof word, at);
        if (ptrace(PTRACE_POKEDATA, thread, address + at, word) != 0) {
            return false;
        }
    }
    return true;
}

} // namespace

std::string_view BlockedThread::rest_of_page(std::uint64_t address) {
    const std::uint64_t start = address - address % page_size;
    if (!pages_.contains(start) && pages_.size() == most_cached_pages) {
        pages_.clear();
    }
    const auto [page, is_new] = pages_.try_emplace(start, page_size, '\0');
    if (is_new && !read_memory(thread_, start, page->second)) {
        pages_.erase(page);
        return {};
    }
    return std::string_view(page->second).substr(address - start);
}

std::string BlockedThread::read_bytes(std::uint64_t address, std::size_t count) {
    std::string bytes(rest_of_page(address).substr(0, count));
    if (bytes.size() < count) {
        bytes += rest_of_page(address + bytes.size()).substr(0, count - bytes.size());
    }
    return bytes;
}

std::optional<std::string> BlockedThread::read_string(std::uint64_t address) {
    std::string text;
    while (text.size() <= longest_string) {
        const std::string_view bytes = rest_of_page(address + text.size());
        const std::size_t end = bytes.find('\0');
        if (bytes.empty()) {
            break;
        }
        text += bytes.substr(0, end);
        if (end != std::string_view::npos) {
            return text;
        }
    }
    return std::nullopt;
}

std::optional<Strings> BlockedThread::read_strings(std::uint64_t address, std::size_t most) {
    Strings strings;
    for (std::size_t bytes = 0; address != 0 && strings.size() < most; address += sizeof address) {
        const std::string word = read_bytes(address, sizeof address);
        std::uint64_t pointer = 0;
        if (word.size() < sizeof pointer || bytes > most_argument_bytes) {
            return std::nullopt;
        }
        std::memcpy(&pointer, word.data(), sizeof pointer);
        if (pointer == 0) {
            break;
        }
        std::optional<std::string> text = read_string(pointer);
        if (!text) {
            return std::nullopt;
        }
        bytes += text->size() + sizeof pointer;
        strings.push_back(std::move(*text));
    }
    return strings;
}

bool BlockedThread::write(std::uint64_t address, std::string_view bytes) const {
    std::string copy(bytes);
    const iovec here{copy.data(), copy.size()};
    const iovec there = remote(address, copy.size());
    const ssize_t count = process_vm_writev(thread_, &here, 1, &there, 1, 0);
    return count < 0 && errno == ENOSYS ? poke_memory(thread_, address, bytes)
                                        : count == static_cast<ssize_t>(copy.size());
}

std::optional<std::string> BlockedThread::find_program(int folder, const std::string& path) const {
    // These mean another thing to each process, so they are looked up for the caller.
    if (path == "/proc/self/exe") {
        return read_link(in_proc("exe"));
    }
    if (const std::string parent = parent_of(path); parent == "/proc/self/fd" || parent == "/dev/fd") {
        return read_link(in_proc("fd/" + name_of(path)));
    }
    std::optional<std::string> whole = whole_path(folder, path);
    if (!whole || path.empty()) {
        return whole;
    }
    const Fd root(open(in_proc("root").c_str(), O_PATH | O_CLOEXEC));
    open_how how{};
    how.flags = O_PATH | O_CLOEXEC;
    how.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
    Fd file;
    // EAGAIN: some rename on the host raced with a ".." in the path.
    constexpr int most_tries = 8;
    for (int tries = 0; root && !file && (tries == 0 || (errno == EAGAIN && tries < most_tries)); ++tries) {
        file = Fd(syscall(SYS_openat2, root.get(), whole->c_str(), &how, sizeof how));
    }
    if (!file && errno == ENOSYS) {
        file = Fd(open(whole->c_str(),
                       O_PATH | O_CLOEXEC)); // Only a guest lacks the call, and it has the same root.
    }
    return file ? read_link(path_of_descriptor(file.get())) : std::nullopt;
}

std::optional<std::string> BlockedThread::whole_path(int folder, const std::string& path) const {
    if (path.starts_with('/')) {
        return path;
    }
    const std::optional<std::string> base =
        read_link(in_proc(folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder)));
    return base && !path.empty() ? join_path(*base, path) : base;
}

std::optional<std::string> BlockedThread::started_by() {
    const std::string vector = peek_file(in_proc("auxv")).value_or("");
    std::array<std::uint64_t, 2> entry{};
    for (std::size_t at = 0; at + sizeof entry <= vector.size(); at += sizeof entry) {
        std::memcpy(entry.data(), &vector[at], sizeof entry);
        if (entry[0] == AT_EXECFN) {
            const std::optional<std::string> path = read_string(entry[1]);
            return path ? whole_path(AT_FDCWD, *path) : std::nullopt;
        }
    }
    return std::nullopt;
}

std::string BlockedThread::own_program() const {
    return read_link(in_proc("exe")).value_or("");
}

std::optional<FileId> BlockedThread::standard_error() const {
    const std::optional<FileStatus> status = status_of(in_proc("fd/2"));
    return status ? std::optional(id_of(*status)) : std::nullopt;
}

std::string BlockedThread::in_proc(std::string_view name) const {
    return fmt::format("/proc/{}/{}", thread_, name);
}

} // namespace agtsbx
