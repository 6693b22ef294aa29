#include "report/table.h"

#include "base/escape.h"
#include "base/format.h"

namespace agtsbx {

std::string table_of(const Strings& titles, const std::vector<Strings>& rows, std::string_view if_empty) {
    if (rows.empty()) {
        return escape(if_empty) + "\n";
    }
    std::vector<Strings> lines = {titles};
    append(lines, rows);
    std::vector<std::size_t> widths(titles.size());
    for (Strings& cells : lines) {
        for (std::size_t column = 0; column < cells.size(); ++column) {
            cells[column] = escape(cells[column]);
            widths.at(column) = std::max(widths.at(column), cells[column].size());
        }
    }
    std::string text;
    for (const Strings& cells : lines) {
        for (std::size_t column = 0; column < cells.size(); ++column) {
            text += column + 1 < cells.size() ? fmt::format("{:<{}}", cells[column], widths[column] + 2)
                                              : cells[column];
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += "\n";
    }
    return text;
}

} // namespace agtsbx
