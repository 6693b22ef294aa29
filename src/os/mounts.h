#pragma once

// The kernel's mount calls, which all work on descriptors: what was checked is what gets mounted.

#include "os/files.h"

namespace agtsbx {

/// A detached copy of the mounts at and beneath a descriptor, or one entry of the folder that it is.
[[nodiscard]] Fd clone_tree(int descriptor, const std::string& name, const std::string& entry = "");

/// Adds kernel::mount_* flags to a tree. None is ever cleared.
void restrict_tree(int tree, unsigned flags, const std::string& name, bool recursive = true);

/// A detached new file system. An option is "name=value" or "name".
[[nodiscard]] Fd new_filesystem(const char* type, const Strings& options, unsigned flags);

/// A detached overlay. The lower layers are from the top down, and all have to be attached.
[[nodiscard]] Fd new_overlay(const std::vector<int>& lower, int upper, int work);

/// Mounts a tree on a descriptor, or on one entry of the folder that it is. No link is followed.
void attach_tree(int tree, int target, const std::string& name, const std::string& entry = "");

} // namespace agtsbx
