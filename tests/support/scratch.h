#pragma once

#include <functional>
#include <string>

namespace agtsbx::test {

/// A fresh folder that goes away with this object.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] std::string path(const std::string& name = "") const;
    /// Writes a file, and the folders that it needs. Returns its path.
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    std::string write(const std::string& name, const std::string& content, unsigned mode = 0644) const;
    void link(const std::string& name, const std::string& target) const;

private:
    std::string path_;
};

/// The message of the Error that `act` throws, or "no error".
[[nodiscard]] std::string error_from(const std::function<void()>& act);

/// `wanted` if the text holds it, else the text. Comparing with `wanted` then shows the text on failure.
[[nodiscard]] std::string part_of(const std::string& text, const std::string& wanted);

} // namespace agtsbx::test

#define CHECK_ERROR(expression, wanted)                                                                      \
    CHECK_EQ(agtsbx::test::part_of(agtsbx::test::error_from([&] { (void)(expression); }), wanted),           \
             std::string(wanted))
