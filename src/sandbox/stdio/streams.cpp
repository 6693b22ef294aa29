#include "sandbox/stdio/streams.h"

#include "base/units.h"
#include "os/log.h"
#include "sandbox/host/idmap.h"

#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

namespace agtsbx {
namespace {

int socket_option(int socket, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

/// Node and others give a child such sockets in place of pipes. Any other kind can be connected anew,
/// and would then be a way into the host's network.
bool is_plain_stream_socket(int socket) {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    return socket_option(socket, SO_DOMAIN) == AF_UNIX && socket_option(socket, SO_TYPE) == SOCK_STREAM &&
           getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) == 0;
}

bool is_only_a_stream(int descriptor, const FileStatus& status) {
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ||
           (S_ISSOCK(status.st_mode) && is_plain_stream_socket(descriptor));
}

} // namespace

void open_to_host_user(const Identity& identity, int descriptor, mode_t bit) {
    if (struct statfs filesystem{};
        identity.switched && fstatfs(descriptor, &filesystem) == 0 && filesystem.f_type == PIPEFS_MAGIC) {
        fchmod(descriptor, (status_of(descriptor).st_mode & 0777) | bit);
    }
}

Streams::Streams(const Plan& plan, OutputOptions options) : plan_(plan), options_(options) {
    std::vector<int> terminals;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        const FileStatus& status = statuses_.at(stream) = status_of(stream);
        if (S_ISDIR(status.st_mode) || (fcntl(stream, F_GETFL) & O_PATH) != 0) {
            throw InputError("standard {} is a folder or a bare path, which would lead out of the sandbox",
                             stream_names.at(stream));
        }
        if (S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)) {
            setup_.ways.at(stream) = StreamWay::null_device;
        } else if (S_ISCHR(status.st_mode) && isatty(stream) != 0) {
            setup_.ways.at(stream) = StreamWay::terminal;
            terminals.push_back(stream);
        }
    }
    route_input();
    route_output(STDOUT_FILENO);
    route_output(STDERR_FILENO);
    if (contains(setup_.ways, StreamWay::terminal)) {
        const mode_t output = statuses_[STDOUT_FILENO].st_mode;
        const int screen = contains(terminals, STDOUT_FILENO) ? STDOUT_FILENO : terminals.back();
        setup_.terminal =
            terminal_.emplace(terminals.front(), screen, S_ISFIFO(output) || S_ISSOCK(output)).setup();
    }
}

void Streams::route_input() {
    const FileStatus& status = statuses_[STDIN_FILENO];
    if (setup_.ways[STDIN_FILENO] != StreamWay::direct) {
        return;
    }
    if (S_ISREG(status.st_mode)) {
        // Its owner could reopen it for writing or change its mode; anyone else may be unable to reopen it.
        const Identity& identity = plan_.identity;
        const bool is_owner = identity.outside.uid == status.st_uid;
        const bool needs_idmap = identity.idmapped && (status.st_mode & S_IROTH) == 0;
        std::optional<Node>& file = setup_.input_file;
        file = host_node(read_link(path_of_descriptor(STDIN_FILENO)).value_or(""), "standard input");
        if (!file || id_of(file->status) != id_of(status) || !plan_.backend.is_native() ||
            !(is_owner || needs_idmap)) {
            file.reset();
        } else if (needs_idmap) {
            setup_.input_tree = clone_as_owner(*file, identity.outside);
        }
    } else if (is_only_a_stream(STDIN_FILENO, status)) {
        open_to_host_user(plan_.identity, STDIN_FILENO, S_IROTH);
    } else {
        auto [read_end, write_end] = make_pipe();
        open_to_host_user(plan_.identity, read_end.get(), S_IROTH);
        setup_.ways[STDIN_FILENO] = StreamWay::pipe;
        setup_.pipe_ends[STDIN_FILENO] = std::move(read_end);
        input_relay_.emplace(duplicate(STDIN_FILENO), std::move(write_end)).close_sink_at_end();
    }
}

void Streams::route_output(int stream) {
    const FileStatus& status = statuses_.at(stream);
    StreamWay& way = setup_.ways.at(stream);
    // Under an engine the command would not hear that a device has failed, so the relay has to.
    const bool may_fail_unheard =
        plan_.backend.is_engine && way == StreamWay::direct && S_ISCHR(status.st_mode);
    const bool observed = options_.capture || options_.copy >= 0 || plan_.record_output || may_fail_unheard;
    if (way == StreamWay::terminal ? !options_.capture : !observed && is_only_a_stream(stream, status)) {
        open_to_host_user(plan_.identity, stream, S_IWOTH);
        return;
    }
    way = StreamWay::pipe;
    // Two streams to one place go through one pipe, which keeps their order.
    if (stream == STDERR_FILENO && !options_.capture && setup_.ways[STDOUT_FILENO] == StreamWay::pipe &&
        id_of(statuses_[STDOUT_FILENO]) == id_of(status)) {
        setup_.pipe_ends.at(stream) = duplicate(setup_.pipe_ends[STDOUT_FILENO].get());
    } else {
        auto [read_end, write_end] = make_pipe();
        open_to_host_user(plan_.identity, write_end.get(), S_IWOTH);
        setup_.pipe_ends.at(stream) = std::move(write_end);
        const bool is_file = S_ISREG(status.st_mode) && !options_.capture;
        output_relays_.emplace_back(std::move(read_end), options_.capture ? Fd() : duplicate(stream),
                                    observed ? observer(kept_.at(stream - 1)) : nullptr,
                                    is_file ? plan_.limits.file_bytes.value.value_or(UINT64_MAX)
                                            : UINT64_MAX);
    }
    if (stream == STDERR_FILENO && !options_.capture) {
        notice_relay_ = &output_relays_.back();
    }
}

Relay::Filter Streams::observer(CapturedOutput& kept) {
    return [this, &kept](const std::string& piece) {
        if (options_.capture || plan_.record_output) {
            kept.add(piece);
        }
        if (options_.copy >= 0 && copy_failure_ == 0 && !write_unless_stuck(options_.copy, piece)) {
            copy_failure_ = errno;
        }
    };
}

void Streams::attach(const Handles& handles, const ProcessTable& processes) {
    attached_ = true;
    reopened_input_ = handles.input.get();
    setup_.input_tree.reset();
    const StreamWay error_way = setup_.ways[STDERR_FILENO];
    error_id_ = id_of(error_way == StreamWay::pipe       ? status_of(setup_.pipe_ends[STDERR_FILENO].get())
                      : error_way == StreamWay::terminal ? status_of(handles.terminal_slave.get())
                                                         : statuses_[STDERR_FILENO]);
    if (terminal_) {
        const bool observed = !options_.capture && (options_.copy >= 0 || plan_.record_output);
        terminal_->attach(handles.terminal_master.get(), handles.terminal_slave.get(),
                          plan_.backend.is_engine ? nullptr : &processes,
                          observed ? observer(kept_[0]) : nullptr);
        notice_relay_ = error_way == StreamWay::terminal ? &terminal_->output() : notice_relay_;
    }
    if (notice_relay_ == nullptr) {
        notice_relay_ = &output_relays_.emplace_back(Fd(), duplicate(STDERR_FILENO));
    }
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        setup_.pipe_ends.at(stream).reset();
        // The other end of a pipe must see it close when the command closes it.
        if (stream != STDERR_FILENO && setup_.ways.at(stream) == StreamWay::direct &&
            S_ISFIFO(statuses_.at(stream).st_mode)) {
            check(dup2(open_null_device().get(), stream), "let go of standard {}", stream_names.at(stream));
        }
    }
}

void Streams::watch(PollSet& round) {
    for (Relay& relay : output_relays_) {
        relay.watch(round);
    }
    if (input_relay_) {
        input_relay_->watch(round);
    }
    if (Terminal* attached = terminal()) {
        attached->watch(round);
    }
}

void Streams::say(std::string_view text) {
    std::string line = Log::line(text);
    if (terminal_ && terminal_->is_raw() && isatty(STDERR_FILENO) != 0) {
        line.insert(line.size() - 1, "\r");
    }
    notice_relay_->insert(line);
}

bool Streams::flush() {
    bool waiting = terminal() != nullptr && terminal_->output().flush();
    for (Relay& relay : output_relays_) {
        waiting = relay.flush() || waiting;
    }
    return waiting;
}

std::optional<std::string> Streams::finish(Result& result) {
    if (terminal_) {
        terminal_->release();
    }
    if (reopened_input_ >= 0) {
        lseek(STDIN_FILENO, lseek(reopened_input_, 0, SEEK_CUR), SEEK_SET);
    }
    result.standard_output = std::move(kept_[0]);
    result.standard_error = std::move(kept_[1]);
    if (flush()) {
        return "the last of the command's output was dropped, because its reader did not take it";
    }
    for (const Relay& relay : output_relays_) {
        if (relay.failure() != 0) {
            return "cannot write the command's output: " + describe_errno(relay.failure()) +
                   (relay.failure() == EFBIG ? "; raise the limit with --max-file-size" : "");
        }
    }
    return copy_failure_ == 0 ? std::nullopt
                              : std::optional("cannot write --output-file: " + describe_errno(copy_failure_));
}

} // namespace agtsbx
