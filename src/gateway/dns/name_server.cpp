#include "gateway/dns/name_server.h"

namespace agtsbx {
namespace {

constexpr unsigned most_lookups = 256;
constexpr std::size_t most_names = 16'384;

} // namespace

NameServer::NameServer(const NetworkPlan& plan, int socket, Resolver& resolver, const Dialer& dialer,
                       const GatewayReporter& reporter)
    : plan_(plan), socket_(socket), resolver_(resolver), dialer_(dialer), reporter_(reporter),
      lookups_(reporter, most_lookups, "look-ups") {}

bool NameServer::answer_next() {
    std::array<char, 512> bytes{};
    SocketAddress client;
    socklen_t client_size = client.size();
    const ssize_t size = recvfrom(socket_, bytes.data(), bytes.size(), 0, client.raw(), &client_size);
    const std::optional<DnsQuery> query =
        parse_dns_query({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
    if (!query) {
        return size >= 0;
    }
    // Servers look their own addresses up unasked.
    const bool is_reverse =
        query->name && (query->name->ends_with(".in-addr.arpa") || query->name->ends_with(".ip6.arpa"));
    const std::optional<Denial> denial =
        query->name ? judge_name(plan_.rules, *query->name)
                    : Denial{DenialKind::network, escape(query->written), {}, "not a host's name", ""};
    if (denial || is_reverse) {
        if (denial && !is_reverse && is_new_attempt(*query)) {
            reporter_.deny(*denial);
        }
        reply(dns_reply(*query, DnsStatus::no_such_name), client);
    } else if (query->type == DnsQuery::ipv4) {
        await_lookup({*query, client}, query->name.value_or(""));
    } else {
        if (query->type != DnsQuery::ipv6 && query->type != DnsQuery::https_hints) {
            reporter_.notice(fmt::format(
                "the gateway answers only with addresses, so a query for {} found nothing", query->written));
        }
        reply(dns_reply(*query, DnsStatus::found), client);
    }
    return true;
}

/// One attempt asks for several kinds of record.
bool NameServer::is_new_attempt(const DnsQuery& query) {
    if (first_types_.size() > most_lookups) {
        first_types_.clear();
    }
    return first_types_.try_emplace(query.written, query.type).first->second == query.type;
}

/// Queries for one name share one look-up.
void NameServer::await_lookup(const Waiting& waiting, const std::string& name) {
    constexpr std::size_t most_waiting = 8192;
    const std::lock_guard lock(mutex_);
    if (waiting_.size() < most_waiting &&
        (waiting_.contains(name) || lookups_.start(name, [this, name] { look_up(name); }))) {
        waiting_.emplace(name, waiting);
    } else {
        reply(dns_reply(waiting.query, DnsStatus::server_failure), waiting.client);
    }
}

void NameServer::look_up(const std::string& name) {
    std::optional<std::uint32_t> stand_in = stand_in_for(name);
    const Lookup lookup = stand_in ? look_up_outside(name) : Lookup{{}, true};
    DnsStatus status = DnsStatus::found;
    if (!stand_in) {
        reporter_.deny({DenialKind::network,
                        name,
                        {},
                        {"", fmt::format("the gateway takes at most {} names in a run", most_names)},
                        ""});
    }
    // Behind a proxy, the host may be unable to look up what the proxy can reach.
    if (lookup.addresses.empty() && !(stand_in && dialer_.uses_proxy({name, {}, 0}))) {
        status = lookup.failed ? DnsStatus::server_failure : DnsStatus::no_such_name;
        stand_in.reset();
    }
    const std::lock_guard lock(mutex_);
    while (const auto entry = waiting_.extract(name)) {
        reply(dns_reply(entry.mapped().query, status, stand_in), entry.mapped().client);
    }
}

/// Behind a proxy the host's name servers are often silent about outside names, which the proxy finds by
/// itself. So they get a short time, and a shorter one while they fail.
Lookup NameServer::look_up_outside(const std::string& name) {
    if (!dialer_.uses_proxy({name, {}, 0})) {
        return resolver_.look_up(name);
    }
    const Milliseconds patience(last_proxied_failed_ ? 250 : 1000);
    Lookup lookup = resolver_.look_up(name, Clock::now() + patience);
    last_proxied_failed_ = lookup.failed;
    return lookup;
}

void NameServer::reply(const std::string& bytes, const SocketAddress& client) const {
    sendto(socket_, bytes.data(), bytes.size(), 0, client.raw(), client.size());
}

std::optional<std::uint32_t> NameServer::stand_in_for(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (!stand_ins_.contains(name)) {
        if (names_.size() == most_names) {
            return std::nullopt;
        }
        stand_ins_[name] = inner_network::first_stand_in + static_cast<std::uint32_t>(names_.size());
        names_.push_back(name);
    }
    return stand_ins_[name];
}

Destination NameServer::destination_for(const Address& address, Port port) {
    const std::lock_guard lock(mutex_);
    const std::uint32_t index = address.v4() - inner_network::first_stand_in;
    return {address.is_v4() && index < names_.size() ? names_[index] : "", address, port};
}

} // namespace agtsbx
