#include "sandbox/notify/handler.h"

#include "base/paths.h"
#include "os/kernel.h"
#include "payload/shim/protocol.h"
#include "sandbox/notify/calls.h"

#include <climits>
#include <sys/ioctl.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

constexpr std::nullopt_t let_through = std::nullopt;
constexpr std::size_t all_arguments = SIZE_MAX;

/// False if the call has been interrupted, or its process is gone.
bool reaches_caller(int listener, unsigned long request, const void* argument) {
    const bool reaches = TEMP_FAILURE_RETRY(ioctl(listener, request, argument)) == 0;
    check(reaches || errno == ENOENT ? 0 : -1, "answer a system call of the command");
    return reaches;
}

} // namespace

SeccompNotifyHandler::SeccompNotifyHandler(const Plan& plan, const ExecRules& rules, Recorder& recorder)
    : plan_(plan), rules_(rules), recorder_(recorder),
      has_argument_rules_(std::ranges::any_of(
          rules_.denied, [](const CommandRule& rule) { return !rule.arguments.empty(); })) {}

void SeccompNotifyHandler::listen_on(int listener) {
    listener_ = listener;
    ioctl(listener_, kernel::seccomp_notify_set_flags,
          kernel::seccomp_notify_sync_wake_up); // Only a matter of speed.
}

bool SeccompNotifyHandler::answer_next() {
    seccomp_notif call{};
    // Receiving would block if the caller had been interrupted in the meantime.
    const int events = poll_now(listener_, POLLIN);
    listener_ = (events & POLLHUP) != 0 ? -1 : listener_;
    if (listener_ < 0 || (events & POLLIN) == 0 || ioctl(listener_, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
        return false;
    }
    const Answer answer = decide(call);
    if (is_fatal_) {
        return false;
    }
    seccomp_notif_resp response{.id = call.id, .val = 0, .error = 0, .flags = 0};
    if (!answer) {
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    } else if (*answer < 0) {
        response.error = static_cast<int>(*answer);
    } else {
        response.val = *answer;
    }
    return reaches_caller(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response) && !answer;
}

SeccompNotifyHandler::Answer SeccompNotifyHandler::decide(const seccomp_notif& call) {
    const auto& arguments = call.data.args;
    if (call.data.nr == SYS_sysinfo) {
        return answer_sysinfo(call);
    }
    if (call.data.nr == SYS_connect || call.data.nr == SYS_sendto) {
        return decide_connection(call, arguments[call.data.nr == SYS_connect ? 1 : 4]);
    }
    if (call.data.nr != SYS_execve && call.data.nr != SYS_execveat) {
        return refuse_call(call);
    }
    if (std::optional<Strings> argv = std::exchange(planned_exec_, std::nullopt)) {
        if (plan_.monitoring.records_execs()) {
            recorder_.record_exec(std::move(*argv));
        }
        return let_through;
    }
    const ExecCall exec = call.data.nr == SYS_execve
                              ? ExecCall{AT_FDCWD, arguments[0], arguments[1]}
                              : ExecCall{static_cast<int>(arguments[0]), arguments[1], arguments[2]};
    const Answer answer = exec.folder == shim_report_marker ? answer_shim(call) : decide_exec(call, exec);
    if (!answer && plan_.monitoring.records_execs()) {
        record_exec(call, exec);
    }
    return answer;
}

void SeccompNotifyHandler::record_exec(const seccomp_notif& call, ExecCall exec) {
    BlockedThread thread(static_cast<pid_t>(call.pid));
    const std::optional<std::string> path = thread.read_string(exec.path);
    const Strings argv = thread.read_strings(exec.argv, all_arguments).value_or(Strings{"(unreadable)"});
    // A search of PATH passes through folders that do not have the program.
    if ((!path || thread.find_program(exec.folder, *path)) && is_still_waiting(call)) {
        recorder_.record_exec(argv);
    }
}

void SeccompNotifyHandler::record(const Denial& denial) {
    recorder_.record(denial);
    is_fatal_ = plan_.monitoring.switch_for(denial).has_value();
}

SeccompNotifyHandler::Answer SeccompNotifyHandler::refuse_call(const seccomp_notif& call) {
    const Denial denial = denial_for_call(call.data, plan_.filter);
    // Without namespaces root's command stays root, and may say so again.
    if (plan_.identity.inside.uid == 0 && denial.subject.starts_with("set") &&
        denial.subject.ends_with("id")) {
        return let_through;
    }
    // gVisor's log is a fiction of its own, and the usual way to tell that it is there.
    if (call.data.nr == SYS_syslog && plan_.engine.is_gvisor && listener_ < 0) {
        return let_through;
    }
    // libseccomp asks which flags there are by passing no filter, which is no attempt at anything.
    if (call.data.nr != SYS_seccomp || call.data.args[2] != 0) {
        record(denial);
    }
    return -EPERM;
}

/// It only informs, so where the answer cannot be delivered the kernel gives its own.
SeccompNotifyHandler::Answer SeccompNotifyHandler::answer_sysinfo(const seccomp_notif& call) const {
    const Limit memory = plan_.limits.memory_bytes.value;
    const std::string answer = memory ? system_information(*memory) : "";
    const BlockedThread thread(static_cast<pid_t>(call.pid));
    return memory && is_still_waiting(call) && thread.write(call.data.args[0], answer) ? Answer(0)
                                                                                       : let_through;
}

/// The address only words a record: the empty network namespace is what keeps the command in.
SeccompNotifyHandler::Answer SeccompNotifyHandler::decide_connection(const seccomp_notif& call,
                                                                     std::uint64_t address) {
    BlockedThread thread(static_cast<pid_t>(call.pid));
    const std::optional<Destination> to = read_destination(thread, address);
    const bool stays_inside =
        !to || is_loopback(to->address) || to->address == Address() || to->address == Address::from_v4(0);
    constexpr Port name_service = 53;
    if (stays_inside && to && to->port == name_service && !plan_.network.loopback && is_still_waiting(call)) {
        record(with_ring_hint({DenialKind::network,
                               "a name server",
                               {},
                               {"network.mode", "none"},
                               "--allow-net HOST",
                               1,
                               Sign::name_lookup}));
    }
    if (stays_inside || !is_still_waiting(call)) {
        return let_through;
    }
    record(with_ring_hint({DenialKind::network,
                           to->text(),
                           {},
                           {"network.mode", "none"},
                           "--allow-net " + command_line({to->text()})}));
    return -ENETUNREACH;
}

SeccompNotifyHandler::Answer SeccompNotifyHandler::decide_exec(const seccomp_notif& call, ExecCall exec) {
    BlockedThread thread(static_cast<pid_t>(call.pid));
    const bool by_name_alone = rules_.mode == ExecRules::Mode::any && !has_argument_rules_;
    constexpr std::size_t enough_for_a_name = 17; // A launcher such as busybox names it among these.
    const std::optional<std::string> path = thread.read_string(exec.path);
    std::optional<Strings> argv =
        thread.read_strings(exec.argv, by_name_alone ? enough_for_a_name : all_arguments);
    if (!path || !argv) {
        if (by_name_alone) {
            return let_through; // The shim still stands in for each denied program that is installed.
        }
        return refuse_exec(
            call, "", {DenialKind::subprocess, "(unreadable)", {}, "its arguments cannot be checked", ""});
    }
    if (tell_of_missing_ && !thread.find_program(exec.folder, *path)) {
        tell_of_missing_(thread.whole_path(exec.folder, *path).value_or(""));
    }
    if (by_name_alone && !judge_command(rules_.denied, {name_of(*path)}, *argv)) {
        return let_through;
    }
    argv = thread.read_strings(exec.argv, all_arguments).value_or(*argv);

    const std::optional<std::string> file = thread.find_program(exec.folder, *path);
    const std::string name = name_of(path->empty() ? file.value_or("") : *path);
    const std::optional<Denial> denial =
        judge_command(rules_.denied, {name, name_of(file.value_or(name))}, *argv);
    // What was read above only words the record here: the answer is no, whatever the memory holds.
    if (rules_.mode == ExecRules::Mode::none) {
        return refuse_exec(call, *path, denial ? with_ring_hint(*denial) : denial_for_unlisted(name, *argv));
    }
    // AppArmor would refuse a shim in a denied program's place, and leave no record.
    if (file && rules_.shims.contains(*file) &&
        !(denial && plan_.enters_apparmor && !is_within(*file, plan_.places.own))) {
        return let_through; // The shim reports it, and exits with 126.
    }
    if (denial) {
        return refuse_exec(call, *path, with_ring_hint(*denial));
    }
    if (rules_.mode == ExecRules::Mode::any || (file && is_listed(*file, *argv))) {
        return let_through;
    }
    // A search of PATH for a listed program passes through folders that do not have it.
    if (!file && (contains(rules_.listed_names, name) || !rules_.listed_paths.empty())) {
        return -ENOENT;
    }
    return refuse_exec(call, *path, denial_for_unlisted(name, *argv));
}

bool SeccompNotifyHandler::is_listed(const std::string& file, const Strings& argv) const {
    // A multi-call binary is listed only under the names that lead to it.
    const bool named_as_listed = !argv.empty() && contains(rules_.listed_names, name_of(argv.front()));
    return (contains(rules_.listed_files, file) && (named_as_listed || !is_launcher(name_of(file)))) ||
           is_within_any(file, rules_.listed_paths);
}

Denial SeccompNotifyHandler::denial_for_unlisted(const std::string& name, const Strings& argv) const {
    return rules_.confined ? denial_by_ring(name, argv, rules_.ring_cure)
                           : denial_by_only(name, argv, rules_.list_fixed_by);
}

Denial SeccompNotifyHandler::with_ring_hint(Denial denial) const {
    const bool hints_at_option = !denial.hint.empty() && denial.rule.kind != Rule::Kind::needs_approval;
    denial.hint += rules_.confined && hints_at_option ? " " + rules_.ring_cure : "";
    return denial;
}

SeccompNotifyHandler::Answer
SeccompNotifyHandler::refuse_exec(const seccomp_notif& call, const std::string& path, const Denial& denial) {
    if (is_still_waiting(call) && is_new_attempt(call, path, denial.argv)) {
        recorder_.record(denial);
    }
    return -EACCES;
}

SeccompNotifyHandler::Answer SeccompNotifyHandler::answer_shim(const seccomp_notif& call) {
    BlockedThread thread(static_cast<pid_t>(call.pid));
    const std::string path = thread.read_string(call.data.args[1]).value_or("");
    const Strings argv = thread.read_strings(call.data.args[2], all_arguments).value_or(Strings());
    const CommandRule* rule = rule_for_name(rules_.denied, name_of(path));
    if (const auto covered = rules_.shims.find(thread.own_program());
        rule == nullptr && covered != rules_.shims.end()) {
        rule = rule_for_name(rules_.denied, covered->second);
    }
    const Denial denial = rule != nullptr ? with_ring_hint(denial_by(*rule, argv))
                                          : Denial{DenialKind::command,
                                                   name_of(path),
                                                   argv,
                                                   {"commands.deny", "a copy of a denied program"},
                                                   ""};
    const std::optional<FileId> its_stream = thread.standard_error();
    if (!is_still_waiting(call) || !is_new_attempt(call, path, argv)) {
        return 0;
    }
    std::string line = recorder_.record_for_shim(denial, its_stream);
    if (line.size() > shim_reply_size) {
        line.resize(shim_reply_size);
        line.back() = '\n';
    }
    return thread.write(call.data.args[3], line) ? static_cast<long>(line.size()) : -EFAULT;
}

bool SeccompNotifyHandler::is_new_attempt(const seccomp_notif& call, const std::string& path,
                                          const Strings& argv) {
    constexpr std::size_t most_remembered = 64;
    const std::size_t argv_hash = std::hash<std::string>()(join(argv, "\n"));
    const auto earlier = std::ranges::find(recent_attempts_, call.pid, &Attempt::thread);
    if (earlier != recent_attempts_.end()) {
        if (earlier->argv_hash == argv_hash && !contains(earlier->paths, path) &&
            earlier->paths.size() < most_remembered) {
            earlier->paths.push_back(path.substr(0, PATH_MAX));
            return false;
        }
        recent_attempts_.erase(earlier);
    }
    recent_attempts_.push_front({call.pid, argv_hash, {path.substr(0, PATH_MAX)}});
    recent_attempts_.resize(std::min(recent_attempts_.size(), most_remembered));
    return true;
}

/// If it is not, its process id may have gone to another process, and what was read is not its own.
bool SeccompNotifyHandler::is_still_waiting(const seccomp_notif& call) const {
    // A traced thread keeps its id until its tracer has heard of its end.
    return listener_ < 0 || reaches_caller(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id);
}

} // namespace agtsbx
