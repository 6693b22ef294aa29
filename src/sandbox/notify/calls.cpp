#include "sandbox/notify/calls.h"

#include "base/embedded.h"

#include <cstring>
#include <netinet/in.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

namespace agtsbx {

Denial denial_for_call(const seccomp_data& call, FilterVariant variant) {
    const int number = call.nr;
    const bool leaves_tracer = number == SYS_clone && !variant.debugging &&
                               (call.args[0] & (CLONE_UNTRACED | CLONE_NEWUSER)) == CLONE_UNTRACED;
    const Strings table = split(embedded_file(variant.name() + ".calls"), " \n");
    const auto row = std::ranges::find(table, std::to_string(number));
    const CallGroup group = leaves_tracer        ? CallGroup::debugging
                            : row == table.end() ? CallGroup::hazard
                                                 : parse_enum<CallGroup>(row[2]);
    Denial denial{DenialKind::syscall,
                  row == table.end() ? fmt::format("number {}", number) : row[1],
                  {},
                  {"seccomp", "never allowed in a sandbox"},
                  ""};
    if (group == CallGroup::debugging) {
        denial.rule = {"security.seccomp", "strict"};
        denial.hint = "--risk-level low";
    } else if (group == CallGroup::set_id) {
        denial.rule = {"seccomp", "nothing is made setuid or setgid"};
    } else if (group == CallGroup::new_namespace) {
        denial.rule = {"seccomp", "no new namespaces"};
    } else if (group == CallGroup::host_reach) {
        denial.rule = {"seccomp", "without namespaces this would reach the host"};
        denial.hint = "--backend native";
    }
    denial.sign = group == CallGroup::host_reach                                ? Sign::none
                  : group == CallGroup::debugging || group == CallGroup::hazard ? Sign::suspicious_call
                                                                                : Sign::privilege_call;
    return denial;
}

std::string system_information(std::uint64_t memory_limit) {
    struct sysinfo information {};
    check(sysinfo(&information), "ask for the size of memory");
    const std::uint64_t units = memory_limit / information.mem_unit;
    information.totalram = std::min(information.totalram, units);
    information.freeram = information.totalram; // As in the sandbox's /proc/meminfo.
    information.sharedram = information.bufferram = information.totalswap = information.freeswap = 0;
    return {reinterpret_cast<const char*>(&information), sizeof information};
}

std::optional<Destination> read_destination(BlockedThread& thread, std::uint64_t address) {
    const std::string bytes = thread.read_bytes(address, sizeof(sockaddr_in6));
    sockaddr_in four{};
    sockaddr_in6 six{};
    std::memcpy(&four, bytes.data(), std::min(bytes.size(), sizeof four));
    std::memcpy(&six, bytes.data(), bytes.size());
    Destination destination{"", Address::from_v4(ntohl(four.sin_addr.s_addr)), ntohs(four.sin_port)};
    if (four.sin_family == AF_INET6) {
        std::memcpy(destination.address.bytes.data(), &six.sin6_addr, sizeof six.sin6_addr);
    }
    return four.sin_family == AF_INET || four.sin_family == AF_INET6 ? std::optional(destination)
                                                                     : std::nullopt;
}

} // namespace agtsbx
