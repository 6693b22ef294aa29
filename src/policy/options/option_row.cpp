#include "policy/options/option_row.h"

#include "policy/options/parsers.h"

namespace agtsbx {

ValueHints OptionRow::all_hints() const {
    ValueHints all = hints;
    if (rule && rule->type == SimpleRule::Type::word) {
        all.choices = split(rule->words);
    }
    return all;
}

void OptionRow::take(Request& request, const std::string& text) const {
    if (!rule) {
        store.take(request, text);
    } else if (rule->type == SimpleRule::Type::flag) {
        request.rules.push_back({rule->key, {"true"}});
    } else {
        request.rules.push_back(
            {rule->key, rule->parse(hints.is_list ? comma_separated(text) : Strings{text})});
    }
}

void OptionRow::take(Narrowing& narrowing, const Strings& texts) const {
    if (rule) {
        narrowing.rules.push_back({rule->key, rule->parse(texts)});
    } else {
        field.take(narrowing, texts.at(0));
    }
}

} // namespace agtsbx
