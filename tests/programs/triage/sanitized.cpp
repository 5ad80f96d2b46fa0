// Bugs that sanitizers and the C++ runtime report. Those whose names share a stem are near twins.
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#ifdef MOVED
#line 300
#endif
#define APART __attribute__((noinline))

// NOLINTBEGIN
volatile int sink, seed = getpid() % 50 + 20;
int bytes_live, stubs_live;

namespace vm
{
template <typename T> struct Table {
    T *slots = new T[8 + seed % 3];
    APART void shrink()
    {
        delete[] slots;
    }
    APART void rehash()
    {
        delete[] slots;
        sink = 1;
    }
    APART void probe()
    {
        sink = slots[1];
    }
};

APART void encode_branch(char *code)
{
    code[16 + seed % 4] = 1;
}

APART void encode_literal(char *code)
{
    memset(code, 0, 16 + seed);
    sink = code[1];
}

APART void scale_index()
{
    sink = seed * 1000000000;
}

APART void widen_mask()
{
    sink = 1 << (seed + 32);
}

APART void find_class()
{
    sink = std::map<int, int>().at(seed + 0);
}

APART void find_module()
{
    sink = std::map<int, int>().at(seed + 1) + 1;
}

APART void reject_opcode()
{
    throw std::runtime_error("unknown opcode " + std::to_string(seed) + " in block b" +
                             std::to_string(seed % 7));
}

APART void bump_bytes()
{
    bytes_live++;
}

APART void reset_bytes()
{
    bytes_live = 0;
}

APART void bump_stubs()
{
    stubs_live++;
}

APART void reset_stubs()
{
    stubs_live = 0;
}

void race(void (*first)(), void (*second)())
{
    std::thread one(seed % 2 ? first : second), two(seed % 2 ? second : first);
    one.join();
    two.join();
}

APART void step(const std::string &bug)
{
    Table<int> table;
    if (bug == "asan-shrink")
        table.shrink(), table.probe();
    if (bug == "asan-rehash")
        table.rehash(), table.probe();
    if (bug == "asan-branch")
        encode_branch(new char[16]);
    if (bug == "asan-literal")
        encode_literal(new char[16]);
    if (bug == "ubsan-index")
        scale_index();
    if (bug == "ubsan-mask")
        widen_mask();
    if (bug == "throw-class")
        find_class();
    if (bug == "throw-module")
        find_module();
    if (bug == "throw-opcode")
        reject_opcode();
    if (bug == "tsan-bytes")
        race(bump_bytes, reset_bytes);
    if (bug == "tsan-stubs")
        race(bump_stubs, reset_stubs);
    sink = 0;
}
} // namespace vm

int main(int, char **arguments)
{
    vm::step(arguments[1]);
}
// NOLINTEND
