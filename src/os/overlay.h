#pragma once

#include "os/files.h"

namespace agtsbx {

/// A file, link or folder as an overlay shows it.
struct Item {
    std::string location; ///< Where it really is.
    FileStatus status = {};
    bool is_in_base = false;

    [[nodiscard]] bool is_folder() const { return S_ISDIR(status.st_mode); }
};

/// In a layer, anything else stands for a deletion.
[[nodiscard]] bool is_ordinary(const FileStatus& status);
/// Whether a layer's open folder hides those below it.
[[nodiscard]] bool is_opaque(int folder);

/// One folder of what overlayfs would show, read without mounting it. No link is followed.
class OverlayFolder {
public:
    /// The top folder. The layers come first, from the top down, and may be missing; the base is last.
    explicit OverlayFolder(const Strings& roots);

    [[nodiscard]] std::optional<Item> find(const std::string& name) const;
    /// Empty if there is no such folder. Throws SystemError if it cannot be opened.
    [[nodiscard]] OverlayFolder enter(const std::string& name) const;
    /// Sorted.
    [[nodiscard]] Strings names() const;
    /// By a relative path without "." or "..".
    [[nodiscard]] std::optional<Item> find_path(const std::string& path) const;

private:
    struct Part {
        Fd folder;
        std::string location;
        bool is_base;
    };

    OverlayFolder() = default;

    std::vector<Part> parts_;
};

} // namespace agtsbx
