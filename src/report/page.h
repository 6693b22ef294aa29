#pragma once

#include "model/profile.h"

namespace agtsbx {

/// A page of headings and aligned rows, for people. All text in it is escaped.
class Page {
public:
    void heading(std::string_view title);
    /// `note` says where the value came from, or why it is there.
    void row(std::string_view label, std::string_view value, std::string_view note = "");
    /// A row whose items are wrapped over as many lines as they need.
    void list(std::string_view label, const Strings& items, std::string_view note = "");
    void line(std::string_view text);

    void network(const Profile& profile, bool loopback);
    /// Quotas, monitors and kill switches, and then the rules that the option table shows.
    void oversight(const Profile& profile);
    void limits(const Limits& limits);
    /// One list for each place that rules came from.
    void denied_commands(const CommandRules& rules);

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    void simple_rules(const SimpleRules& rules);

    std::string text_;
};

} // namespace agtsbx
