#pragma once

#include "cli/console.h"
#include "saga/definition.h"
#include "saga/journal.h"

namespace agtsbx {

// What `agtsbx saga check`, `show` and `list` print.
int check_saga(Console& console, const Saga& saga);
void show_saga(const Console& console, const Journal& journal, bool is_active);
int list_sagas(Console& console);

[[nodiscard]] bool is_over(SagaState state);

/// Such a step would breach its ring, and could get its agent quarantined. The ring may yet change.
[[nodiscard]] Strings steps_above_their_ring(Console& console, const Saga& saga);

} // namespace agtsbx
