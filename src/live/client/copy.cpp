#include "live/client/copy.h"

#include "base/paths.h"
#include "base/units.h"
#include "live/files/archive.h"
#include "os/log.h"
#include "os/program.h"

#include <csignal>

namespace agtsbx {
namespace {

class FileCall {
public:
    FileCall(const CopyTarget& inside, Strings operation, Fd input, ByteSink take_output)
        : call_(inside.state_folder, inside.sandbox, request_for(std::move(operation), std::move(input))),
          take_output_(std::move(take_output)) {}

    /// Throws SystemError with EPIPE once the helper has ended.
    void write_to(int pipe, std::string_view bytes) {
        while (!bytes.empty()) {
            const ssize_t count = write(pipe, bytes.data(), bytes.size());
            check(call_.is_over()                ? (errno = EPIPE, -1)
                  : count < 0 && errno == EAGAIN ? 0
                                                 : count,
                  "pass the copy on");
            bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
            if (!bytes.empty()) {
                PollSet round;
                round.on_ready(pipe, POLLOUT, [] {});
                call_.watch(round, [this](Packet& packet) { hear(packet); });
                round.wait();
            }
        }
    }

    int wait() {
        const Ending ending = command_end_in(call_.wait([this](Packet& packet) { hear(packet); }))
                                  .value_or(CommandEnd())
                                  .ending;
        if (!ending.message.empty()) {
            Log().error(ending.message);
        }
        return ending.outcome == Outcome::exited && ending.exit_code != 0 ? exit_status::negative_answer
                                                                          : ending.exit_code;
    }

private:
    static Packet request_for(Strings operation, Fd input) {
        CommandRequest request;
        request.file_operation = std::move(operation);
        Packet packet = exec_request(request);
        if (input) {
            packet.files.push_back(std::move(input));
        }
        return packet;
    }

    void hear(const Packet& packet) {
        if (packet.is(reply::output) && packet.number("stream") == STDOUT_FILENO) {
            take_output_(packet.text("bytes"));
        } else if (packet.is(reply::output)) {
            // It comes from inside, and so is escaped again.
            for (const std::string& line : split(packet.text("bytes"), "\n")) {
                std::ignore = write_all(STDERR_FILENO, escape(line) + "\n");
            }
        } else if (packet.is(reply::notice)) {
            Log().warning(packet.text("value"));
        }
    }

    SandboxCall call_;
    ByteSink take_output_;
};

int feed_file_operation(const CopyTarget& inside, Strings operation,
                        const std::function<void(const ByteSink&)>& produce) {
    std::ignore = signal(SIGPIPE, SIG_IGN);
    auto [read_end, write_end] = make_pipe();
    const int pipe = write_end.get();
    check(fcntl(pipe, F_SETFL, O_NONBLOCK), "set up a pipe");
    FileCall call(inside, std::move(operation), std::move(read_end), [](std::string_view /*none*/) {});
    try {
        produce([&](std::string_view bytes) { call.write_to(pipe, bytes); });
    } catch (const SystemError& error) {
        if (error.code() != EPIPE) { // Else the helper tells why it has stopped reading.
            Log().error(error.what());
            return exit_status::negative_answer;
        }
    }
    write_end.reset();
    return call.wait();
}

} // namespace

int copy_tree_in(const std::string& source, const std::string& source_name, const CopyTarget& inside) {
    return feed_file_operation(inside, {"unpack", inside.path, source_name}, [&](const ByteSink& write) {
        pack_tree(open_without_links(parent_of(source), O_PATH | O_DIRECTORY), source, write);
    });
}

int copy_tree_out(const CopyTarget& inside, const std::string& folder, const std::string& name,
                  const Strings& protected_paths) {
    try {
        // Git would obey a repository that a command made up.
        Unpacker unpacker(open_without_links(folder, O_PATH | O_DIRECTORY), folder, name,
                          {false, [&](const std::string& path) {
                               return contains(split(lowercase(path), "/"), ".git") ||
                                      is_within_any(path, protected_paths);
                           }});
        const int status = FileCall(inside, {"pack", inside.path}, Fd(), [&](std::string_view bytes) {
                               unpacker.feed(bytes);
                           }).wait();
        if (const std::optional<std::string> remark = status == 0 ? unpacker.finish() : std::nullopt) {
            Log().warning(*remark);
        }
        return status;
    } catch (const SystemError& error) {
        Log().error(error.what());
        return exit_status::negative_answer;
    }
}

int copy_input_in(const CopyTarget& inside) {
    // The size goes first, so that a copy that is cut short replaces nothing.
    const FileStatus status = status_of(STDIN_FILENO);
    if (const off_t size = status.st_size - lseek(STDIN_FILENO, 0, SEEK_CUR);
        S_ISREG(status.st_mode) &&
        std::cmp_greater(size, mib)) { // A file of /proc or /sys misstates its size.
        return feed_file_operation(
            inside, {"write", inside.path, std::to_string(size)}, [](const ByteSink& write) {
                for (std::string piece; !(piece = read_up_to(STDIN_FILENO, mib)).empty();) {
                    write(piece);
                }
            });
    }
    const std::string content = read_up_to(STDIN_FILENO, gib + 1);
    if (content.size() > gib) {
        throw InputError("standard input has more than 1 GiB; copy it from a file");
    }
    return feed_file_operation(inside, {"write", inside.path, std::to_string(content.size())},
                               [&](const ByteSink& write) { write(content); });
}

int print_file_operation(const std::string& operation, const CopyTarget& inside) {
    return FileCall(inside, {operation, inside.path}, Fd(),
                    [](std::string_view bytes) {
                        check(write_all(STDOUT_FILENO, bytes) ? 0 : -1, "write to standard output");
                    })
        .wait();
}

} // namespace agtsbx
