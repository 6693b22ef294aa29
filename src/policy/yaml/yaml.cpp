#include "policy/yaml/yaml.h"

#include "base/error.h"
#include "base/escape.h"

#include <map>
#include <set>
#include <sstream>

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

namespace agtsbx {
namespace {

constexpr std::size_t deepest = 32;
constexpr std::size_t most_values = 100'000;
constexpr std::size_t most_expanded_bytes = 8 * largest_yaml_bytes;

using Kind = YamlNode::Kind;

/// A node with what it would amount to if every alias in it were written out.
struct Measured {
    std::shared_ptr<YamlNode> node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t values = 1;
    std::size_t bytes = 0;
    std::size_t depth = 0;
};

class TreeBuilder : public YAML::EventHandler {
public:
    explicit TreeBuilder(std::string file) : file_(std::move(file)) {}
    [[nodiscard]] YamlPointer root() const { return root_; }

    void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        finish(start(Kind::empty, mark, "?", anchor));
    }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override {
        Measured scalar = start(Kind::scalar, mark, tag, anchor);
        check_text(text, scalar.node->line);
        scalar.node->text = text;
        scalar.bytes = text.size();
        finish(scalar);
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) {
            fail(mark.line + 1, "an alias refers to the value that it is part of");
        }
        finish(found->second);
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open_.push_back(start(Kind::list, mark, tag, anchor));
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open_.push_back(start(Kind::map, mark, tag, anchor));
    }
    void OnSequenceEnd() override { finish(close()); }
    void OnMapEnd() override {
        const Measured map = close();
        pair_up(*map.node);
        finish(map);
    }

    [[noreturn]] void fail(int line, std::string_view cause) const {
        throw InputError("{}:{}: {}", file_, line, cause);
    }

private:
    [[nodiscard]] Measured start(Kind kind, const YAML::Mark& mark, const std::string& tag,
                                 YAML::anchor_t anchor) const {
        const int line = mark.line + 1;
        if (!tag.empty() && tag != "?" && tag != "!" && !tag.starts_with("tag:yaml.org,2002:")) {
            fail(line, fmt::format("YAML reads {} as a tag; put quotes around it", quote(tag)));
        }
        check_depth(0, line);
        Measured measured{std::make_shared<YamlNode>(), anchor};
        measured.node->kind = kind;
        measured.node->line = line;
        return measured;
    }

    Measured close() {
        Measured closed = open_.back();
        open_.pop_back();
        return closed;
    }

    void finish(const Measured& done) {
        if (done.anchor != YAML::NullAnchor) {
            anchors_[done.anchor] = done;
        }
        if (open_.empty()) {
            take_document(done.node);
            return;
        }
        check_depth(done.depth, done.node->line);
        Measured& parent = open_.back();
        parent.node->items.push_back(done.node);
        parent.depth = std::max(parent.depth, done.depth + 1);
        parent.values += done.values;
        parent.bytes += done.bytes;
        if (parent.values > most_values || parent.bytes > most_expanded_bytes) {
            fail(parent.node->line, fmt::format("too large: over {} values or {} MiB, counting what aliases "
                                                "stand for",
                                                most_values, most_expanded_bytes >> 20U));
        }
    }

    void take_document(const YamlPointer& document) {
        if (root_->kind == Kind::empty) {
            root_ = document;
        } else if (document->kind != Kind::empty) {
            fail(document->line, "a second YAML document starts here; a file holds only one");
        }
    }

    void check_depth(std::size_t below, int line) const {
        if (open_.size() + below > deepest) {
            fail(line, fmt::format("nested too deeply: the limit is {} levels", deepest));
        }
    }

    void check_text(const std::string& text, int line) const {
        if (contains(text, '\0')) {
            fail(line, "a value holds a NUL character");
        }
        if (!is_utf8(text)) {
            fail(line, fmt::format("{} is not UTF-8; save the file with that encoding", quote(text)));
        }
        // Word processors and web pages put these in, and YAML takes them as part of the value.
        for (const std::string_view lookalike :
             {"\u201c", "\u2018", "\u201e", "\u00a0", "\u200b", "\ufeff"}) {
            if (text.starts_with(lookalike) || text.ends_with(lookalike)) {
                fail(line, fmt::format("{} has a curly quote, a no-break space or an invisible character; "
                                       "use plain quotes and spaces",
                                       quote(text)));
            }
        }
    }

    /// A map arrives as keys and values in turn.
    void pair_up(YamlNode& map) const {
        std::set<std::string> seen;
        std::vector<YamlPointer> merged;
        for (std::size_t at = 0; at + 1 < map.items.size(); at += 2) {
            const YamlNode& key = *map.items[at];
            const YamlPointer& value = map.items[at + 1];
            if (key.kind != Kind::scalar) {
                fail(key.line, "a key must be a plain name");
            }
            if (!seen.insert(key.text).second) {
                fail(key.line, fmt::format("duplicate key {}", quote(key.text)));
            }
            if (key.text == "<<") {
                merged = value->kind == Kind::list ? value->items : std::vector{value};
            } else {
                map.fields.push_back({key.text, key.line, value});
            }
        }
        map.items.clear();
        for (const YamlPointer& other : merged) {
            if (other->kind != Kind::map) {
                fail(other->line, "'<<' merges only a map or a list of maps");
            }
            std::ranges::copy_if(other->fields, std::back_inserter(map.fields),
                                 [&](const YamlField& field) { return seen.insert(field.key).second; });
        }
    }

    std::string file_;
    std::vector<Measured> open_;
    std::map<YAML::anchor_t, Measured> anchors_;
    YamlPointer root_ = std::make_shared<YamlNode>();
};

/// yaml-cpp reads a line that is indented by a tab as not indented, which would move its key.
std::optional<int> line_indented_by_tab(std::string text) {
    std::erase(text, '\0'); // What is left of UTF-16 and UTF-32 has the same tabs and line ends.
    if (text.find('{') < text.find(':')) {
        return std::nullopt; // JSON, where indentation means nothing.
    }
    std::istringstream lines(text);
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
        const std::size_t content = line.find_first_not_of(" \t\r");
        if (content != std::string::npos && line[content] != '#' && line.find('\t') < content) {
            return number;
        }
    }
    return std::nullopt;
}

std::string explain(const YAML::Exception& error, const std::string& text) {
    if (text.find("```") != std::string::npos) {
        return "not valid YAML: remove the ``` lines, which are Markdown";
    }
    if (text.find("\u00a0") != std::string::npos) {
        return "not valid YAML: the file has no-break spaces, as text copied from a page does; use plain "
               "ones";
    }
    if (error.msg.find("anchor") != std::string::npos || error.msg.find("alias") != std::string::npos) {
        return error.msg + " (a value that starts with * or & needs quotes)";
    }
    return "not valid YAML: " + error.msg;
}

} // namespace

YamlPointer parse_yaml(std::string_view bytes, const std::string& file) {
    TreeBuilder builder(file);
    std::string text(bytes);
    if (!contains(text, '\n')) {
        std::ranges::replace(text, '\r', '\n');
    }
    if (const std::optional<int> line = line_indented_by_tab(text)) {
        builder.fail(*line, "this line is indented with a tab; YAML needs spaces");
    }
    std::istringstream stream(text);
    try {
        YAML::Parser parser(stream);
        // yaml-cpp yields empty documents without end for some stray characters, such as a comma.
        constexpr int most_documents = 8;
        for (int count = 0; parser.HandleNextDocument(builder); ++count) {
            if (count == most_documents) {
                builder.fail(builder.root()->line + 1, "not valid YAML: stray text outside any value");
            }
        }
    } catch (const YAML::Exception& error) {
        builder.fail(std::max(error.mark.line, 0) + 1, explain(error, text));
    }
    return builder.root();
}

} // namespace agtsbx
