// Stands in for every denied program: reports the attempt, prints one line, and exits with 126.
// It uses no library, so that it is small enough to be written into each sandbox, and runs in any root.

#include "payload/shim/protocol.h"

#include <array>
#include <asm/unistd.h>
#include <linux/auxvec.h>
#include <linux/fcntl.h>

extern "C" long system_call(long number, long first, long second, long third, long fourth, long fifth);

namespace {

// clang-format off
#if defined(__x86_64__)
asm(".text\n"
    ".global _start\n"
    "_start: mov %rsp, %rdi\n call shim_main\n"
    "system_call: mov %rdi, %rax\n mov %rsi, %rdi\n mov %rdx, %rsi\n mov %rcx, %rdx\n mov %r8, %r10\n"
    "  mov %r9, %r8\n syscall\n ret\n");
#elif defined(__aarch64__)
asm(".text\n"
    ".global _start\n"
    "_start: mov x0, sp\n bl shim_main\n"
    "system_call: mov x8, x0\n mov x0, x1\n mov x1, x2\n mov x2, x3\n mov x3, x4\n"
    "  mov x4, x5\n svc #0\n ret\n");
#else
#error "agtsbx supports x86-64 and aarch64"
#endif
// clang-format on

long address(const void* pointer) {
    return reinterpret_cast<long>(pointer);
}

constexpr long standard_error = 2;

long call(long number, long first, long second = 0, long third = 0, long fourth = 0) {
    return system_call(number, first, second, third, fourth, 0);
}

/// The kernel starts a process with argc, argv, the environment and the auxiliary vector on its stack.
struct Start {
    long argc;

    [[nodiscard]] const char* const* argv() const { return reinterpret_cast<const char* const*>(this + 1); }
    [[nodiscard]] const char* const* environment() const { return argv() + argc + 1; }

    [[nodiscard]] const char* path() const {
        const char* const* word = environment();
        while (*word++ != nullptr) {
        }
        while (address(word[0]) != AT_NULL && address(word[0]) != AT_EXECFN) {
            word += 2;
        }
        return word[1];
    }

    /// `prefix` is the name and "=". Null if it is not set.
    [[nodiscard]] const char* variable(const char* prefix) const {
        for (const char* const* entry = environment(); *entry != nullptr; ++entry) {
            long at = 0;
            while (prefix[at] != 0 && prefix[at] == (*entry)[at]) {
                ++at;
            }
            if (prefix[at] == 0) {
                return *entry + at;
            }
        }
        return nullptr;
    }
};

/// The length of the UTF-8 sequence that starts here; 0 if it is not one.
int sequence_length(const unsigned char* bytes) {
    const unsigned lead = bytes[0];
    const int length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    const unsigned least = lead == 0xe0 || lead == 0xc2 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (int at = 1; at < length; ++at) {
        if (bytes[at] < (at == 1 ? least : 0x80) || bytes[at] > (at == 1 ? most : 0xbf)) {
            return 0;
        }
    }
    return length;
}

/// One JSON line, short enough for a pipe to take it whole.
class Line {
public:
    void add(const char* text) {
        while (*text != 0) {
            put(*text++);
        }
    }

    void add_digits(long number, long first_place) {
        for (long place = first_place; place > 0; place /= 10) {
            put(static_cast<char>('0' + number / place % 10));
        }
    }

    void add_string(const char* text) {
        put('"');
        for (const auto* at = reinterpret_cast<const unsigned char*>(text); *at != 0 && !is_full();) {
            const bool is_plain = *at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\';
            int length = is_plain ? 1 : sequence_length(at);
            if (length == 0) {
                add("\\u00");
                put("0123456789abcdef"[*at / 16]);
                put("0123456789abcdef"[*at++ % 16]);
            }
            for (; length > 0; --length) {
                put(static_cast<char>(*at++));
            }
        }
        add(is_full() ? "[cut]\"" : "\"");
    }

    /// Some room is kept for the line's end.
    [[nodiscard]] bool is_full() const { return size_ > static_cast<long>(bytes_.size()) - 128; }
    void write_to(long descriptor) const { call(__NR_write, descriptor, address(bytes_.data()), size_); }

private:
    void put(char byte) { bytes_[size_++] = byte; }

    std::array<char, 4096> bytes_;
    long size_ = 0;
};

void add_time(Line& line) {
    constexpr long day = 86'400;
    std::array<long, 2> now{};
    call(__NR_clock_gettime, 0, address(now.data()));
    long days = now[0] / day;
    long year = 1970;
    long month = 1;
    for (;; month = month % 12 + 1, year += month == 1 ? 1 : 0) {
        const bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        const long length = month == 2 ? (is_leap ? 29 : 28) : 30 + (month + month / 8) % 2;
        if (days < length) {
            break;
        }
        days -= length;
    }
    line.add_digits(year, 1000);
    const auto add = [&](const char* separator, long number) {
        line.add(separator);
        line.add_digits(number, 10);
    };
    add("-", month);
    add("-", days + 1);
    add("T", now[0] % day / 3600);
    add(":", now[0] / 60 % 60);
    add(":", now[0] % 60);
    line.add("Z");
}

/// Where no supervisor listens, as in a plain container.
void report_alone(const Start& start) {
    const char* name = start.path();
    for (const char* at = name; *at != 0; ++at) {
        name = *at == '/' ? at + 1 : name;
    }
    Line line;
    line.add(R"({"event":"command_denied","binary":)");
    line.add_string(name);
    line.add(R"(,"argv":[)");
    for (long at = 0; at < start.argc && !line.is_full(); ++at) {
        line.add(at > 0 ? "," : "");
        line.add_string(start.argv()[at]);
    }
    line.add(R"(],"timestamp":")");
    add_time(line);
    line.add("\"}\n");
    line.write_to(standard_error);
    if (const char* log = start.variable("AGT_DENIED_LOG=")) {
        line.write_to(
            call(__NR_openat, AT_FDCWD, address(log), O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0644));
    }
}

} // namespace

extern "C" [[gnu::used]] void shim_main(const Start* start) {
    constexpr long denied = 126;
    constexpr long interrupted = -4;

    std::array<char, agtsbx::shim_reply_size> reply;
    long length = interrupted;
    while (length == interrupted) {
        length = system_call(__NR_execveat, agtsbx::shim_report_marker, address(start->path()),
                             address(start->argv()), address(reply.data()), agtsbx::shim_report_flags);
    }
    if (length < 0) {
        report_alone(*start);
    } else if (length > 0) {
        call(__NR_write, standard_error, address(reply.data()), length);
    }
    call(__NR_exit_group, denied);
}
