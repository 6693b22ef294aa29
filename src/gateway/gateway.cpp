#include "gateway/gateway.h"

#include "gateway/dns/name_server.h"
#include "gateway/packets.h"
#include "os/poll_set.h"

#include <future>

namespace agtsbx {
namespace {

std::vector<Address> loopback_addresses() {
    return {Address::from_v4(INADDR_LOOPBACK), parse_address("::1").value_or(Address())};
}

void relay_plainly(Fd sandbox, Fd outside, ConnectionCounter counter) {
    Endpoint inner(std::move(sandbox));
    Endpoint outer(std::move(outside));
    pump(inner, outer, counter);
}

/// Runs rounds until the supervisor says to finish. It sends a byte to allow time for draining, or just hangs
/// up.
[[noreturn]] void serve(GatewayReporter& reporter, const std::function<void(PollSet&)>& watch,
                        const std::function<void()>& take_the_rest) {
    reporter.ready();
    try {
        for (bool finishing = false; !finishing;) {
            PollSet round;
            watch(round);
            round.on_ready(reporter.channel(), POLLIN, [&] { finishing = true; });
            round.wait();
        }
        take_the_rest();
    } catch (const std::exception& error) {
        reporter.notice(error.what());
        _exit(1); // Unwinding would destroy what the other threads are using.
    }
    char drain = 0;
    reporter.close(read(reporter.channel(), &drain, 1) == 1 ? gateway_drain_time : Milliseconds(0));
    _exit(0);
}

class Gateway {
public:
    Gateway(const NetworkPlan& plan, const GatewaySockets& sockets, const SecretStore& secret_store,
            GatewayReporter& reporter)
        : sockets_(sockets), secret_store_(secret_store), reporter_(reporter),
          dialer_(plan, resolver_, reporter),
          names_(plan, sockets.name_server.get(), resolver_, dialer_, reporter),
          workers_(reporter, connection_limit(), "connections") {}

    void watch(PollSet& round) {
        for (const Watcher& watcher : sockets_.watchers) {
            round.on_ready(watcher.socket.get(), POLLIN, [&] { take_packet(watcher); });
        }
        round.on_ready(sockets_.name_server.get(), POLLIN, [this] { names_.answer_next(); });
        for (const Fd& listener : sockets_.listeners) {
            round.on_ready(listener.get(), POLLIN, [&] {
                accept_waiting(listener, [this](Fd connection) { hand_over(std::move(connection)); });
            });
        }
        for (const HostService& service : sockets_.host_services) {
            round.on_ready(service.listener.get(), POLLIN, [&] { accept_for(service); });
        }
    }

    /// What the command tried or sent in its last moment is still waiting.
    void take_the_rest() {
        for (const Watcher& watcher : sockets_.watchers) {
            while (take_packet(watcher)) {
            }
        }
        while (names_.answer_next()) {
        }
        for (const Fd& listener : sockets_.listeners) {
            accept_waiting(listener, [this](Fd connection) { hand_over(std::move(connection)); });
        }
        for (const HostService& service : sockets_.host_services) {
            accept_for(service);
        }
    }

private:
    /// A connection between its SYN and its accept.
    struct Flow {
        std::uint32_t sequence = 0;
        std::atomic<bool> connected = false;
        std::promise<std::pair<Fd, GatewayReporter::Hold>> accepted;
    };

    static SocketKey key_of(const IpPacket& syn) {
        return {syn.destination, syn.destination_port, syn.source_port};
    }

    bool take_packet(const Watcher& watcher) {
        const std::optional<IpPacket> packet = receive_packet(watcher);
        if (packet && packet->is_tcp) {
            take_syn(*packet);
        } else if (packet && packet->destination != Address::from_v4(inner_network::name_server)) {
            reporter_.deny(
                {DenialKind::network,
                 names_.destination_for(packet->destination, packet->destination_port).text() + "/udp",
                 {},
                 "the gateway carries only TCP",
                 ""});
        }
        return packet.has_value();
    }

    /// Returns false if the SYN is for a new connection.
    bool take_repeated_syn(const IpPacket& syn) {
        const std::lock_guard lock(mutex_);
        const auto known = flows_.find(key_of(syn));
        const bool is_repeated = known != flows_.end() && known->second->sequence == syn.sequence;
        if (is_repeated && known->second->connected) {
            inject(repeated(syn), syn.destination);
        }
        return is_repeated;
    }

    void take_syn(const IpPacket& syn) {
        if (take_repeated_syn(syn)) {
            return;
        }
        const Destination destination = names_.destination_for(syn.destination, syn.destination_port);
        const std::optional<std::vector<Address>> vetted = dialer_.vet(destination);
        if (vetted) {
            workers_.make_room(sockets_.table);
        }
        const std::lock_guard lock(mutex_);
        const auto flow = std::make_shared<Flow>();
        flow->sequence = syn.sequence;
        if (vetted && workers_.start(destination.text(), [=, this, addresses = *vetted] {
                carry(syn, *flow, destination, addresses);
            })) {
            flows_[key_of(syn)] = flow;
        } else {
            inject(reset_for(syn), syn.source);
        }
    }

    void carry(const IpPacket& syn, Flow& flow, const Destination& destination,
               const std::vector<Address>& addresses) {
        constexpr Milliseconds handshake_time(5000);
        auto accepted = flow.accepted.get_future();
        const Dial dial = [&] { return dialer_.dial(destination, addresses); };
        Slot::serve(key_of(syn), nullptr);
        Fd outside;
        try {
            outside = dial();
            flow.connected = true;
            inject(repeated(syn), syn.destination);
        } catch (const std::exception&) {
            inject(reset_for(syn), syn.source);
        }
        if (!outside || accepted.wait_for(handshake_time) != std::future_status::ready) {
            const std::lock_guard lock(mutex_);
            std::erase_if(flows_, [&](const auto& entry) { return entry.second.get() == &flow; });
            return;
        }
        auto [sandbox, hold] = accepted.get();
        Slot::serve(key_of(syn), hold);
        relay(std::move(sandbox), std::move(outside), destination, dial, std::move(hold));
    }

    void hand_over(Fd connection) {
        const std::lock_guard lock(mutex_);
        if (const auto entry = flows_.extract(key_of_peer(connection.get()))) {
            entry.mapped()->accepted.set_value({std::move(connection), reporter_.hold()});
        }
    }

    void accept_for(const HostService& service) {
        accept_waiting(service.listener, [&](Fd connection) {
            const auto waiting = std::make_shared<std::pair<Fd, GatewayReporter::Hold>>(std::move(connection),
                                                                                        reporter_.hold());
            workers_.make_room(sockets_.table);
            workers_.start(service.destination.text(), [this, waiting, &to = service.destination] {
                const Dial dial = [&] {
                    return connect_to_any(to.name.empty() ? std::vector{to.address} : loopback_addresses(),
                                          to.port);
                };
                Slot::serve(key_of_peer(waiting->first.get()), waiting->second);
                Fd outside = dial();
                relay(std::move(waiting->first), std::move(outside), to, dial, std::move(waiting->second));
            });
        });
    }

    void relay(Fd sandbox, Fd outside, const Destination& destination, const Dial& dial,
               GatewayReporter::Hold hold) {
        ConnectionCounter counter{reporter_.open_connection(destination), std::move(hold)};
        if (!secret_store_.has_secret_for(destination)) {
            relay_plainly(std::move(sandbox), std::move(outside), std::move(counter));
            return;
        }
        // The command may end as soon as it is cut off, so the hold has to last until the cause is told.
        try {
            secret_store_.relay(std::move(sandbox), std::move(outside), destination, dial, counter);
        } catch (const InputError& error) {
            reporter_.deny({DenialKind::network, destination.text(), {}, {"--secret", error.what()}, ""});
        } catch (const Error& error) {
            reporter_.notice(fmt::format("--secret for {}: {}", destination.text(), error.what()));
        }
    }

    void inject(const std::string& packet, const Address& to) const {
        const SocketAddress target(to, 0);
        sendto((to.is_v4() ? sockets_.raw_v4 : sockets_.raw_v6).get(), packet.data(), packet.size(), 0,
               target.raw(), target.size());
    }

    const GatewaySockets& sockets_;
    const SecretStore& secret_store_;
    GatewayReporter& reporter_;
    Resolver resolver_;
    Dialer dialer_;
    NameServer names_;
    Workers workers_;
    std::mutex mutex_;
    std::map<SocketKey, std::shared_ptr<Flow>> flows_;
};

} // namespace

void serve_outward(const NetworkPlan& plan, const GatewaySockets& sockets, const SecretStore& secret_store,
                   int channel, const std::function<void()>& confine) {
    GatewayReporter reporter(channel);
    Gateway gateway(plan, sockets, secret_store, reporter);
    confine();
    serve(
        reporter, [&](PollSet& round) { gateway.watch(round); }, [&] { gateway.take_the_rest(); });
}

void serve_inward(const std::vector<Fd>& listeners, const SocketTable& table, int channel,
                  const std::function<void()>& confine) {
    GatewayReporter reporter(channel);
    Workers workers(reporter, connection_limit(), "connections");
    confine();
    const auto carry_in = [&](Fd connection) {
        const Destination published{"(published)", {}, SocketAddress::of_own_end(connection.get()).port()};
        const auto waiting =
            std::make_shared<std::pair<Fd, GatewayReporter::Hold>>(std::move(connection), reporter.hold());
        workers.make_room(table);
        workers.start(published.text(), [&reporter, waiting, published] {
            Fd sandbox = connect_to_any(loopback_addresses(), published.port);
            Slot::serve(key_of_peer(sandbox.get()), waiting->second);
            relay_plainly(std::move(sandbox), std::move(waiting->first),
                          {reporter.open_connection(published), std::move(waiting->second)});
        });
    };
    serve(
        reporter,
        [&](PollSet& round) {
            for (const Fd& listener : listeners) {
                round.on_ready(listener.get(), POLLIN, [&] { accept_waiting(listener, carry_in); });
            }
        },
        [] {});
}

} // namespace agtsbx
