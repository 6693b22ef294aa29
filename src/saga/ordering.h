#pragma once

#include "saga/definition.h"

namespace agtsbx {

/// Adds a group for each step that has none, and puts the groups in dependency order, as near to the
/// file's as it can. Throws InputError for an unknown dependency or a cycle.
void order_groups(Saga& saga);

} // namespace agtsbx
