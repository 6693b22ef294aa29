#include "backend/export/exports.h"
#include "base/escape.h"

namespace agtsbx {
namespace {

constexpr std::string_view apparmor_template =
    R"(# Made by `agtsbx export apparmor`. Load it with `apparmor_parser --replace`.
# It adds to a sandbox's mounts and filter, which decide what else can be reached.

abi <abi/3.0>,

profile {0} flags=(attach_disconnected,mediate_deleted) {{
  file,
  network,
  unix,
  signal (receive),
  signal (send) peer={0},
  ptrace (readby, tracedby),
  ptrace (read, trace) peer={0},
  # Init drops its capabilities once it is in this profile.
  capability setpcap,

  deny mount,
  deny umount,
  deny pivot_root,
  deny /proc/{{sys/**,sysrq-trigger}} w,
  deny /proc/{{kcore,kmsg}} rw,
  deny /sys/** w,
  deny /sys/{{firmware,kernel/security}}/** r,

  # The denied commands, wherever they are but in /.agtsbx, which has the shims.
{1}}}
)";

} // namespace

Export export_apparmor(const Plan& plan) {
    std::string rules;
    Strings not_held;
    for (const CommandRule& rule : plan.exec.denied) {
        if (rule.arguments.empty() && is_word(rule.name, "._+-")) {
            rules += fmt::format("  deny /{{,[^.]**/}}{} x,\n", rule.name);
        } else {
            not_held.push_back(fmt::format("the denial of {}", quote(text_of(rule))));
        }
    }
    if (plan.exec.mode != ExecRules::Mode::any) {
        not_held.emplace_back(plan.exec.confined ? "ring 3's ban on starting other programs"
                                                 : "--only (commands.only)");
    }
    return {fmt::format(apparmor_template, apparmor_profile_name, rules), not_held};
}

} // namespace agtsbx
