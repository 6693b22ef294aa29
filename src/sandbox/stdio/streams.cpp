#include "sandbox/stdio/streams.h"

#include "base/units.h"
#include "os/log.h"
#include "os/mounts.h"
#include "sandbox/host/idmap.h"
#include "sandbox/init/root.h"

#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

namespace agtsbx {
namespace {

constexpr std::array<const char*, 3> stream_names = {"input", "output", "error"};
constexpr std::size_t most_kept_bytes = mib;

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

Fd open_null() {
    return Fd(check(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
}

} // namespace

Streams::Streams(const Plan& plan, OutputOptions options) : plan_(plan), options_(options) {
    std::vector<int> terminals;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        Stream& each = streams_.at(stream);
        each.status = status_of(stream);
        if (S_ISDIR(each.status.st_mode) || (fcntl(stream, F_GETFL) & O_PATH) != 0) {
            throw InputError("standard {} is a folder or a bare path, which would lead out of the sandbox",
                             stream_names.at(stream));
        }
        if (S_ISCHR(each.status.st_mode) && each.status.st_rdev == makedev(1, 3)) {
            each.way = Way::null_device;
        } else if (S_ISCHR(each.status.st_mode) && isatty(stream) != 0) {
            each.way = Way::terminal;
            terminals.push_back(stream);
        }
    }
    route_input();
    route_output(STDOUT_FILENO);
    route_output(STDERR_FILENO);
    if (contains(std::array{streams_[0].way, streams_[1].way, streams_[2].way}, Way::terminal)) {
        const mode_t output = streams_[STDOUT_FILENO].status.st_mode;
        const int screen = contains(terminals, STDOUT_FILENO) ? STDOUT_FILENO : terminals.back();
        terminal_.emplace(terminals.front(), screen, S_ISFIFO(output) || S_ISSOCK(output));
    }
}

void Streams::route_input() {
    Stream& input = streams_[STDIN_FILENO];
    if (input.way != Way::direct) {
        return;
    }
    if (S_ISREG(input.status.st_mode)) {
        // Its owner could reopen it for writing or change its mode; anyone else may be unable to reopen it.
        const Identity& identity = plan_.identity;
        const bool is_owner = identity.outside.uid == input.status.st_uid;
        const bool needs_idmap = identity.idmapped && (input.status.st_mode & S_IROTH) == 0;
        input_file_ = host_node(read_link(path_of_descriptor(STDIN_FILENO)).value_or(""), "standard input");
        if (!input_file_ || id_of(input_file_->status) != id_of(input.status) || !plan_.backend.is_native() ||
            !(is_owner || needs_idmap)) {
            input_file_.reset();
        } else if (needs_idmap) {
            input_tree_ = clone_as_owner(*input_file_, identity.outside);
        }
    } else if (is_only_a_stream(STDIN_FILENO, input.status)) {
        open_to_host_user(STDIN_FILENO, S_IROTH);
    } else {
        auto [read_end, write_end] = make_pipe();
        open_to_host_user(read_end.get(), S_IROTH);
        input = {Way::pipe, input.status, std::move(read_end)};
        input_relay_.emplace(duplicate(STDIN_FILENO), std::move(write_end)).close_sink_at_end();
    }
}

void Streams::route_output(int stream) {
    Stream& output = streams_.at(stream);
    // Under an engine the command would not hear that a device has failed, so the relay has to.
    const bool may_fail_unheard =
        plan_.backend.is_engine && output.way == Way::direct && S_ISCHR(output.status.st_mode);
    const bool observed = options_.capture || options_.copy >= 0 || plan_.record_output || may_fail_unheard;
    if (output.way == Way::terminal ? !options_.capture
                                    : !observed && is_only_a_stream(stream, output.status)) {
        open_to_host_user(stream, S_IWOTH);
        return;
    }
    output.way = Way::pipe;
    const Stream& first = streams_[STDOUT_FILENO];
    // Two streams to one place go through one pipe, which keeps their order.
    if (stream == STDERR_FILENO && !options_.capture && first.way == Way::pipe &&
        id_of(first.status) == id_of(output.status)) {
        output.inner_end = duplicate(first.inner_end.get());
    } else {
        auto [read_end, write_end] = make_pipe();
        open_to_host_user(write_end.get(), S_IWOTH);
        output.inner_end = std::move(write_end);
        const bool is_file = S_ISREG(output.status.st_mode) && !options_.capture;
        output_relays_.emplace_back(std::move(read_end), options_.capture ? Fd() : duplicate(stream),
                                    observed ? observer(kept_.at(stream - 1)) : nullptr,
                                    is_file ? plan_.limits.file_bytes.value.value_or(UINT64_MAX)
                                            : UINT64_MAX);
    }
    if (stream == STDERR_FILENO && !options_.capture) {
        voice_ = &output_relays_.back();
    }
}

/// /dev/stdout opens a pipe anew, which the kernel allows only as far as the pipe's mode does.
void Streams::open_to_host_user(int descriptor, mode_t bit) const {
    if (struct statfs filesystem{}; plan_.identity.switched && fstatfs(descriptor, &filesystem) == 0 &&
                                    filesystem.f_type == PIPEFS_MAGIC) {
        fchmod(descriptor, (status_of(descriptor).st_mode & 0777) | bit);
    }
}

Relay::Filter Streams::observer(CapturedOutput& kept) {
    return [this, &kept](const std::string& piece) {
        if (options_.capture || plan_.record_output) {
            kept.truncated = kept.truncated || kept.bytes.size() + piece.size() > most_kept_bytes;
            kept.bytes += piece.substr(0, most_kept_bytes - kept.bytes.size());
        }
        if (options_.copy >= 0 && copy_failure_ == 0 && !write_unless_stuck(options_.copy, piece)) {
            copy_failure_ = errno;
        }
    };
}

void Streams::reopen_input(Handles& handles) {
    if (!input_file_ || (plan_.identity.idmapped && !input_tree_)) {
        return;
    }
    const Fd tree = input_tree_ ? std::move(input_tree_) : clone_source(*input_file_);
    handles.input = Fd(open(path_of_descriptor(tree.get()).c_str(), O_RDONLY | O_CLOEXEC));
    if (handles.input) {
        check(lseek(handles.input.get(), lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET),
              "seek in standard input");
    }
}

void Streams::install(Handles& handles, int terminals) const {
    Fd own_terminal;
    if (terminal_) {
        const bool on_host = !plan_.backend.builds_root;
        const Fd unlisted = on_host || terminals >= 0 ? Fd() : new_terminals();
        const int master = check(openat(unlisted ? unlisted.get() : terminals, on_host ? "/dev/ptmx" : "ptmx",
                                        O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC),
                                 "make a terminal");
        handles.terminal_master = Fd(master);
        check(unlockpt(master), "unlock the terminal");
        constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
        handles.terminal_slave =
            Fd(check(ioctl(master, TIOCGPTPEER, flags | O_NONBLOCK), "open the terminal"));
        own_terminal = Fd(check(ioctl(master, TIOCGPTPEER, flags), "open the terminal"));
        terminal_->imitate(own_terminal.get());
    }
    // With a session of its own the command has no hold on the caller's terminal or process group.
    check(setsid(), "start a session");
    if (own_terminal) {
        check(ioctl(own_terminal.get(), TIOCSCTTY, 0), "take the terminal");
    }
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        const Stream& each = streams_.at(stream);
        const Fd null = each.way == Way::null_device ? open_null() : Fd();
        const Fd& replacement = each.way == Way::terminal                 ? own_terminal
                                : each.way == Way::pipe                   ? each.inner_end
                                : stream == STDIN_FILENO && handles.input ? handles.input
                                                                          : null;
        if (replacement) {
            check(dup2(replacement.get(), stream), "set up standard {}", stream_names.at(stream));
        }
    }
}

void Streams::attach(const Handles& handles, const ProcessTable& processes) {
    attached_ = true;
    reopened_input_ = handles.input.get();
    input_tree_.reset();
    const Stream& error = streams_[STDERR_FILENO];
    error_id_ = id_of(error.way == Way::pipe       ? status_of(error.inner_end.get())
                      : error.way == Way::terminal ? status_of(handles.terminal_slave.get())
                                                   : error.status);
    if (terminal_) {
        const bool observed = !options_.capture && (options_.copy >= 0 || plan_.record_output);
        terminal_->attach(handles.terminal_master.get(), handles.terminal_slave.get(),
                          plan_.backend.is_engine ? nullptr : &processes,
                          observed ? observer(kept_[0]) : nullptr);
        voice_ = error.way == Way::terminal ? &terminal_->output() : voice_;
    }
    if (voice_ == nullptr) {
        voice_ = &output_relays_.emplace_back(Fd(), duplicate(STDERR_FILENO));
    }
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        Stream& each = streams_.at(stream);
        each.inner_end.reset();
        // The other end of a pipe must see it close when the command closes it.
        if (stream != STDERR_FILENO && each.way == Way::direct && S_ISFIFO(each.status.st_mode)) {
            check(dup2(open_null().get(), stream), "let go of standard {}", stream_names.at(stream));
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
    voice_->insert(line);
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
