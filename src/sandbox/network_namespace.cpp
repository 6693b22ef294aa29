#include "sandbox/network_namespace.h"

#include "base/borrowed_process.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace agtsbx {
namespace {

void bring_up_loopback() {
    const Fd control(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
    ifreq request{};
    std::string_view("lo").copy(request.ifr_name, IFNAMSIZ);
    request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    check(ioctl(control.get(), SIOCSIFFLAGS, &request), "bring up the loopback interface");
}

} // namespace

Fd make_network_namespace(const Plan& plan, const Fd& user_namespace) {
    Fd network;
    in_borrowed_process(0, [&] {
        check(setns(user_namespace.get(), CLONE_NEWUSER), "enter the user namespace");
        check(unshare(CLONE_NEWNET), "make the namespaces");
        if (plan.loopback) {
            bring_up_loopback();
        }
        network = Fd(check(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "open the network namespace"));
    });
    return network;
}

} // namespace agtsbx
