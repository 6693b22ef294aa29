#pragma once

// What stages and sessions need of the disk.

#include "os/files.h"
#include "store/json.h"

#include <functional>

namespace agtsbx {

[[nodiscard]] std::string stages_in(const std::string& state_folder);
[[nodiscard]] std::string sessions_in(const std::string& state_folder);

/// Runs `work` in a helper process with a user namespace that maps the caller to itself. Returns false,
/// without running it, if there can be none.
[[nodiscard]] bool in_own_user_namespace(int more_clone_flags, const std::function<void()>& work);

/// A run can close its own files to its own user. Within `work` they are open all the same.
void with_owner_rights(const std::function<void()>& work);

/// Records are CBOR, since a path need not be UTF-8, and have a format version. They are replaced whole.
enum class Durability { crash, power_loss };
void save_record(const std::string& path, Json record, Durability durability);
/// Null if there is none. Throws if it is damaged or of a later format.
[[nodiscard]] Json load_record(const std::string& path);

/// The sorted names of the folders in `parent` that hold a record of that name.
[[nodiscard]] Strings folders_with_record(const std::string& parent, const std::string& record);

/// Copies a regular file or a link to a path in an open folder, where nothing may be yet.
void copy_entry(const std::string& from, mode_t mode, int folder, const std::string& path);

/// Whether a folder's disk, or its user's quota there, has next to no room for files or their content.
[[nodiscard]] bool is_disk_full(const std::string& folder);

/// Frees the name at once, and then removes what it can. It needs no room on the disk.
void throw_away(const std::string& path);

/// Locks a file, which is made if need be. Empty if another process holds it and `wait` is false.
[[nodiscard]] Fd lock_file(const std::string& path, bool wait);

/// What a tree counts for against resources.storage. It stops counting past `enough`.
[[nodiscard]] std::uint64_t measure_tree(const std::string& path, std::uint64_t enough = UINT64_MAX);

/// Trees that a run has made are walked only so deep.
constexpr int deepest_folder = 200;

} // namespace agtsbx
