#include "base/clock.h"

#include "base/format.h"

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>

namespace agtsbx {

Timestamp timestamp_of(WallTime time) {
    return std::chrono::floor<Milliseconds>(time.time_since_epoch()).count();
}

Timestamp timestamp_now() {
    return timestamp_of(std::chrono::system_clock::now());
}

std::string iso_time(Timestamp time) {
    return format_utc(WallTime(Milliseconds(time)), "%Y-%m-%dT%H:%M:%S.", 3) + "Z";
}

int poll_timeout(Instant deadline) {
    if (deadline == Instant::max()) {
        return -1;
    }
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count();
    return static_cast<int>(std::clamp<Milliseconds::rep>(left, 0, INT_MAX));
}

double seconds_since(Instant start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string format_utc(WallTime time, const char* format, int fraction_digits) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(time);
    const std::time_t seconds = std::chrono::system_clock::to_time_t(whole);
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 64> buffer{};
    const std::string text(buffer.data(), std::strftime(buffer.data(), buffer.size(), format, &parts));
    const std::string nanoseconds = fmt::format("{:09}", std::chrono::nanoseconds(time - whole).count());
    return text + nanoseconds.substr(0, static_cast<std::size_t>(fraction_digits));
}

} // namespace agtsbx
