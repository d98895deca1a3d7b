// An explanation in sentences, for the text and for the page. The reader need know nothing of
// differentiation.
#pragma once

#include "driver/explain/explanation.h"

namespace ebbtide::driver::explain {

struct Fact {
    std::string label;
    Words lines;
};

struct Paragraph {
    std::string title;
    int depth = 0;                    ///< 0 for a routine, 1 for its outermost loops, and so on.
    const Section* section = nullptr; ///< Null for the summary, and for the list of other routines.
    std::vector<const Section*> rows; ///< The loops inside it that are just a part of its nest.
    std::vector<Fact> facts;
};

/// The summary, and then the routines with their loops.
std::vector<Paragraph> paragraphs_of(const Explanation& explanation);

} // namespace ebbtide::driver::explain
