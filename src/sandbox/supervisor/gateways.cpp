#include "sandbox/supervisor/gateways.h"

#include "gateway/gateway.h"
#include "gateway/sockets.h"
#include "os/helper_process.h"
#include "sandbox/init/lockdown.h"

#include <csignal>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

using ReportType = GatewayReport::Type;

std::vector<int> descriptors_in(const GatewaySockets& sockets) {
    std::vector<int> all = {sockets.raw_v4.get(), sockets.raw_v6.get(), sockets.name_server.get()};
    std::ranges::transform(sockets.listeners, std::back_inserter(all), &Fd::get);
    append(all, sockets.table.descriptors());
    for (const Watcher& watcher : sockets.watchers) {
        all.push_back(watcher.socket.get());
    }
    for (const HostService& service : sockets.host_services) {
        all.push_back(service.listener.get());
    }
    return all;
}

void confine_gateway(const Identity& identity, pid_t supervisor) {
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max; // Each connection takes two.
        setrlimit(RLIMIT_NOFILE, &files);
    }
    become_user(identity);
    drop_privileges(false);
    check(prctl(PR_SET_DUMPABLE, 0), "close the gateway to other processes");
    check(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == supervisor ? 0 : -1,
          "tie the gateway to the launcher");
    install_gateway_filter();
}

std::optional<GatewayReport> receive_report(const Fd& channel) {
    GatewayReport report;
    return recv(channel.get(), &report, sizeof report, MSG_DONTWAIT) == sizeof report ? std::optional(report)
                                                                                      : std::nullopt;
}

} // namespace

Gateways::Gateways(const Plan& plan, const SecretStore& secret_store)
    : plan_(plan), secret_store_(secret_store) {
    for (const Port port : plan.network.published_ports) {
        try {
            published_.push_back(listening_socket(Address::from_v4(INADDR_LOOPBACK), port));
        } catch (const SystemError& error) {
            throw Error(error.reason(), fmt::format("--publish {}: {}", port, error.what()));
        }
    }
}

Gateways::~Gateways() {
    for (const Process& process : processes_) {
        kill(process.pid, SIGKILL);
        waitpid(process.pid, nullptr, 0);
    }
}

Fd Gateways::make_namespace(const Fd& user_namespace) {
    if (plan_.network.mode == NetworkMode::host) {
        return {};
    }
    in_helper_process(0, [&] {
        check(setns(user_namespace.get(), CLONE_NEWUSER), "enter the user namespace");
        wiring_ = wire_network(plan_.network);
    });
    return duplicate(wiring_.sandbox_namespace.get());
}

void Gateways::start(const Fd& user_namespace) {
    const pid_t supervisor = getpid();
    if (plan_.network.has_route() || !plan_.network.host_services.empty()) {
        const User user = plan_.identity.gateway;
        spawn(descriptors_in(wiring_.gateway), [&](int channel) {
            serve_outward(plan_.network, wiring_.gateway, secret_store_, channel, [&] {
                confine_gateway({.inside = user, .outside = user, .switched = plan_.identity.switched},
                                supervisor);
            });
        });
    }
    if (!published_.empty()) {
        std::vector<int> kept = {user_namespace.get(), wiring_.sandbox_namespace.get()};
        std::ranges::transform(published_, std::back_inserter(kept), &Fd::get);
        append(kept, wiring_.table_for_published.descriptors());
        spawn(kept, [&](int channel) {
            serve_inward(published_, wiring_.table_for_published, channel, [&] {
                check(setns(user_namespace.get(), CLONE_NEWUSER), "enter the user namespace");
                check(setns(wiring_.sandbox_namespace.get(), CLONE_NEWNET), "enter the network namespace");
                confine_gateway(plan_.identity, supervisor);
            });
        });
    }
    wiring_.gateway = {};
    wiring_.table_for_published = {};
    published_.clear();
}

void Gateways::await_confinement() const {
    for (const Process& process : processes_) {
        await_socket(process.channel.get(), POLLIN, Clock::now() + Milliseconds(30'000), "start the gateway");
        if (const GatewayReport report = receive_report(process.channel).value_or(GatewayReport());
            report.type != ReportType::ready) {
            throw Error(Reason::host_error,
                        "the gateway did not start: " + GatewayReport::read(report.subject));
        }
    }
}

void Gateways::spawn(std::vector<int> kept, const std::function<void(int)>& serve) {
    auto [near, far] = message_socket_pair();
    if (const pid_t pid = check(fork(), "start the gateway"); pid > 0) {
        processes_.push_back({pid, std::move(near)});
        return;
    }
    try {
        kept.push_back(far.get());
        close_all_but(kept);
        serve(far.get());
    } catch (const std::exception& error) {
        GatewayReporter(far.get()).notice(error.what());
    }
    _exit(1); // The supervisor's objects are not this process's to destroy.
}

void Gateways::watch(PollSet& round, const RunControls& controls) {
    for (Process& process : processes_) {
        round.on_ready(process.channel.get(), POLLIN, [&] { hear(process, controls); });
    }
}

void Gateways::hear(Process& process, const RunControls& controls) {
    constexpr std::size_t most_hosts = 4096;
    const std::optional<GatewayReport> report = receive_report(process.channel);
    const std::string subject = report ? GatewayReport::read(report->subject) : "";
    if (!report) {
        process.channel.reset();
        if (!finishing_) {
            controls.announce("the gateway has ended, and the sandbox's network with it");
        }
    } else if (report->type == ReportType::denial) {
        controls.record(
            {DenialKind::network,
             subject,
             {},
             {GatewayReport::read(report->rule_source), GatewayReport::read(report->rule_subject)},
             GatewayReport::read(report->hint)});
    } else if (report->type == ReportType::notice) {
        controls.announce(subject);
    } else if (report->type == ReportType::traffic && traffic_.size() < most_hosts) {
        traffic_.push_back(
            {subject, report->port, report->connections, report->bytes_sent, report->bytes_received});
    }
}

std::vector<HostTraffic> Gateways::finish(bool drain, const RunControls& controls) {
    constexpr Milliseconds time_to_report(250);
    finishing_ = true;
    for (const Process& process : processes_) {
        if (drain) {
            send(process.channel.get(), "d", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        }
        shutdown(process.channel.get(), SHUT_WR);
    }
    const Instant deadline = Clock::now() + time_to_report + (drain ? gateway_drain_time : Milliseconds(0));
    const auto is_open = [](const Process& process) { return static_cast<bool>(process.channel); };
    while (std::ranges::any_of(processes_, is_open) && Clock::now() < deadline) {
        PollSet round;
        watch(round, controls);
        round.at(deadline, [] {});
        round.wait();
    }
    return std::move(traffic_);
}

} // namespace agtsbx
