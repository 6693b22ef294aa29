#include "live/monitor_supply.h"

namespace agtsbx {

std::uint64_t MonitorSupply::next_number() {
    if (spare_ && spare_->has_spoken()) {
        spare_.reset(); // It could not be forked, or a command has killed it.
    }
    return spare_ ? last_number_ : last_number_ + 1;
}

std::unique_ptr<MonitorLink> MonitorSupply::take(MonitorLink::Owner& owner) {
    std::unique_ptr<MonitorLink> link =
        spare_ ? std::move(spare_) : std::make_unique<MonitorLink>(sandbox_, ++last_number_);
    link->hand_to(owner);
    return link;
}

void MonitorSupply::make_spare() {
    // An engine's guest forks a monitor only once it has the command.
    if (is_closed_ || sandbox_.plan().backend.is_engine) {
        return;
    }
    spare_ends_ = Clock::now() + std::chrono::seconds(1);
    try {
        spare_ = spare_ ? std::move(spare_) : std::make_unique<MonitorLink>(sandbox_, ++last_number_);
    } catch (const Error&) {
        return; // The next command tries again, and reports it.
    }
}

void MonitorSupply::watch(PollSet& round) {
    round.at(spare_ ? spare_ends_ : Instant::max(), [this] { spare_.reset(); });
}

void MonitorSupply::close() {
    is_closed_ = true;
    spare_.reset();
}

} // namespace agtsbx
