// The explanation as one page. Users' text reaches it only through `escaped`, and never as part of a script.
#include "driver/explain/prose.h"
#include "driver/files.h"
#include "driver/options.h"

#include <algorithm>

namespace ebbtide::driver::explain {
namespace {

constexpr int format_version = 1;

const char* embedded(const std::string& name) {
    static const std::map<std::string, const char*> texts = {
#include "page_text.inc"
    };
    return texts.at(name);
}

std::string escaped(std::string_view text) {
    std::string html;
    for (const char c : text) {
        if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'')
            html += "&#" + std::to_string(static_cast<int>(c)) + ";";
        else
            html += static_cast<unsigned char>(c) < ' ' && c != '\t' ? ' ' : c;
    }
    return html;
}

/// Numbered as the compilers number them.
Words lines_of(const std::string& path) {
    std::string text = try_read_file(path).value_or("");
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    Words lines;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = std::min(text.find_first_of("\r\n", start), text.size());
        lines.push_back(text.substr(start, end - start));
        if (text.compare(end, 2, "\r\n") == 0) ++end;
    }
    return lines;
}

class Article {
public:
    Article(const Explanation& explanation, std::size_t number, std::string& html)
        : explanation_(explanation), paragraphs_(paragraphs_of(explanation)),
          id_("d" + std::to_string(number)), html_(html) {
        for (std::size_t k = 0; k < explanation.sources.size(); ++k)
            files_[explanation.sources[k]] = static_cast<int>(k);
        // An inner loop comes after the outer ones, and takes the lines that they share.
        for (std::size_t k = 1; k < paragraphs_.size(); ++k) {
            if (paragraphs_[k].section != nullptr) note_lines(*paragraphs_[k].section, k);
            for (const Section* row : paragraphs_[k].rows) note_lines(*row, k);
        }
        for (const GeneratedFile& file : explanation.files)
            for (const emit::MarkedLine& line : file.lines)
                if (line.file >= 0) notes_.try_emplace({line.file, line.line}, 0);
    }

    void write(bool is_shown) {
        html_ += "<main id=\"" + id_ + "\"" + (is_shown ? "" : " hidden") + ">\n";
        open_pane("original", "Original");
        for (int file = 0; file < std::ssize(explanation_.sources); ++file) write_source(file);
        html_ += "</section>\n";
        open_pane("derivative", "Derivative");
        for (const GeneratedFile& file : explanation_.files) write_generated(file);
        html_ += "</section>\n<aside class=\"notes\" tabindex=\"0\" aria-label=\"Explanation\">\n";
        for (std::size_t k = 0; k < paragraphs_.size(); ++k) write_paragraph(k);
        html_ += "</aside>\n</main>\n";
    }

private:
    using Key = std::pair<int, int>;

    static std::string text_of(const Key& key) {
        return std::to_string(key.first) + ":" + std::to_string(key.second);
    }

    void note_lines(const Section& section, std::size_t paragraph) {
        for (const auto& [file, line] : section.lines)
            if (files_.contains(file)) notes_[{files_.at(file), line}] = paragraph;
    }

    void open_pane(const std::string& kind, const std::string& label) {
        html_ += "<section class=\"pane " + kind + "\" tabindex=\"0\" role=\"listbox\" aria-label=\"" +
                 label + "\">\n";
    }

    void open_file(const std::string& name) {
        html_ += "<div class=\"file\" role=\"group\" aria-label=\"" + escaped(name) + "\"><h2>" +
                 escaped(name) + "</h2>\n";
    }

    void write_line(const std::string& text, const Key& key, const std::string& sweep) {
        const auto note = notes_.find(key);
        html_ += "<p";
        if (note != notes_.end())
            html_ += " role=\"option\" data-at=\"" + text_of(key) + "\" data-note=\"" +
                     std::to_string(note->second) + "\"" + (sweep.empty() ? "" : " class=\"" + sweep + "\"");
        html_ += ">" + escaped(text) + "</p>\n";
    }

    void write_source(int file) {
        const auto first = notes_.lower_bound({file, 0});
        if (first == notes_.end() || first->first.first != file) return;
        const Words lines = lines_of(explanation_.sources[file]);
        if (lines.empty()) return;
        open_file(explanation_.sources[file]);
        for (int k = 0; k < std::ssize(lines); ++k) write_line(lines[k], {file, k + 1}, "");
        html_ += "</div>\n";
    }

    void write_generated(const GeneratedFile& file) {
        static const char* const sweeps[] = {"forward", "replayed", "reverse", ""};
        open_file(file.name);
        for (const emit::MarkedLine& line : file.lines)
            write_line(line.text, {line.file, line.line},
                       explanation_.mode == transform::Mode::Adjoint ? sweeps[static_cast<int>(line.sweep)]
                                                                     : "");
        html_ += "</div>\n";
    }

    void write_paragraph(std::size_t number) {
        constexpr int deepest_indent = 6;
        const Paragraph& paragraph = paragraphs_[number];
        std::string title = escaped(paragraph.title);
        if (const Section* section = paragraph.section;
            section && section->position.file && files_.contains(*section->position.file))
            title = "<button data-goes-to=\"" +
                    text_of({files_.at(*section->position.file), section->position.line}) + "\">" + title +
                    "</button>";
        html_ += paragraph.depth > 0 ? "<article class=\"loop\"" : "<article";
        html_ += " style=\"margin-left:" + std::to_string(std::min(paragraph.depth, deepest_indent)) +
                 "rem\"><h3>" + title + "</h3><dl>\n";
        for (const Fact& fact : paragraph.facts) {
            html_ += "<dt>" + escaped(fact.label) + "</dt>";
            for (const std::string& line : fact.lines) html_ += "<dd>" + escaped(line) + "</dd>";
            html_ += "\n";
        }
        html_ += "</dl></article>\n";
    }

    const Explanation& explanation_;
    const std::vector<Paragraph> paragraphs_;
    const std::string id_;
    std::string& html_;
    std::map<std::string, int> files_;
    std::map<Key, std::size_t>
        notes_; ///< For each source line that has a partner or a paragraph: the latter.
};

std::string title_of(const Explanation& explanation) {
    return escaped("The " + mode_name(explanation.mode) + " of " + explanation.head);
}

} // namespace

std::string as_html(const std::vector<Explanation>& explanations) {
    std::string html = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Ebbtide explain, format )" +
                       std::to_string(format_version) + "\">\n";
    html += "<title>" + title_of(explanations.front()) + "</title>\n<style>\n" + embedded("page.css") +
            "</style>\n<header>\n<h1>";
    if (explanations.size() == 1) {
        html += title_of(explanations.front());
    } else {
        html += "<select aria-label=\"Derivative\" autocomplete=\"off\">";
        for (const Explanation& explanation : explanations)
            html += "<option>" + title_of(explanation) + "</option>";
        html += "</select>";
    }
    html += "</h1>\n";
    if (std::ranges::count(explanations, transform::Mode::Adjoint, &Explanation::mode) > 0)
        html += "<span class=\"forward\">forward</span> <span class=\"replayed\">replayed</span> <span "
                "class=\"reverse\">reverse</span>\n";
    html += "<small>Click a line to see its partners. <kbd>&uarr;</kbd> <kbd>&darr;</kbd> move, "
            "<kbd>Enter</kbd> shows the next "
            "partner, <kbd>Tab</kbd> changes sides, <kbd>Esc</kbd> clears.</small>\n</header>\n";
    for (std::size_t k = 0; k < explanations.size(); ++k) Article(explanations[k], k, html).write(k == 0);
    return html + "<script>\n" + embedded("page.js") + "</script>\n</html>\n";
}

} // namespace ebbtide::driver::explain
