// The interpreter's storage: buffers of elements, and the views through which variables reach them.
#pragma once

#include "ir/interpreter/arithmetic.h"
#include "ir/runtime.h"

namespace ebbtide::ir::interpreter {

struct Buffer;

struct Axis {
    std::int64_t lower = 0;
    std::int64_t extent = -1; ///< -1 if it is not known.
    std::int64_t stride = 1;
    bool checked = true; ///< If not, only the buffer limits the subscript.
};

struct View {
    std::shared_ptr<Buffer> buffer; ///< Null for a null handle.
    std::int64_t base = 0;          ///< The offset of the element at the lower bounds.
    std::vector<Axis> axes;
    std::int64_t identity = 0; ///< Of a handle itself, for finding races on it. Not changed by `point_at`.

    void point_at(View other);
    bool is_contiguous() const;
    /// The offsets of its elements, last subscript fastest. Needs known extents.
    std::vector<std::int64_t> offsets() const;
};

/// An entry of a tape.
struct Saved {
    Type type = Type::F64;
    Cell cell{};
    std::unique_ptr<View> handle;
};

struct Buffer {
    enum class Life { Automatic, Allocated, Pooled, Ended };

    std::int64_t identity = 0;
    Type type = Type::F64;
    Life life = Life::Automatic;
    std::vector<Cell> cells;
    std::int64_t first = 0; ///< The offset of cells[0].
    Data* data = nullptr;   ///< If it holds one of the run's Values.
    std::vector<Saved> tape;
    std::vector<View> handles; ///< One for each cell, if a Link follows.

    /// Grows if its Data allows that. `name` is for messages.
    Cell& at(std::int64_t offset, bool writes, const std::string& name);
};

/// Sets the strides so that the elements are adjacent, and returns their number, or -1 if that is not known.
std::int64_t pack(std::vector<Axis>& axes);

/// Finds elements that two iterations of one loop share.
class RaceDetector {
public:
    explicit RaceDetector(const Stmt& parallel_loop) : loop(&parallel_loop) {}
    void note(std::int64_t identity, std::int64_t offset, bool writes, const std::string& name);

    std::int64_t iteration = 0;    ///< The value of the index.
    std::set<std::int64_t> exempt; ///< The identities of its sums.

private:
    struct Use {
        std::int64_t iteration;
        std::optional<std::int64_t> other_iteration;
        bool written = false;
    };

    const Stmt* loop;
    std::map<std::pair<std::int64_t, std::int64_t>, Use> uses;
};

/// Looks after the smallest interval of one array that holds all its touches, as the runtime's does.
struct Journal {
    JournalMode mode = JournalMode::Restore;
    int element_bytes = 0;
    std::shared_ptr<Buffer> buffer;
    Span covered;
    std::vector<std::pair<std::int64_t, Cell>> saved; ///< With their offsets.

    void touch(const View& first, const View& last, const std::string& name);
    void close();
};

} // namespace ebbtide::ir::interpreter
